"""Kafka sources that declare no columns, and sharded tables in a topic."""

import base64
import json
import os
import random

import pytest

from harness import eventually, same_rows, sqlite_target

COPY = f"CREATE TABLE t {sqlite_target('t')} AS SELECT * FROM input;"
FIRST = {"id": "int(11)", "a": "varchar(20)"}


class Topic:
    """Makes the messages of Canal or Debezium in the source's order. They are sent when the test says."""

    def __init__(self, kafka, fmt="canal-json", partitions=1):
        self.kafka, self.fmt, self.name, self.clock = kafka, fmt, kafka.topic(partitions), 1_700_000_000_000

    def sql(self, options="", columns="", query=COPY):
        return f"""CREATE TABLE input {columns} WITH ('connector' = 'kafka', {self.kafka.options()},
            'topic' = '{self.name}', 'format' = '{self.fmt}', '{self.fmt}.table.include' = 'orders_\\d+'
            {options}); {query}"""

    def send(self, *messages, partition=0):
        self.kafka.produce(self.name, messages, partition)

    def canal(self, kind, table, **fields):
        self.clock += 1000
        stamps = {"es": self.clock, "ts": self.clock + 5}
        return json.dumps({"database": "shop", "table": table, "type": kind, **stamps, **fields})

    def row(self, types, *values, table="orders_0"):
        data = {
            name: None if value is None else str(value) for name, value in zip(types, values, strict=True)
        }
        return self.canal("INSERT", table, isDdl=False, mysqlType=types, pkNames=["id"], data=[data])

    def ddl(self, sql, table="orders_0", kind="ALTER"):
        return self.canal(kind, table, isDdl=True, sql=sql.replace("@", table), data=None, mysqlType=None)

    def debezium(self, fields, *values):
        self.clock += 1000
        described = [{"optional": True, **field, "field": name} for name, field in fields.items()]
        source = {"ts_ms": self.clock, "db": "shop", "table": "orders_0"}
        change = {"after": dict(zip(fields, values, strict=True)), "source": source, "op": "c"}
        schema = {"type": "struct", "fields": [{"fields": described, "field": "after"}]}
        key = {"schema": {}, "payload": {"id": values[0]}}
        return json.dumps(key), json.dumps({"schema": schema, "payload": change})


def holds(widen, columns, *rows):
    eventually(lambda: same_rows(widen.rows(f"SELECT {columns} FROM t"), rows), 60)


def test_canal_ddl_is_followed_without_a_restart(widen, kafka):
    topic = Topic(kafka)
    running = widen.start(topic.sql())
    running.wait_for_log("no message in Kafka tells the columns of input yet")
    history = [topic.row(FIRST, 1, "x"), topic.ddl("ALTER TABLE @ ADD n INT NOT NULL DEFAULT 5 FIRST")]
    topic.send(*history, topic.ddl("ALTER TABLE @ FROBNICATE", "other"))
    holds(widen, "id, a, n", (1, "x", 5))

    types = {"n": "decimal(12,2)", "id": "bigint", "b": "varchar(20)", "a": "date"}
    history += [
        topic.ddl("ALTER TABLE @ MODIFY n DECIMAL(12, 2), MODIFY id BIGINT, CHANGE a b TEXT, ADD a DATE"),
        topic.row(types, "1.25", 2**40, "y", "2024-01-31"),
    ]
    topic.send(*history[2:])
    rows = [(1, "x", 5, None), (2**40, "y", 1.25, "2024-01-31")]
    holds(widen, "id, b, n, a", *rows)

    running.kill()
    topic.send(*history, topic.row(types, None, 3, "z", None))  # Canal has restarted, and sends all again
    widen.catch_up()
    holds(widen, "id, b, n, a", *rows, (3, "z", None, None))
    widen.command("verify", widen.file, "--state", widen.state)


def test_a_column_that_is_dropped_and_added_again_is_new(widen, kafka):
    topic = Topic(kafka)
    topic.send(topic.row(FIRST, 1, "old"), topic.ddl("ALTER TABLE @ DROP a"), topic.row({"id": "int"}, 2))
    topic.send(topic.ddl("ALTER TABLE @ ADD a VARCHAR(20) DEFAULT 'é'"), topic.row(FIRST, 3, "new"))
    widen.catch_up(topic.sql())
    holds(widen, "id, a", (1, "é"), (2, "é"), (3, "new"))


def test_rows_may_overtake_the_ddl_or_lag_behind_it(widen, kafka):
    topic, after = Topic(kafka, partitions=3), {"id": "int", "b": "text", "a": "int"}
    topic.send(topic.row(FIRST, 1, "x"), partition=1)
    widen.catch_up(topic.sql())
    late = topic.row(FIRST, 2, "y")
    # Other tables' messages hold the statement back.
    topic.send(*(topic.row(FIRST, 1, "x" * 1000, table="other") for _ in range(5000)))
    topic.send(topic.ddl("ALTER TABLE @ RENAME COLUMN a TO b, ADD a INT DEFAULT 7"))
    topic.send(topic.row(after, 3, "z", 8), partition=1)
    widen.catch_up()
    topic.send(late, partition=2)
    widen.catch_up()
    holds(widen, "id, b, a", (1, "x", 7), (2, "y", 7), (3, "z", 8))


def test_a_row_that_overtakes_the_return_of_a_name_is_mended(widen, kafka):
    topic = Topic(kafka, partitions=2)
    first, dropping = topic.row(FIRST, 1, "old"), topic.ddl("ALTER TABLE @ DROP a")
    adding = topic.ddl("ALTER TABLE @ ADD a TEXT DEFAULT 'filled'")
    topic.send(first, topic.row(FIRST, 2, "new"), partition=1)
    widen.catch_up(topic.sql())
    topic.send(dropping, adding)
    widen.catch_up()
    holds(widen, "id, a", (1, "filled"), (2, "new"))


def test_a_default_that_is_told_late_mends_the_earlier_rows(widen, kafka):
    topic = Topic(kafka, partitions=2)
    first, statement = topic.row(FIRST, 1, "x"), topic.ddl("ALTER TABLE @ ADD n INT DEFAULT 5")
    topic.send(first, topic.row(FIRST | {"n": "int"}, 2, "y", None), partition=1)
    assert "no DDL message has said so" in widen.catch_up(topic.sql()).stderr
    holds(widen, "id, n", (1, None), (2, None))
    topic.send(statement)
    widen.catch_up()
    holds(widen, "id, n", (1, 5), (2, None))


def test_shards_merge_through_a_rolling_alter(widen, kafka):
    topic, after = Topic(kafka), {"id": "int", "b": "text", "n": "int"}
    change = "ALTER TABLE @ RENAME COLUMN a TO b, ADD n INT DEFAULT 5"
    topic.send(*(topic.row(FIRST, key, "old", table=f"orders_{key}") for key in range(2)))
    topic.send(
        topic.ddl(change), topic.row(after, 10, "new", 6), topic.row(FIRST, 11, "old", table="orders_1")
    )
    topic.send(topic.row(FIRST, 12, "old", table="orders_2"))
    widen.catch_up(topic.sql())
    rows = [(0, "old", 5), (1, "old", 5), (10, "new", 6), (11, "old", 5), (12, "old", 5)]
    holds(widen, "*", *rows)

    for shard in ("orders_1", "orders_2", "orders_3"):
        rows.append((20 + len(rows), shard, None))
        topic.send(topic.ddl(change, shard), topic.row(after, *rows[-1], table=shard))
    topic.send(topic.ddl("DROP TABLE @", "orders_0", "ERASE"))
    widen.catch_up()
    holds(widen, "*", *(row for row in rows if row[0] not in (0, 10)))

    topic.send(topic.row(after, 11, "rival", 0, table="orders_2"))
    assert "keys collide" in widen.catch_up(exits=1).stderr


def test_table_name_keeps_equal_keys_apart(widen, kafka):
    topic = Topic(kafka)
    topic.send(*(topic.row(FIRST, 1, "x", table=f"orders_{shard}") for shard in range(2)))
    topic.send(topic.ddl("ALTER TABLE @ ADD n INT DEFAULT 5"))
    widen.catch_up(
        topic.sql(columns="(table_name STRING METADATA, PRIMARY KEY (table_name, id) NOT ENFORCED)")
    )
    holds(widen, "table_name, id, n", ("orders_0", 1, 5), ("orders_1", 1, 5))


def test_a_truncate_has_its_place_among_other_partitions(widen, kafka):
    topic = Topic(kafka, partitions=3)
    early, late, kept = (
        topic.row(FIRST, 1, "x"),
        topic.row(FIRST, 2, "x"),
        topic.row(FIRST, 3, "x", table="orders_1"),
    )
    truncate, overtaking = topic.ddl("TRUNCATE @", kind="TRUNCATE"), topic.row(FIRST, 4, "y")
    topic.send(early, kept, overtaking, partition=1)
    widen.catch_up(topic.sql(columns="(id INT PRIMARY KEY NOT ENFORCED, a STRING)"))
    topic.send(truncate)
    widen.catch_up()
    topic.send(late, topic.row(FIRST, 5, "y"), partition=2)
    widen.catch_up()
    holds(widen, "id", (3,), (4,), (5,))
    widen.command("verify", widen.file, "--state", widen.state)

    topic.clock = json.loads(truncate)["es"] - 1000
    topic.send(topic.row(FIRST, 6, "tie"), partition=1)
    assert "before or after the TRUNCATE" in widen.catch_up(exits=1).stderr


def test_a_table_that_gh_ost_swaps_in_is_followed(widen, kafka):
    topic, after = Topic(kafka), {"id": "int", "b": "text", "n": "int"}

    def draft(change):
        create = topic.ddl("CREATE TABLE @ LIKE orders_0", "_orders_0_gho", "CREATE")
        return create, topic.ddl(f"ALTER TABLE shop.@ {change}", "_orders_0_gho")

    topic.send(topic.row(FIRST, 1, "x"), *draft("ADD abandoned INT"))
    topic.send(
        *draft("CHANGE a b TEXT, ADD n INT DEFAULT 5"), topic.row(after, 9, "copy", 5, table="_orders_0_gho")
    )
    swap = "RENAME TABLE orders_0 TO _orders_0_del, _orders_0_gho TO orders_0"
    topic.send(topic.row(FIRST, 2, "y"), topic.ddl(swap, kind="RENAME"), topic.row(after, 3, "z", 6))
    widen.catch_up(topic.sql())
    holds(widen, "*", (1, "x", 5), (2, "y", 5), (3, "z", 6))


@pytest.mark.parametrize(
    ("change", "column", "words"),
    [
        ("ADD at DATETIME DEFAULT CURRENT_TIMESTAMP", "at", "no message tells its value in the earlier rows"),
        ("MODIFY a INT", "a", "was changed from STRING to INT"),
    ],
)
def test_a_change_that_no_message_explains_stops_a_query_that_needs_it(widen, kafka, change, column, words):
    topic = Topic(kafka)
    topic.send(topic.row(FIRST, 1, "007"), topic.ddl(f"ALTER TABLE @ {change}"))
    widen.run(
        topic.sql(query="CREATE TABLE o WITH ('connector' = 'print') AS SELECT id FROM input;"),
        "--state",
        widen.folder / "other",
        "--until-caught-up",
    )
    assert words in widen.catch_up(topic.sql(), exits=1).stderr
    holds(widen, "*", (1, "007"))
    widen.catch_up(topic.sql(f", 'schema.accepted-changes' = '{column}'"))
    holds(widen, f"id, {column}", (1, "007" if column == "a" else None))


def test_debezium_schemas_are_followed(widen, kafka):
    topic = Topic(kafka, "debezium-json")
    fields = {"id": {"type": "int32"}, "a": {"type": "string"}}
    parameters = {"scale": "2", "connect.decimal.precision": "9"}
    price = {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": parameters}
    added = {"id": {"type": "int64"}, "price": price | {"default": base64.b64encode(b"\x01\x00").decode()}}
    first = topic.debezium(fields, 1, "x")
    topic.send(first, topic.debezium(fields | added, 2**40, "y", "AQ=="), first)
    widen.catch_up(topic.sql())
    holds(widen, "*", (1, "x", 2.56), (2**40, "y", 0.01))

    topic.send(topic.debezium(added | {"b": fields["a"]}, 3, None, "z"))
    assert "'schema.renamed'" in widen.catch_up(exits=1).stderr
    widen.catch_up(topic.sql(", 'schema.renamed' = 'a:b'"))
    holds(widen, "id, b, price", (1, "x", 2.56), (2**40, "y", 0.01), (3, "z", None))


def test_csv_gets_a_new_part_for_new_columns(widen, kafka):
    topic = Topic(kafka)
    topic.send(topic.row(FIRST, 1, "x").replace('["id"]', "null"), topic.ddl("ALTER TABLE @ ADD n INT"))
    topic.send(topic.row(FIRST | {"n": "int"}, 2, "y", 5))
    options = "'connector' = 'filesystem', 'path' = 'out', 'format' = 'csv', 'csv.header' = 'true'"
    widen.catch_up(topic.sql(query=f"CREATE TABLE o WITH ({options}) AS SELECT * FROM input;"))
    parts = [part.read_text() for part in sorted((widen.folder / "out").iterdir())]
    assert parts == ["id,a\n1,x\n", "id,a,n\n2,y,5\n"]


def test_a_start_at_the_end_takes_the_columns_of_the_last_message(widen, kafka):
    topic = Topic(kafka)
    topic.send(topic.row({"id": "int", "gone": "int"}, 1, 1), topic.row(FIRST, 1, "x"))
    topic.send(topic.row(FIRST, 1, "x", table="other"))
    widen.catch_up(topic.sql(", 'scan.startup.mode' = 'latest-offset'"))
    topic.send(topic.row(FIRST, 2, "y"))
    widen.catch_up()
    holds(widen, "*", (2, "y"))


def test_messages_without_types_need_declared_columns(widen, kafka):
    topic = Topic(kafka, "debezium-json")
    topic.send(json.dumps(json.loads(topic.debezium({"id": {}}, 1)[1])["payload"]))
    assert "schemas.enable=true" in widen.check(topic.sql(), exits=2).stderr


class Shard:
    """A table in MySQL, as far as Canal shows it."""

    def __init__(self, number):
        self.name, self.number, self.types, self.rows = f"orders_{number}", number, dict(FIRST), {}

    def alter(self, kind, column, other):
        if kind == "ADD":
            self.types[column] = "int"
            self.rows = {key: row | {column: other} for key, row in self.rows.items()}
            return f"ADD {column} INT DEFAULT {other}"
        gone = self.types.pop(column)
        values = {key: row.pop(column) for key, row in self.rows.items()}
        if kind == "DROP":
            return f"DROP {column}"
        self.types[other] = gone
        self.rows = {key: row | {other: values[key]} for key, row in self.rows.items()}
        return f"RENAME COLUMN {column} TO {other}"


def random_history(topic, dice, partitions):
    """Returns the shards, and the messages of each partition."""
    shards, queues = [Shard(number) for number in range(3)], [[] for _ in range(partitions)]

    def traffic():
        for shard in dice.choices(shards, k=dice.randrange(6)):
            key = dice.randrange(6) * len(shards) + shard.number
            shard.rows[key] = {column: dice.randrange(100) for column in shard.types} | {"id": key}
            message = topic.row(shard.types, *shard.rows[key].values(), table=shard.name)
            queues[key // len(shards) % partitions].append(message)
            if dice.random() < 0.05:
                shard.rows.clear()
                queues[0].append(topic.ddl("TRUNCATE @", shard.name, "TRUNCATE"))

    while not any(queues[1:]):
        traffic()
    for _ in range(8):
        used = sorted(shards[0].types.keys() - {"id"})
        free = dice.choice(sorted(set("abcdefghijkl") - {*used}))
        changes = [("ADD", free, dice.randrange(100))]
        changes += [(kind, dice.choice(used), free) for kind in ("DROP", "RENAME") if used]
        change = dice.choice(changes)
        for shard in dice.sample(shards, len(shards)):
            queues[0].append(topic.ddl(f"ALTER TABLE @ {shard.alter(*change)}", shard.name))
            traffic()
    return shards, queues


@pytest.mark.parametrize("seed", range(int(os.environ.get("WIDEN_TOPIC_SEEDS", "1"))))
def test_random_rolling_changes_end_in_the_table_of_the_source(widen, kafka, seed):
    dice, topic = random.Random(seed), Topic(kafka, partitions=3)
    shards, queues = random_history(topic, dice, 3)
    for partition, messages in enumerate(queues):
        topic.send(*messages, partition=partition)
    widen.catch_up(topic.sql())
    columns = list(shards[0].types)
    holds(widen, ", ".join(columns), *([row[c] for c in columns] for s in shards for row in s.rows.values()))
    widen.command("verify", widen.file, "--state", widen.state)
