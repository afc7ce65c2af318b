"""A Distributed table over two servers."""

import signal
import threading

import pytest

from harness import eventually, free_port, require, same_rows
from harness.changes import FOLLOWED, Changes
from harness.clickhouse import LIBRARY, ClickHouse
from test_clickhouse import VERSIONED, copy

LOCAL = f"CREATE TABLE part (id Int32, city String, {VERSIONED} ORDER BY (city, id)"
COLUMNS = ["id INT", "city STRING"]


class Shard(ClickHouse):
    def __call__(self, query):
        """Waits while the server is being started again."""
        eventually(lambda: ClickHouse.__call__(self, "SELECT 1"))
        return super().__call__(query)


@pytest.fixture(scope="module")
def ports():
    return [free_port(), free_port()]


@pytest.fixture
def shards(shared_server, ports, tmp_path):
    require(LIBRARY.exists(), "ClickHouse")
    servers = [
        shared_server(f"shard-{port}", lambda folder, port=port: Shard(folder, [port, *ports]))
        for port in ports
    ]
    for server in servers:
        server.use_new_database(tmp_path.name)
    done = threading.Event()

    def revive():
        """The embedded engine sometimes aborts when it serves another shard."""
        while not done.wait(0.02):
            for server in servers:
                process = server.process
                if process and process.poll() not in (None, -signal.SIGKILL):
                    server.start()

    watcher = threading.Thread(target=revive)
    watcher.start()
    yield servers
    done.set()
    watcher.join()


def distribute(server, key="cityHash64(id)"):
    server(f"CREATE TABLE wide AS part ENGINE = Distributed(shards, currentDatabase(), part, {key})")


def test_rows_stay_right_through_an_outage_of_one_shard_and_a_repair(widen, shards):
    first, second = shards
    for server in shards:
        server(LOCAL)
    distribute(first)
    src = Changes(widen, COLUMNS, options=FOLLOWED)

    def shows(city, ids):
        rows = [(i, city) for i in ids]
        eventually(lambda: same_rows(first("SELECT id, city FROM wide FINAL"), rows), 60)

    src.put(*[(i, "Bonn") for i in range(40)])
    running = widen.start(copy(src, first))
    shows("Bonn", range(40))
    second.stop()
    src.put(*[(i, "Ulm") for i in range(40)])
    src.delete(*[(i,) for i in range(30, 40)])
    running.wait_for_log("ClickHouse at")
    second.start()
    shows("Ulm", range(30))
    running.stop()

    [[lost]] = eventually(lambda: second("SELECT toInt32(count()) FROM part FINAL"))
    assert 0 < lost < 30
    second("TRUNCATE TABLE part")
    widen.file.write_text(copy(src, first).replace(FOLLOWED, ""))
    verify = ["verify", widen.file, "--state", widen.state]
    assert f"{lost} missing, 0 extra" in widen.command(*verify, exits=3).stdout
    widen.command(*verify, "--repair")
    shows("Ulm", range(30))


@pytest.mark.parametrize(
    ("key", "other", "words"),
    [
        ("rand()", LOCAL, "to several shards"),
        ("cityHash64(id, city)", LOCAL, "to several shards"),
        ("id", LOCAL.replace("ReplacingMergeTree(v, gone)", "MergeTree"), "not the same on every shard"),
        ("id", LOCAL.replace("Int32", "Int8"), "'id' is not Int32"),
    ],
    ids=["random", "other_column", "engine", "type"],
)
def test_shards_that_cannot_keep_the_promise_are_refused(widen, shards, key, other, words):
    shards[0](LOCAL)
    shards[1](other)
    distribute(shards[0], key)
    assert words in widen.run(copy(Changes(widen, COLUMNS), shards[0]), exits=2).stderr


def test_only_the_user_empties_or_alters_shards(widen, shards, mariadb):
    for server in shards:
        server(LOCAL)
    distribute(shards[0])
    src = Changes(widen, COLUMNS)
    src.put((1, "Bonn"))
    widen.run(copy(src, shards[0]))
    assert "Empty" in widen.run(exits=2).stderr
    for server in shards:
        server("TRUNCATE TABLE part")

    mariadb(
        "CREATE TABLE t (id INT PRIMARY KEY, city TEXT NOT NULL); INSERT INTO t VALUES (1, 'a'), (2, 'b')"
    )
    widen.catch_up(mariadb.catalog() + shards[0].catalog() + "CREATE TABLE dw.wide AS SELECT * FROM shop.t;")
    mariadb("ALTER TABLE t ADD n INT DEFAULT 7")
    assert "ADD COLUMN IF NOT EXISTS `n` Nullable(Int32)" in widen.catch_up(exits=1).stderr
    for server, table in [(shards[0], "wide"), *((server, "part") for server in shards)]:
        server(f"ALTER TABLE {table} ADD COLUMN n Nullable(Int32)")
    widen.catch_up()
    eventually(lambda: same_rows(shards[0]("SELECT id, n FROM wide FINAL"), [(1, 7), (2, 7)]))
