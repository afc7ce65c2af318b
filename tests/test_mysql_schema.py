"""Tables are altered under a run, between runs and during the snapshot, and the targets stay right."""

import contextlib
import os
import random

import pytest

from harness import eventually, same_rows, sqlite_target
from harness.checks import QueryError
from mysql_copies import ALL, READ_AGAIN, TABLE, THOUSAND, assert_copied, copy, declared, on_versions, writers

# Only reading the table again could find this row.
UNLOGGED_ROW = "SET sql_log_bin = 0; INSERT IGNORE INTO t (id) VALUES (-1)"

# Changes that the statements explain in full.
EXPLAINED = {
    "defaults": (
        "ALTER TABLE t ADD a VARCHAR(8) NOT NULL DEFAULT 'it''s é' AFTER id, ADD b DECIMAL(6,"
        "2) DEFAULT -1.5 FIRST,"
        "ADD c INT UNSIGNED NOT NULL, ADD d DATETIME(3) DEFAULT '2024-02-03 04:05:06.7', ADD e DATE,"
        "ADD f ENUM('x', 'y') NOT NULL, ADD g BOOL DEFAULT TRUE, ADD h TEXT NOT NULL;"
        "ALTER TABLE t ALTER a SET DEFAULT 'later'; INSERT INTO t (id, c, h) VALUES (3, 4294967295, 'h')",
        ALL,
    ),
    "reorder": (
        "UPDATE t SET v = 3; ALTER TABLE t MODIFY v INT FIRST; INSERT INTO t VALUES (4, 5, 'c');"
        "ALTER TABLE t MODIFY v INT AFTER id; INSERT INTO t VALUES (6, 7, 'd')",
        ALL,
    ),
    "widen": (
        "UPDATE t SET v = -3; ALTER TABLE t MODIFY id BIGINT, MODIFY v DECIMAL(30, 2), MODIFY note LONGTEXT;"
        "INSERT INTO t VALUES (5000000000, 0.25, 'c'); DELETE FROM t WHERE id = 1",
        ALL,
    ),
    "rename and add": (
        "ALTER TABLE t CHANGE v w INT, ADD v INT DEFAULT 9; INSERT INTO t (id, w, v) VALUES (3, 4, 5);"
        "ALTER TABLE t CHANGE note text TEXT; UPDATE t SET text = v WHERE id = 1",
        ALL,
    ),
    "labels": (
        "ALTER TABLE t ADD e ENUM('a', 'b'), ADD s SET('a', 'b');"
        "UPDATE t SET e = 'b', s = 'a,b' WHERE id = 1;"
        "ALTER TABLE t MODIFY e ENUM('c', 'b', 'a'), MODIFY s SET('a', 'b', 'c');"
        "UPDATE t SET e = 'c', s = 'c' WHERE id = 2",
        ALL,
    ),
    "character set": (
        "ALTER TABLE t ADD l VARCHAR(9) CHARACTER SET latin1; UPDATE t SET l = 'é€' WHERE id = 1;"
        "ALTER TABLE t MODIFY l VARCHAR(9) CHARACTER SET utf8mb4; UPDATE t SET l = 'é€' WHERE id = 2",
        ALL,
    ),
    "drop": ("UPDATE t SET v = 3; /*!50000 ALTER TABLE t DROP v */; INSERT INTO t VALUES (3, 'c')", ALL),
    "abandoned migration": (
        "CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho DROP v; INSERT INTO _t_gho VALUES (9, 'shadow');"
        "UPDATE t SET v = 3; DROP TABLE _t_gho; UPDATE t SET v = 4 WHERE id = 1",
        ALL,
    ),
    "unreadable elsewhere": (
        "CREATE TABLE o (id INT PRIMARY KEY); ALTER TABLE o ADD SYSTEM VERSIONING; CREATE SEQUENCE s;"
        "CREATE VIEW w AS SELECT * FROM t; UPDATE t SET v = 3",
        "mariadb",
    ),
}


@pytest.mark.parametrize(("version", "changes"), on_versions(EXPLAINED))
def test_altered_while_stopped(mysql_of, widen, version, changes):
    mysql = mysql_of(version)
    mysql(TABLE)
    widen.catch_up(copy(mysql))
    mysql(f"{changes}; {UNLOGGED_ROW}")
    widen.catch_up()
    mysql("SET sql_log_bin = 0; DELETE FROM t WHERE id = -1")
    assert_copied(widen, mysql)


def gh_ost(alteration, shared):
    return (
        "CREATE TABLE _t_ghc (id INT PRIMARY KEY); CREATE TABLE _t_gho LIKE t;"
        f"ALTER TABLE _t_gho {alteration};"
        f"INSERT INTO _t_gho ({shared}) SELECT {shared} FROM t; CREATE TABLE _t_del (id INT);"
        "DROP TABLE _t_del;"
        "RENAME TABLE t TO _t_del, _t_gho TO t; DROP TABLE _t_ghc, _t_del;"
    )


UNLOGGED = "SET sql_log_bin = 0; {}; SET sql_log_bin = 1;"

# Changes whose values only the server can tell.
UNEXPLAINED = {
    "computed defaults": (
        "ALTER TABLE t ADD a DATETIME DEFAULT CURRENT_TIMESTAMP, ADD b INT AS (v * 2),"
        "ADD c FLOAT DEFAULT 0.5",
        ALL,
    ),
    "lossy": (
        "UPDATE t SET v = 300 * (id - 1), note = NULL; SET sql_mode = '';"
        "ALTER TABLE t MODIFY v TINYINT, MODIFY note TEXT NOT NULL",
        ALL,
    ),
    "another type": ("ALTER TABLE t MODIFY v VARCHAR(9); INSERT INTO t VALUES (3, 'x', 'c')", ALL),
    "drop and add": (
        "ALTER TABLE t DROP v; ALTER TABLE t ADD v INT DEFAULT 7; UPDATE t SET v = 8 WHERE id = 1",
        ALL,
    ),
    "two migrations": (
        gh_ost("ADD a INT NOT NULL DEFAULT 5 AFTER id", "id, v, note")
        + "INSERT INTO t VALUES (3, 3, 3, 'c');"
        + gh_ost("DROP v, MODIFY a BIGINT", "id, a, note")
        + "INSERT INTO t VALUES (4, 5000000000, 'd')",
        ALL,
    ),
    "pt-online-schema-change": (
        "CREATE TABLE _t_new (id INT); CREATE TABLE __t_new (id INT, v INT, note TEXT, PRIMARY KEY (id));"
        "ALTER TABLE __t_new CHANGE v w INT; CREATE TRIGGER pt AFTER INSERT ON t FOR EACH ROW "
        "REPLACE INTO __t_new VALUES (NEW.id, NEW.v, NEW.note); INSERT INTO t VALUES (3, 3, 'c');"
        "INSERT IGNORE INTO __t_new SELECT * FROM t; RENAME TABLE t TO _t_old, __t_new TO t;"
        "DROP TABLE _t_old;"
        "UPDATE t SET w = 9 WHERE id = 1",
        ALL,
    ),
    "swap in two steps": (
        "CREATE TABLE n (note TEXT, id INT PRIMARY KEY, v INT); INSERT INTO n VALUES ('n', 2, 5);"
        "ALTER TABLE t RENAME o; DELETE FROM o; ALTER TABLE n RENAME t; INSERT INTO t VALUES ('c', 3, 3)",
        ALL,
    ),
    "restored from a dump": (
        "DROP TABLE t; CREATE TABLE t (id INT PRIMARY KEY, a INT, v INT); INSERT INTO t VALUES (2, 4, 5)",
        ALL,
    ),
    "created from a query": (
        "CREATE OR REPLACE TABLE t (PRIMARY KEY (id)) SELECT 5 AS v, 7 AS id, 'n' AS note",
        "mariadb",
    ),
    "key dropped and added": (
        "ALTER TABLE t DROP PRIMARY KEY; INSERT INTO t VALUES (1, 5, 'twice'); DELETE FROM t WHERE v = 1;"
        "ALTER TABLE t ADD PRIMARY KEY (id)",
        ALL,
    ),
    "unlogged column": (
        UNLOGGED.format("ALTER TABLE t ADD a INT DEFAULT 5 AFTER id") + "UPDATE t SET v = 3",
        ALL,
    ),
    "unlogged character set": (
        UNLOGGED.format("ALTER TABLE t MODIFY note TEXT CHARACTER SET latin1") + "UPDATE t SET note = 'é'",
        ALL,
    ),
    "unreadable": ("ALTER TABLE t ADD a CHAR(3) ASCII DEFAULT 'é' FIRST; UPDATE t SET v = 3", ALL),
}


@pytest.mark.parametrize(("version", "changes"), on_versions(UNEXPLAINED))
def test_read_again(mysql_of, widen, version, changes):
    mysql = mysql_of(version)
    mysql(TABLE)
    widen.catch_up(copy(mysql))
    mysql(changes)
    widen.catch_up()
    assert_copied(widen, mysql)


@pytest.mark.parametrize("is_loaded", [True, False], ids=["after the snapshot", "during the snapshot"])
def test_altered_under_load(mysql, widen, is_loaded):
    mysql(
        "CREATE TABLE d (id INT PRIMARY KEY, name VARCHAR(9));"
        "CREATE TABLE f (id INT PRIMARY KEY, d INT, v INT);"
        f"INSERT INTO d SELECT n, n FROM {THOUSAND} WHERE n < 9;"
        f"INSERT INTO f SELECT n, n % 10, 0 FROM {THOUSAND}"
    )
    query = "SELECT f.*, d.name FROM shop.f f LEFT JOIN shop.d d ON d.id = f.d"

    def change(rng):
        key = rng.randrange(1100)
        return rng.choice(
            [
                f"DELETE FROM f WHERE id = {key}",
                f"INSERT INTO f (id, d, v) VALUES ({key}, {key % 9}, 0) ON DUPLICATE KEY UPDATE v = v + 1",
                f"UPDATE d SET name = {key} WHERE id = {key % 50}",
            ]
        )

    running = widen.start(copy(mysql, ", 'scan.incremental.snapshot.chunk.size' = '5'", query))
    with writers(mysql, change):
        if is_loaded:
            running.wait_for_log("caught up")
        eventually(lambda: widen.rows("SELECT * FROM t") != [])
        mysql("ALTER TABLE f ADD a VARCHAR(8) NOT NULL DEFAULT 'web' AFTER id; ALTER TABLE d ADD x INT FIRST")
        mysql(
            "UPDATE f SET a = id WHERE id % 7 = 0; ALTER TABLE f MODIFY v BIGINT FIRST, CHANGE a b VARCHAR(9)"
        )
        eventually(lambda: widen.rows("SELECT b FROM t") != [])
        assert running.process.poll() is None
        mysql("ALTER TABLE f ADD c INT AS (v + id); ALTER TABLE d MODIFY name TEXT, DROP x")
        running.kill()
        widen.start()
        mysql("ALTER TABLE f ADD e ENUM('p', 'q') DEFAULT 'q'")
    wanted = mysql("SELECT f.id, d, v, b, c, e, name FROM f LEFT JOIN d ON d.id = f.d")
    eventually(lambda: same_rows(widen.rows("SELECT id, d, v, b, c, e, name FROM t"), wanted), 60)


def test_old_versions_get_the_default(mariadb, widen):
    mariadb(TABLE)
    widen.catch_up(copy(mariadb, query="SELECT *, valid_from AS since FROM shop.t FOR SYSTEM_TIME ALL"))
    mariadb(
        "UPDATE t SET v = 3 WHERE id = 1; ALTER TABLE t ADD a INT DEFAULT 7; ALTER TABLE t CHANGE v w BIGINT;"
        "SET timestamp = UNIX_TIMESTAMP() + 60; UPDATE t SET a = 8 WHERE id = 1"
    )
    widen.catch_up()
    same_rows(widen.rows("SELECT id, w, a FROM t"), [(1, 1, 7), (1, 3, 7), (1, 3, 8), (2, 2, 7)])


def test_a_dropped_column_keeps_its_data_in_the_target(mariadb, widen):
    mariadb(TABLE)
    widen.catch_up(copy(mariadb))
    mariadb("ALTER TABLE t DROP note; INSERT INTO t VALUES (3, 3)")
    widen.catch_up()
    same_rows(widen.rows("SELECT id, note FROM t"), [(1, "a"), (2, "b"), (3, None)])


def test_a_rename_that_the_query_does_not_survive(mysql, widen):
    mysql(TABLE)
    widen.catch_up(copy(mysql, query="SELECT id, v FROM shop.t"))
    mysql(
        f"UPDATE t SET v = 3; ALTER TABLE t CHANGE v w INT; UPDATE t SET w = 4 WHERE id = 1; {UNLOGGED_ROW}"
    )
    stderr = widen.catch_up(exits=1).stderr
    assert "v becomes w" in stderr
    assert "p.sql:1" in stderr
    same_rows(widen.rows("SELECT * FROM t"), [(1, 3), (2, 3)])
    widen.catch_up(copy(mysql, query="SELECT id, w AS v FROM shop.t"))
    same_rows(widen.rows("SELECT * FROM t"), [(1, 4), (2, 3)])


def test_a_declared_table_keeps_its_columns(mariadb, widen):
    mariadb(TABLE)
    widen.catch_up(declared(mariadb, "id INT, v BIGINT", "t"))
    mariadb(
        "ALTER TABLE t ADD a INT FIRST, DROP note, MODIFY v BIGINT; UPDATE t SET v = 5000000000 WHERE id = 1"
    )
    mariadb("ALTER TABLE t CHANGE v w BIGINT; DELETE FROM t WHERE id = 2")
    assert "It was renamed to w" in widen.catch_up(exits=1).stderr
    same_rows(widen.rows("SELECT * FROM t"), [(1, 5000000000), (2, 2)])
    widen.catch_up(declared(mariadb, "id INT, w BIGINT", "t"))
    same_rows(widen.rows("SELECT id, w FROM t"), [(1, 5000000000)])


def test_a_column_that_was_dropped_by_mistake_can_be_put_back(mariadb, widen):
    mariadb(TABLE)
    widen.catch_up(copy(mariadb, query="SELECT id, v FROM shop.t"))
    mariadb("ALTER TABLE t DROP v; INSERT INTO t VALUES (3, 'c')")
    assert "v is dropped" in widen.catch_up(exits=1).stderr
    mariadb("ALTER TABLE t ADD v INT; UPDATE t SET v = id * 10")
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM t"), [(1, 10), (2, 20), (3, 30)])


def test_a_table_that_is_gone_stops_the_run(mariadb, widen):
    mariadb(TABLE)
    widen.catch_up(declared(mariadb, "id INT, v INT", "t"))
    mariadb("UPDATE t SET v = 3; RENAME TABLE t TO u; DELETE FROM u WHERE id = 1")
    assert "change or remove its name" in widen.catch_up(exits=1).stderr
    same_rows(widen.rows("SELECT * FROM t"), [(1, 3), (2, 3)])
    widen.catch_up(declared(mariadb, "id INT, v INT", "u"))
    same_rows(widen.rows("SELECT * FROM t"), [(2, 3)])


def test_a_table_without_a_key_stops_the_run(mariadb, widen):
    mariadb(TABLE)
    widen.catch_up(copy(mariadb))
    mariadb("ALTER TABLE t DROP PRIMARY KEY; INSERT INTO t VALUES (1, 5, 'twice')")
    assert "has no primary key" in widen.catch_up(exits=1).stderr
    same_rows(widen.rows("SELECT id, v FROM t"), [(1, 1), (2, 2)])


def test_a_new_primary_key(mariadb, widen):
    mariadb(TABLE)
    widen.catch_up(copy(mariadb))
    mariadb("ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id, v); INSERT INTO t VALUES (1, 5, 'twice')")
    assert "widen rebuild" in widen.catch_up(exits=2).stderr
    widen.command("rebuild", widen.file, "--state", widen.state)
    assert_copied(widen, mariadb)


def test_a_whole_database_is_copied(mysql, clickhouse, widen):
    def assert_same(*tables):
        for table in tables:
            same_rows(clickhouse(f"SELECT * FROM {table}"), mysql(f"SELECT * FROM {table}"))

    def binlog_readers():
        return sum(row[4].startswith("Binlog Dump") for row in mysql("SHOW PROCESSLIST"))

    mysql(TABLE + "CREATE TABLE u LIKE t; CREATE TABLE skip_me (v INT); CREATE VIEW w AS SELECT * FROM t")
    copied = "CREATE DATABASE dw AS DATABASE shop INCLUDING ALL TABLES"
    sql = mysql.catalog() + clickhouse.catalog() + copied
    assert "EXCLUDING TABLE" in widen.check(sql, exits=2).stderr
    running = widen.start(sql + " EXCLUDING TABLE 'skip.*'")
    eventually(lambda: assert_same("t", "u"))
    mysql(
        "CREATE TABLE a (id INT PRIMARY KEY, v INT); INSERT INTO a VALUES (1, 1);"
        "CREATE TABLE later (id INT);"
        "INSERT INTO later VALUES (1); INSERT INTO u SELECT * FROM t;"
        + gh_ost("ADD a INT DEFAULT 5", "id, v, note")
    )
    eventually(lambda: assert_same("a", "t", "u"))
    running.wait_for_log("later is not copied")
    eventually(lambda: binlog_readers() == 1)
    running.stop()
    mysql("ALTER TABLE later ADD PRIMARY KEY (id); DROP TABLE u; UPDATE a SET v = 2")
    assert "its copy stays" in widen.catch_up().stderr
    assert_same("a", "t", "later")
    assert len(clickhouse("SELECT * FROM u")) == 2
    assert not [name for (name,) in clickhouse("SHOW TABLES") if "gho" in name or "skip" in name]


SHARD = "CREATE TABLE {0} (id INT PRIMARY KEY, v INT); INSERT INTO {0} SELECT n + {1}, n FROM " + THOUSAND


def shards(server, count, columns="", options=""):
    server(";".join(SHARD.format(f"t_{i}", i * 1000) + " WHERE n < 50" for i in range(count)))
    return (
        f"CREATE TABLE s {columns} WITH ('connector' = 'mysql-cdc', {server.options()},"
        "'table-name' = '.*t_\\d+.*'"
        f"{options}); CREATE TABLE t {sqlite_target('t')} AS SELECT * FROM s;"
    )


def assert_merged(widen, server, columns="id, v"):
    names = [name for (name,) in server("SHOW TABLES LIKE 't\\_%'")]
    wanted = server(" UNION ALL ".join(f"SELECT {columns} FROM {name}" for name in names))
    same_rows(widen.rows(f"SELECT {columns} FROM t"), wanted)


def test_shards_come_and_go(mysql, widen):
    widen.catch_up(shards(mysql, 4))
    assert_merged(widen, mysql)
    for step in [
        SHARD.format("t_4", 4000)
        + "; TRUNCATE t_0; INSERT INTO t_0 VALUES (1, 1); DELETE FROM t_2 WHERE v < 9",
        f"DROP TABLE t_1; RENAME TABLE t_2 TO archive; {SHARD.format('staged', 7000)};"
        "RENAME TABLE staged TO t_7",
        "CREATE TABLE _t_3_gho LIKE t_3; INSERT INTO _t_3_gho SELECT * FROM t_3;"
        "UPDATE t_3 SET v = 0 WHERE v = 1",
        "BEGIN; INSERT INTO t_0 SELECT * FROM t_4 WHERE v = 2; DELETE FROM t_4 WHERE v = 2; COMMIT",
        "BEGIN; DELETE FROM t_4 WHERE id = 4001; INSERT INTO t_0 VALUES (4001, 5); COMMIT;"
        "SET binlog_row_image = MINIMAL; UPDATE t_3 SET id = id + 500; UPDATE t_0 SET v = 6",
    ]:
        mysql(step)
        assert READ_AGAIN not in widen.catch_up().stderr
        assert_merged(widen, mysql)


def test_a_rolling_alter(mysql, widen):
    running = widen.start(shards(mysql, 3))
    running.wait_for_log("caught up")
    with writers(
        mysql, lambda rng: f"UPDATE t_{rng.randrange(3)} SET id = id + 0, v = v + 1 WHERE id % 5 = 0"
    ):
        mysql("ALTER TABLE t_1 ADD a VARCHAR(9) NOT NULL DEFAULT 'web' FIRST, MODIFY v BIGINT")
        mysql("INSERT INTO t_1 VALUES ('app', 1901, 5000000000); INSERT INTO t_0 VALUES (901, 1)")
        new_rows = "SELECT id, a FROM t WHERE id % 1000 > 900"
        eventually(lambda: same_rows(widen.rows(new_rows), [(901, "web"), (1901, "app")]))
        for shard in (0, 2):
            mysql(f"ALTER TABLE t_{shard} ADD a VARCHAR(9) NOT NULL DEFAULT 'web' FIRST, MODIFY v BIGINT")
        for shard in range(3):
            mysql(
                f"ALTER TABLE t_{shard} CHANGE a b VARCHAR(9) NOT NULL DEFAULT 'web';UPDATE t_2 SET v = v + 1"
            )
    eventually(lambda: assert_merged(widen, mysql, "id, v, b"))
    assert READ_AGAIN not in running.stop().stderr
    mysql(
        "ALTER TABLE t_0 ADD c INT DEFAULT 1; ALTER TABLE t_1 ADD c INT DEFAULT 2; ALTER TABLE t_2 ADD c INT"
    )
    widen.catch_up()
    assert_merged(widen, mysql, "id, v, b, c")


def test_keys_that_collide_across_shards(mariadb, widen):
    widen.catch_up(shards(mariadb, 2))
    mariadb("INSERT INTO t_1 VALUES (1, 7)")
    assert "table_name" in widen.catch_up(exits=1).stderr
    same_rows(widen.rows("SELECT v FROM t WHERE id = 1"), [(1,)])


def test_the_name_of_the_shard_can_be_in_the_key(mariadb, widen):
    widen.catch_up(
        shards(mariadb, 2, "(table_name STRING METADATA, PRIMARY KEY (table_name, id) NOT ENFORCED)")
    )
    mariadb("INSERT INTO t_1 VALUES (1, 7); INSERT INTO t_0 VALUES (1001, 8); DELETE FROM t_0 WHERE id = 1")
    widen.catch_up()
    assert_merged(widen, mariadb)


def random_statement(rng, names):
    """The server refuses some of them."""
    name, other, key = rng.choice(names), rng.choice("abcde"), rng.randrange(60)
    kind = rng.choice(["TINYINT", "INT", "BIGINT", "DECIMAL(9, 2)", "VARCHAR(9)", "ENUM('7', '8', '1')"])
    rest = rng.choice(["", "DEFAULT '7'", "NOT NULL DEFAULT '8'"]) + rng.choice(["", " FIRST", " AFTER id"])
    return rng.choice(
        [
            f"ALTER TABLE t ADD {other} {kind} {rest}",
            f"ALTER TABLE t CHANGE {name} {rng.choice([name, other])} {kind} {rest}",
            f"ALTER TABLE t DROP {name}, ADD {other} {kind} {rest}",
            gh_ost(f"MODIFY {name} {kind} {rest}", ", ".join(["id", *names])),
            f"INSERT INTO t (id, {name}) VALUES ({key}, '1')",
            f"SET binlog_row_image = MINIMAL; UPDATE t SET {name} = '{rng.choice('178')}' WHERE id > {key}",
            f"DELETE FROM t WHERE id = {key}",
        ]
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("WIDEN_ALTER_SEEDS", "1"))))
def test_random_alters_and_kills(mariadb, widen, seed):
    mariadb(
        f"CREATE TABLE t (id INT PRIMARY KEY, a INT); INSERT INTO t SELECT n, 1 FROM {THOUSAND} WHERE n < 40"
    )
    running = widen.start(copy(mariadb, ", 'scan.incremental.snapshot.chunk.size' = '5'"))
    rng = random.Random(seed)
    for _ in range(40):
        names = [row[0] for row in mariadb("SHOW COLUMNS FROM t") if row[0] != "id"]
        with contextlib.suppress(QueryError):
            mariadb("SET sql_mode = ''; DROP TABLE IF EXISTS _t_ghc, _t_gho;" + random_statement(rng, names))
        assert running.process.poll() is None
        if rng.random() < 0.1:
            running.kill()
            running = widen.start()
    running.kill()
    widen.catch_up()
    assert_copied(widen, mariadb)
