"""A pipeline whose targets are in MySQL and Redis, so that a fixture holds their tables and keys too."""

import json
import subprocess

from harness import LOOPBACK, same_rows
from harness.changes import Changes
from harness.products import IN_UTC, clock

USERS_TABLE = "CREATE TABLE theirs (id INT, city VARCHAR(20))"
HOUR = 3_600_000


class Pipeline:
    """Its input comes in turns. Each changes every target, and the results are known after any."""

    def __init__(self, widen, mariadb, redis):
        self._widen, self._mariadb, self._redis = widen, mariadb, redis
        columns = ["id INT", "city STRING", "at TIMESTAMP(3)"]
        self._shops = Changes(widen, columns, name="shops")
        shops = self._shops.sql.replace(", PRIMARY KEY", ", WATERMARK FOR at AS at, PRIMARY KEY")
        visits = "SELECT v.id, s.city FROM visits v LEFT JOIN shops s ON s.id = v.id"
        widen.file.write_text(f"""{IN_UTC}{shops}
            CREATE TABLE visits (id INT)
            WITH ('connector' = 'filesystem', 'path' = 'visits.jsonl', 'format' = 'json');
            CREATE TABLE copied WITH ({mariadb.jdbc_options("copied")}) AS SELECT id, city FROM shops;
            CREATE TABLE cities WITH ({mariadb.jdbc_options("cities")}) AS
            SELECT city, COUNT(*) AS n FROM shops GROUP BY city;
            CREATE TABLE ours WITH ({mariadb.jdbc_options("ours")}) AS {visits};
            CREATE TABLE theirs WITH ({mariadb.jdbc_options("theirs")}) AS {visits};
            CREATE TABLE history WITH ({redis.options("history")}) AS SELECT * FROM shops;
            CREATE TABLE counts WITH ({redis.options("counts")}) AS SELECT * FROM cities;""")

    def add_input(self, turn):
        self._shops.put(*((i, city, clock(turn * HOUR)) for i, city in changes(turn).items()))
        self._widen.append("visits.jsonl", [{"id": i} for i in (1, 1, turn + 2)])

    def assert_results(self, turns):
        versions = [(i, city, turn) for turn in range(1, turns + 1) for i, city in changes(turn).items()]
        shops = {i: city for i, city, _ in versions}
        counts = [(city, list(shops.values()).count(city)) for city in set(shops.values())]
        visits = [(i, shops.get(i)) for turn in range(1, turns + 1) for i in (1, 1, turn + 2)]
        for table, rows in {
            "copied": shops.items(),
            "cities": counts,
            "ours": visits,
            "theirs": visits,
        }.items():
            same_rows(self._mariadb(f"SELECT * FROM {table}"), rows)
        contents = self._redis.contents()

        def hashes(table, *fields):
            rows = [row for name, row in contents.items() if name.startswith(f"versions:{table}:")]
            return [map(row.get, fields) for row in rows if "_deleted" not in row]

        same_rows(
            hashes("history", "id", "city", "at"), [(i, c, clock(turn * HOUR)) for i, c, turn in versions]
        )
        same_rows(hashes("counts", "city", "n"), counts)

    def save_servers(self):
        """Returns the names of the files that it wrote into the pipeline's folder."""
        place = [
            "--no-defaults",
            "-uroot",
            f"-h{LOOPBACK}",
            f"-P{self._mariadb.port}",
            self._mariadb.database,
        ]
        dump = subprocess.run(["mariadb-dump", *place, "--compact"], check=True, capture_output=True).stdout
        (self._widen.folder / "mysql.sql").write_bytes(dump)
        (self._widen.folder / "redis.json").write_text(json.dumps(self._redis.contents(), indent=1))
        return ["mysql.sql", "redis.json"]

    def restore_servers(self):
        self._mariadb((self._widen.folder / "mysql.sql").read_text())
        for name, entries in json.loads((self._widen.folder / "redis.json").read_text()).items():
            for first, second in entries.items():
                is_set = name.startswith("dim_data:")
                self._redis(*(["ZADD", name, second, first] if is_set else ["HSET", name, first, second]))


def changes(turn):
    return {1: f"city {turn}", turn + 1: None, turn + 10: "it's: here"}
