"""Publishing versions to Redis: the exact keys, with any number of writers."""

import random
import threading
import time

import pytest

from harness import Widen, eventually, same_rows, sqlite_target
from harness.products import IN_UTC, PRODUCT, add_versions, clock, file_table, layout_of, publishing

DAY = 86_400_000


def test_every_version_is_written_in_the_layout(widen, redis):
    redis("HSET", "app:versions:products:7:1000", "stale", "field")
    add_versions(widen, (7, 30, 3000), (7, 9, 1000), (7, 10, 1000), (8, 1, -5), (7, 30, 3000))
    widen.run(publishing(redis.options("products") + ", 'key-prefix' = 'app:'"))
    assert redis.contents() == layout_of([(7, 10, 1000), (7, 30, 3000), (8, 1, -5)], "app:")


def test_values_are_text_and_come_back_the_same_in_another_zone(widen, redis):
    columns = (
        "a STRING, b DATE, flag BOOLEAN, d DECIMAL(30, 2), f DOUBLE, t TIME(3), i TIMESTAMP_LTZ(3), "
        "raw BYTES, empty STRING, absent STRING, PRIMARY KEY (a, b) NOT ENFORCED"
    )
    row = {"a": "x:y\\z 上海", "b": "2024-01-02", "flag": True, "d": 10.5, "f": 0.1, "t": "01:02:03"}
    widen.append("src.jsonl", [row | {"i": "2024-01-02 00:00:00Z", "raw": "AA0K", "empty": ""}])
    tables = file_table("src", columns) + f"CREATE TABLE dim ({columns}) WITH ({redis.options('t')});"
    widen.run(f"SET 'table.local-time-zone' = 'Asia/Shanghai'; {tables} INSERT INTO dim SELECT * FROM src;")

    key = "x\\:y\\\\z 上海:2024-01-02"
    texts = {"flag": "true", "d": "10.50", "f": "0.1", "t": "01:02:03.000", "i": "2024-01-02 00:00:00.000Z"}
    assert redis.contents() == {
        f"dim_data:t:{key}": {f"{key}:0": "0"},
        f"versions:t:{key}:0": row | texts | {"raw": "\0\r\n", "empty": ""},
    }
    widen.run(
        f"SET 'table.local-time-zone' = 'America/Lima'; {tables}"
        f"CREATE TABLE a {sqlite_target('a')} AS SELECT * FROM src;"
        f"CREATE TABLE b {sqlite_target('b')} AS SELECT s.a AS x, s.b AS y, d.* "
        "FROM src s JOIN dim d ON d.a = s.a AND d.b = s.b;"
    )
    assert [row[2:] for row in widen.rows("SELECT * FROM b")] == widen.rows("SELECT * FROM a")


def test_a_delete_is_a_version_at_its_commit_time(widen, redis):
    row = {"id": 7, "price": 10, "at": clock(1000)}
    widen.append(
        "versions.jsonl",
        [{"op": "c", "after": row}, {"op": "d", "before": row, "source": {"ts_ms": 2500}}],
    )
    widen.run(publishing(redis.options("products")).replace("'json'", "'debezium-json'"))
    wanted = layout_of([(7, 10, 1000), (7, 0, 2500)]) | {"versions:products:7:2500": {"_deleted": "1"}}
    assert redis.contents() == wanted


def test_snapshot_rows_of_mysql_are_at_time_zero_and_changes_at_their_commit(widen, redis, mariadb):
    mariadb("CREATE TABLE t (id INT PRIMARY KEY, price INT); INSERT INTO t VALUES (1, 10)")
    sql = mariadb.catalog() + f"CREATE TABLE dim WITH ({redis.options('t')}) AS SELECT * FROM shop.t;"
    widen.catch_up(sql)
    mariadb("SET timestamp = 2000000000; UPDATE t SET price = 11; SET timestamp = 2000000001; DELETE FROM t")
    widen.catch_up(sql)
    assert {key: value for key, value in redis.contents().items() if key.startswith("versions")} == {
        "versions:t:1:0": {"id": "1", "price": "10"},
        "versions:t:1:2000000000000": {"id": "1", "price": "11"},
        "versions:t:1:2000000001000": {"_deleted": "1"},
    }


def test_daily_snapshots_are_one_version_a_day(widen, redis):
    widen.append("days.jsonl", [{"id": 7, "price": day, "d": f"1970-01-0{day}"} for day in (3, 2)])
    widen.run(
        IN_UTC
        + file_table("days", "id INT, price INT, d DATE, PRIMARY KEY (id, d) NOT ENFORCED")
        + f"CREATE TABLE products ({PRODUCT}) WITH ({redis.options('products')});"
        + "INSERT INTO products SELECT id, price, CAST(d AS TIMESTAMP(3)) FROM days;"
    )
    assert redis.contents() == layout_of([(7, 2, DAY), (7, 3, 2 * DAY)])


def test_a_null_group_is_apart_from_every_text_and_is_no_delete(widen, redis):
    widen.append("src.jsonl", [{"city": city} for city in (None, "", "\\N")])
    widen.run(
        file_table("src", "city STRING, n INT")
        + f"CREATE TABLE dim WITH ({redis.options('t')}) AS SELECT city, MAX(n) AS n FROM src GROUP BY city;"
    )
    assert {key: value for key, value in redis.contents().items() if key.startswith("versions")} == {
        "versions:t:\\N:0": {"_deleted": "0"},
        "versions:t::0": {"city": ""},
        "versions:t:\\\\N:0": {"city": "\\N"},
    }


def test_retention_keeps_the_version_that_is_still_valid(widen, redis):
    now = int(time.time()) * 1000
    kept = [(1, 2, 2 * DAY), (1, 3, 9 * DAY), (1, 4, 10 * DAY), (2, 1, DAY)]
    kept += [(3, 2, now - 9 * DAY), (3, 3, now + 50 * DAY), (3, 4, now + 99 * DAY)]
    add_versions(widen, *kept, (1, 1, DAY), (3, 1, now - 20 * DAY))
    widen.run(publishing(redis.options("products") + ", 'versions.retention' = '3 d'"))
    assert redis.contents() == layout_of(kept)


class LiveReader(threading.Thread):
    """Notes each member without its hash. It reads both at one moment, which a script can."""

    SCRIPT = """
        local lacking = {}
        for _, set in ipairs(KEYS) do
          for _, member in ipairs(redis.call('ZRANGE', set, 0, -1)) do
            if redis.call('HLEN', 'versions:products:' .. member) ~= 3 then table.insert(lacking, member) end
          end
        end
        return {lacking, redis.call('ZREVRANGE', KEYS[1], 0, 0, 'WITHSCORES')[2]}"""

    def __init__(self, redis, keys):
        super().__init__(daemon=True)
        self._redis, self._sets = redis, [f"dim_data:products:{key}" for key in keys]
        self.lacking, self.newest, self.is_done = [], [], False

    def run(self):
        while not self.is_done:
            lacking, *newest = self._redis("EVAL", self.SCRIPT, len(self._sets), *self._sets)
            self.lacking += lacking
            self.newest += map(int, newest)


@pytest.mark.parametrize(
    ("option", "first_kept"),
    [("", 0), (", 'mode' = 'latest'", 99), (", 'versions.retention' = '9500 ms'", 89)],
)
def test_four_writers_with_shuffled_and_repeated_versions_end_in_the_same_keys(
    widen, redis, option, first_kept
):
    versions = [(key, key * n, n * 1000) for key in range(20) for n in range(100)]
    chance, reader, writers = random.Random(1), LiveReader(redis, range(20)), []
    for number in range(4):
        (widen.folder / str(number)).mkdir()
        writers.append(Widen(widen.folder / str(number)))
        add_versions(writers[-1])
    shares = [
        chance.sample(share, len(share)) for share in (versions[n::4] + versions[::3] for n in range(4))
    ]
    reader.start()
    try:
        runs = [writer.start(publishing(redis.options("products") + option, live=True)) for writer in writers]
        for running in runs:
            running.wait_for_log("caught up")
        for part in range(20):
            for writer, share in zip(writers, shares, strict=True):
                add_versions(writer, *share[part::20])
            time.sleep(0.02)
        for running in runs:
            running.kill()
        runs = [
            writer.start(publishing(redis.options("products") + option), "--until-caught-up")
            for writer in writers
        ]
        for running in runs:
            running.wait()
        wanted = layout_of(version for version in versions if version[2] >= first_kept * 1000)
        eventually(lambda: redis.contents() == wanted, 5)
    finally:
        reader.is_done = True
        reader.join()
        for writer in writers:
            writer.close()
    assert not reader.lacking
    assert reader.newest == sorted(reader.newest)
    assert reader.newest[-1] == 99_000


def test_a_pruned_hash_outlasts_its_member_for_a_reader_in_between(widen, redis):
    add_versions(widen, (7, 10, 1000))
    running = widen.start(publishing(redis.options("products") + ", 'mode' = 'latest'", live=True))
    eventually(lambda: redis.contents() == layout_of([(7, 10, 1000)]))
    with redis.client.monitor() as monitor:
        add_versions(widen, (7, 20, 2000))
        commands = (entry["command"] for entry in monitor.listen())
        first = next(command for command in commands if "versions:products:7:1000" in command)
    assert first == "PEXPIRE versions:products:7:1000 1000"
    running.stop()
    assert redis.contents() == layout_of([(7, 20, 2000)])


def test_a_key_of_another_type_stops_the_run_and_loses_nothing(widen, redis):
    redis("SET", "dim_data:products:7", "in the way")
    add_versions(widen, (7, 10, 1000))
    assert "not a sorted set" in widen.catch_up(publishing(redis.options("products")), exits=1).stderr
    redis("DEL", "dim_data:products:7")
    widen.catch_up()
    same_rows([redis("ZRANGE", "dim_data:products:7", 0, -1)], [["7:1000"]])


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("redis://", "rediss://:s3cret@", "cannot speak TLS"),
        ("redis://", "rediss://s3cret@", "cannot speak TLS"),
        ("redis://", "http://:s3cret@", "not the URL of a Redis server"),
        (":1'", ":99999'", "not the URL of a Redis server"),
        ("price", "_deleted", "marks a delete"),
        (" PRIMARY KEY NOT ENFORCED", "", "needs a key"),
        ("'mode' = 'latest'", "'mode' = 'latest', 'versions.retention' = '1 d'", "no old version is kept"),
        ("'mode'", "'moed'", "Did you mean 'mode'?"),
        ("'mode' = 'latest'", "'sentinels.password' = 's3cret'", "'master.name' is missing"),
    ],
)
def test_refusals(widen, old, new, words):
    options = "'connector' = 'redis', 'url' = 'redis://127.0.0.1:1', 'table-name' = 't', 'mode' = 'latest'"
    add_versions(widen)
    errors = widen.check(publishing(options).replace(old, new), exits=2).stderr
    assert words in errors
    assert "s3cret" not in errors
