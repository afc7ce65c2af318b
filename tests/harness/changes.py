"""A source table that a test changes between runs, or during one."""


class Changes:
    """A file of Debezium changes. `sql` declares it; rows are tuples in the order of `columns`."""

    def __init__(self, widen, columns, key="id", name="src", options=""):
        self._widen, self._file = widen, f"{name}.jsonl"
        self._names = [column.split()[0].strip("`") for column in columns]
        self.sql = (
            f"CREATE TABLE {name} ({', '.join(columns)}, PRIMARY KEY ({key}) NOT ENFORCED) WITH ("
            f"'connector' = 'filesystem', 'path' = '{self._file}', 'format' = 'debezium-json', "
            f"'debezium-json.decimal-handling' = 'string'{options});\n"
        )
        widen.append(self._file, "")

    def put(self, *rows):
        self._widen.append(self._file, [{"op": "u", "after": self._image(row)} for row in rows])

    def delete(self, *keys):
        """Each key is the first values of a row."""
        self._widen.append(self._file, [{"op": "d", "before": self._image(key)} for key in keys])

    def _image(self, row):
        return dict(zip(self._names, row, strict=False))


FOLLOWED = ", 'source.monitor-interval' = '10 ms'"
