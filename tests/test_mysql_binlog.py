"""Whatever the binlog holds ends in the right table, or in a stop that names the remedy."""

import os
import random
import re

import pytest

from harness import eventually, same_rows, sqlite_target
from mysql_copies import (
    ALL,
    DIGITS,
    MYSQL,
    MYSQL_8,
    READ_AGAIN,
    TABLE,
    THOUSAND,
    assert_copied,
    copy,
    on_versions,
    setting,
    writers,
)

XA = "XA START '{0}'; {1}; XA END '{0}'; XA PREPARE '{0}';"
ELSEWHERE = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
LONG = "REPEAT('x', 5000)"

# What is followed, and on which versions. The run is restarted at each "|".
FOLLOWED = {
    "key update": ("UPDATE t SET id = id + 1 ORDER BY id DESC", ALL),
    "truncate": ("UPDATE t SET v = 3; TRUNCATE /* c */ TABLE `t`; INSERT INTO t VALUES (2, 7, 'c')", ALL),
    "truncate in ANSI quotes": ('SET sql_mode = ANSI_QUOTES; TRUNCATE "t"', "mariadb 5.7"),
    "create from select": ("CREATE TABLE o SELECT * FROM t; UPDATE t SET v = 3", "mariadb " + MYSQL_8),
    "savepoints": (
        "CREATE TABLE m (id INT PRIMARY KEY) ENGINE = MyISAM; BEGIN; UPDATE t SET v = 3; SAVEPOINT `a b`;"
        "DELETE FROM t; INSERT INTO m VALUES (1); ROLLBACK TO `a b`; INSERT INTO t VALUES (3, 3, 'c');"
        "COMMIT",
        "mariadb",
    ),
    "xa": (
        XA.format("a", "UPDATE t SET v = 3 WHERE id = 1")
        + "|"
        + XA.format("b", "DELETE FROM t WHERE id = 2")
        + "|"
        "XA ROLLBACK 'b'; XA COMMIT 'a'; XA START 'c'; INSERT INTO t VALUES (3, 3, 'c'); XA END 'c';"
        "XA COMMIT 'c' ONE PHASE",
        ALL,
    ),
    "harmless DDL": (
        "CREATE INDEX i ON t (v);"
        "ALTER TABLE t ADD UNIQUE KEY u (id, v), COMMENT 'drop v, x', ALGORITHM = COPY;"
        "ALTER TABLE t MODIFY v INTEGER DEFAULT 4 COMMENT 'first', DROP INDEX i;"
        "ALTER TABLE t ALTER v DROP DEFAULT;"
        "ALTER TABLE t ENGINE = InnoDB; OPTIMIZE TABLE t; ANALYZE TABLE t; UPDATE t SET v = v + 1;"
        "CREATE TABLE o LIKE t; INSERT INTO o SELECT * FROM t; ALTER TABLE o DROP note; TRUNCATE o;"
        "DROP TABLE o;"
        "CREATE PROCEDURE p() DELETE FROM t; CREATE TABLE IF NOT EXISTS t (x INT);"
        "DELETE FROM t WHERE id = 1",
        ALL,
    ),
    "hidden columns": ("ALTER TABLE t ADD INDEX ((v + 1)); UPDATE t SET v = 3", MYSQL_8),
    "hidden hash": ("ALTER TABLE t ADD UNIQUE (note); UPDATE t SET v = 3", "mariadb"),
    "statement elsewhere": (
        "CREATE DATABASE IF NOT EXISTS elsewhere; CREATE TABLE IF NOT EXISTS elsewhere.t (v INT);"
        "SET binlog_format = STATEMENT; INSERT INTO elsewhere.t SELECT v FROM t",
        ALL,
    ),
    "minimal delete": ("SET binlog_row_image = MINIMAL; DELETE FROM t WHERE id = 1", ALL),
    "minimal images": (
        "SET binlog_row_image = MINIMAL; UPDATE t SET v = 3; UPDATE t SET note = NULL WHERE id = 1;"
        "UPDATE t SET id = 5 WHERE id = 2; UPDATE t SET v = 4 WHERE id = 5 | SET binlog_row_image = MINIMAL;"
        "ALTER TABLE t ALTER v SET DEFAULT -8; INSERT INTO t (id) VALUES (3);"
        "INSERT INTO t (id, v) VALUES (4, NULL);"
        " INSERT INTO t (id) VALUES (1) ON DUPLICATE KEY UPDATE v = v + 1",
        ALL,
    ),
    "minimal images and generated columns": (
        "ALTER TABLE t ADD a INT AS (v + 1) VIRTUAL, ADD b INT AS (a * 2) STORED |"
        "SET binlog_row_image = MINIMAL; UPDATE t SET v = 7; UPDATE t SET note = 'x' WHERE id = 1",
        MYSQL,
    ),
    "minimal replace": ("SET binlog_row_image = MINIMAL; REPLACE INTO t (id) VALUES (2)", MYSQL),
    "images without blobs": (
        "SET binlog_row_image = NOBLOB; UPDATE t SET v = 3; UPDATE t SET id = id + 5;"
        "INSERT INTO t (id) VALUES (1)",
        ALL,
    ),
    "compressed transaction": (
        f"SET binlog_transaction_compression = ON; INSERT INTO t SELECT n + 9, n, {LONG} FROM {THOUSAND};"
        "DELETE FROM t WHERE id % 2",
        MYSQL_8,
    ),
    "compressed events": (
        f"SET GLOBAL log_bin_compress = ON; TRUNCATE t /* {'x' * 999} */;"
        f"INSERT INTO t VALUES (1, 1, {LONG}),"
        f"(2, 2, {LONG}); UPDATE t SET v = 3; DELETE FROM t WHERE id = 1; SET GLOBAL log_bin_compress = OFF",
        "mariadb",
    ),
    "tagged GTID": (
        "SET gtid_next = 'AUTOMATIC:tag'; UPDATE t SET v = 3 | UPDATE t SET v = v + 1",
        "8.4 9.6",
    ),
    "gap in the GTIDs": (
        f"SET gtid_next = '{ELSEWHERE}:9'; UPDATE t SET v = 3 | SET gtid_next = '{ELSEWHERE}:4';"
        "UPDATE t SET v = 4",
        MYSQL,
    ),
    "second domain": ("SET gtid_domain_id = 7; UPDATE t SET v = 3 | UPDATE t SET v = v + 1", "mariadb"),
    "no checksums": (
        "SET GLOBAL binlog_checksum = NONE; UPDATE t SET v = 3 | SET GLOBAL binlog_checksum = CRC32;"
        "DELETE FROM t LIMIT 1",
        ALL,
    ),
}


@pytest.mark.parametrize(("version", "steps"), on_versions(FOLLOWED))
def test_follows(mysql_of, widen, version, steps):
    mysql = mysql_of(version)
    mysql(TABLE)
    widen.catch_up(copy(mysql))
    for step in steps.split("|"):
        mysql(step)
        assert READ_AGAIN not in widen.catch_up().stderr
        assert_copied(widen, mysql)


HUGE = "INSERT INTO t SELECT n + 9, n, REPEAT('x', 20000) FROM " + THOUSAND

# What the binlog does not show, so that the table is read again.
HIDDEN = {
    "dropped partition": (
        "ALTER TABLE t PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (2),"
        "PARTITION b VALUES LESS THAN (5));"
        "ALTER TABLE t DROP PARTITION a",
        ALL,
    ),
    "minimal replace": ("SET binlog_row_image = MINIMAL; REPLACE INTO t (id) VALUES (2)", "mariadb"),
    "minimal virtual column": (
        "ALTER TABLE t ADD a INT AS (v + 1) VIRTUAL | SET binlog_row_image = MINIMAL; UPDATE t SET v = 7",
        "mariadb",
    ),
    "huge xa": (
        XA.format("a", f"{HUGE}; UPDATE t SET note = ''") + "| XA COMMIT 'a'",
        ALL,
    ),
    "huge rollback": (
        "CREATE TABLE m (id INT PRIMARY KEY) ENGINE = MyISAM; BEGIN; UPDATE t SET v = 3; SAVEPOINT a;"
        f"{HUGE}; INSERT INTO m VALUES (1); ROLLBACK TO a; COMMIT",
        "mariadb",
    ),
    "default of the server's": (
        "ALTER TABLE t ADD f FLOAT DEFAULT 1.5 | SET binlog_row_image = MINIMAL;"
        "INSERT INTO t (id) VALUES (3)",
        ALL,
    ),
}


@pytest.mark.parametrize(("version", "steps"), on_versions(HIDDEN))
def test_reads_again(mysql_of, widen, version, steps):
    mysql = mysql_of(version)
    mysql(TABLE)
    widen.catch_up(copy(mysql))
    for step in steps.split("|"):
        mysql(step)
        stderr = widen.catch_up().stderr
        assert_copied(widen, mysql)
    assert READ_AGAIN in stderr


@pytest.mark.parametrize("end", ["COMMIT", "ROLLBACK"])
def test_xa_prepared_before_the_first_run(mysql, widen, end):
    mysql(TABLE + XA.format("early", "UPDATE t SET v = 3"))
    try:
        widen.catch_up(copy(mysql))
        assert_copied(widen, mysql)
    finally:
        mysql(f"XA {end} 'early'")
    widen.catch_up()
    assert_copied(widen, mysql)


def test_xa_prepared_before_its_table_is_read(mariadb, widen):
    mariadb(TABLE + "CREATE TABLE u LIKE t")
    widen.catch_up(copy(mariadb))
    mariadb(XA.format("early", "INSERT INTO u SELECT 1, 1, ''"))
    try:
        widen.catch_up()
        widen.catch_up(copy(mariadb) + f"CREATE TABLE u {sqlite_target('u')} AS SELECT * FROM shop.u;")
    finally:
        mariadb("XA COMMIT 'early'")
    widen.catch_up()
    same_rows(widen.rows("SELECT id FROM u"), [(1,)])


def test_a_write_in_statement_format_stops_the_run(mysql, widen):
    mysql(TABLE)
    widen.catch_up(copy(mysql))
    mysql("UPDATE t SET v = 3; SET binlog_format = STATEMENT; UPDATE t SET v = 9")
    for _ in range(2):
        stderr = widen.catch_up(exits=1).stderr
        assert "binlog_format = ROW" in stderr
        assert "widen verify --repair" in stderr
        same_rows(widen.rows("SELECT v FROM t"), [(3,), (3,)])
    widen.command("verify", widen.file, "--state", widen.state, "--repair")
    mysql("DELETE FROM t WHERE id = 1")
    widen.catch_up()
    assert_copied(widen, mysql)


def test_an_unknown_event_stops_the_run(mariadb, widen):
    mariadb(TABLE)
    with setting(mariadb, "binlog_checksum", "NONE"):
        widen.catch_up(copy(mariadb))
        mariadb("UPDATE t SET v = 3")
        file = mariadb("SHOW MASTER STATUS")[0][0]
        rows = next(
            event for event in mariadb(f"SHOW BINLOG EVENTS IN '{file}'") if "Update_rows" in event[2]
        )
        with (mariadb.folder / "data" / file).open("r+b") as binlog:
            binlog.seek(int(rows[1]) + 4)
            binlog.write(bytes([99]))
        assert "unknown type 99" in widen.catch_up(exits=1).stderr
    same_rows(widen.rows("SELECT v FROM t"), [(1,), (2,)])


def test_truncate_reaches_joins_and_rollups(mysql, widen):
    mysql(TABLE + "CREATE TABLE f (id INT PRIMARY KEY, t INT); INSERT INTO f VALUES (1, 1), (2, 2), (3, 2)")
    query = "SELECT t.note, COUNT(*) AS n FROM shop.f f LEFT JOIN shop.t t ON t.id = f.t GROUP BY t.note"
    widen.catch_up(copy(mysql, query=query))
    mysql("TRUNCATE t; INSERT INTO t VALUES (2, 0, 'c')")
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM t"), [(None, 1), ("c", 2)])


def test_minimal_images_during_a_snapshot(mysql, widen):
    mysql(
        "CREATE TABLE t (id VARCHAR(9) PRIMARY KEY, a INT NOT NULL, b INT NOT NULL, note TEXT);"
        f"INSERT INTO t SELECT n, n, n, n FROM {THOUSAND}"
    )

    def change(rng):
        column = rng.choice("ab")
        return f"UPDATE t SET {column} = {column} + 1 WHERE id LIKE '{rng.randrange(100)}%'"

    with setting(mysql, "binlog_row_image", "MINIMAL"), writers(mysql, change):
        first = widen.catch_up(copy(mysql, ", 'scan.incremental.snapshot.chunk.size' = '20'"))
    assert READ_AGAIN not in first.stderr + widen.catch_up().stderr
    assert_copied(widen, mysql)


def test_busy_rows_with_minimal_images_are_mended(mariadb, widen):
    mariadb(f"CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t SELECT n, 0 FROM {THOUSAND}")
    running = widen.start(copy(mariadb, ", 'scan.incremental.snapshot.chunk.size' = '5'"))
    running.wait_for_log("caught up")
    with (
        setting(mariadb, "binlog_row_image", "MINIMAL"),
        writers(mariadb, lambda _: "UPDATE t SET v = v + 1 WHERE id < 20"),
    ):
        mariadb("ALTER TABLE t ADD at DATETIME DEFAULT CURRENT_TIMESTAMP")
        eventually(lambda: widen.rows("SELECT COUNT(at) FROM t") == [(1000,)])
    eventually(lambda: assert_copied(widen, mariadb))


def random_json_edit(rng):
    step = rng.choice([".a", ".bb", '."c d"', '."é"', '."q\\\\""', ".z"])
    path = "$" + rng.choice(["", "", ".o", ".list[0]", ".list[last]"]) + step
    element = f"$.list[{rng.choice([0, 1, 2, 9, 'last', 'last-1'])}]"
    value = rng.choice(
        ["1", "-70000", "2.50", "1e0", "NULL", "'x\"},'", "JSON_OBJECT('z', 1)", "JSON_ARRAY()"]
    )
    return rng.choice(
        [
            f"JSON_SET({{}}, '{path}', {value.replace('}', '}}')})",
            f"JSON_SET({{}}, '{element}', JSON_OBJECT('bb', 2), '{path}', 3)",
            f"JSON_REPLACE({{}}, '{element}', {value.replace('}', '}}')})",
            f"JSON_REMOVE({{}}, '{rng.choice([path, element])}')",
        ]
    )


@pytest.mark.parametrize("image", ["FULL", "MINIMAL"])
def test_partial_json(mysql_of, widen, image):
    mysql = mysql_of("8.4")
    document = f"JSON_OBJECT('o', JSON_OBJECT(), 'list', JSON_ARRAY(JSON_OBJECT(), 1), 'pad', {LONG})"
    mysql(
        "CREATE TABLE t (id INT PRIMARY KEY, i JSON, v INT, j JSON);"
        f"INSERT INTO t SELECT d, {document}, 0, {document} FROM {DIGITS} digits"
    )
    widen.catch_up(copy(mysql))
    rng = random.Random(1)
    for _ in range(3):
        changes = [f"SET binlog_row_value_options = PARTIAL_JSON, binlog_row_image = {image}; BEGIN"]
        for column in rng.choices("ij", k=200):
            edit = random_json_edit(rng).format(column)
            changes.append(f"UPDATE t SET {column} = {edit} WHERE id = {rng.randrange(10)}")
        file, offset = mysql("SHOW BINARY LOG STATUS")[0][:2]
        mysql(";".join([*changes, "COMMIT"]))
        events = [event[2] for event in mysql(f"SHOW BINLOG EVENTS IN '{file}' FROM {offset}")]
        assert events.count("Update_rows_partial") > 50
        assert READ_AGAIN not in widen.catch_up().stderr
        assert_copied(widen, mysql)


def test_archived_rows_stay(mysql, widen):
    mysql(TABLE + "INSERT INTO t VALUES (3, 3, 'archived')")
    widen.catch_up(copy(mysql, ", 'deletes.ignore-when' = 'note = ''archived'''", "SELECT id, v FROM shop.t"))
    mysql("SET binlog_row_image = MINIMAL; UPDATE t SET note = 'archived' WHERE id = 1; DELETE FROM t")
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM t"), [(1, 1), (3, 3)])
    mysql("CREATE TABLE n LIKE t; INSERT INTO n VALUES (4, 4, ''); RENAME TABLE t TO o, n TO t")
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM t"), [(1, 1), (3, 3), (4, 4)])


@pytest.mark.skipif(not os.environ.get("WIDEN_LONG"), reason="it writes 1 GB: set WIDEN_LONG=1")
def test_a_transaction_of_a_gigabyte(mysql, widen):
    mysql(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT, pad TEXT);"
        f"INSERT INTO t SELECT n, 0, {LONG} FROM {THOUSAND}"
    )
    # The wide column stays out of the target, whose backlog has a bound of its own.
    query = "SELECT id, v, CHAR_LENGTH(pad) AS n FROM shop.t"
    running = widen.start(copy(mysql, query=query))
    running.wait_for_log("caught up")
    before = sum(int(file[1]) for file in mysql("SHOW BINARY LOGS"))
    mysql(f"BEGIN; {'UPDATE t SET v = v + 1;' * 110} COMMIT")
    size = sum(int(file[1]) for file in mysql("SHOW BINARY LOGS")) - before
    samples = []

    def has_arrived():
        samples.append(running.memory())
        return widen.rows("SELECT MIN(v) FROM t") == [(110,)]

    eventually(has_arrived, 600)
    print(f"{size >> 20} MB of binlog in at most {max(samples) >> 20} MB of memory")
    assert size > 1 << 30
    assert max(samples) < 512 << 20
    same_rows(widen.rows("SELECT * FROM t"), [(i, 110, 5000) for i in range(1000)])


def test_ddl_in_another_character_set(mariadb, widen):
    mariadb("CREATE TABLE `订单` (id INT PRIMARY KEY); INSERT INTO `订单` VALUES (1)")
    widen.catch_up(copy(mariadb, query="SELECT * FROM shop.`订单`"))
    with mariadb.connect() as connection:
        connection.set_character_set("gbk")
        connection.query("TRUNCATE `订单`; INSERT INTO `订单` VALUES (2)")
        connection.next_result()
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM t"), [(2,)])


def test_a_reset_binlog_is_noticed(mariadb, widen):
    mariadb(TABLE + "RESET MASTER; UPDATE t SET v = 3")
    widen.catch_up(copy(mariadb))
    mariadb("DO SLEEP(1); RESET MASTER; UPDATE t SET v = 4 WHERE id = 1; UPDATE t SET v = 5 WHERE id = 2")
    assert "the binlog was reset" in widen.catch_up(exits=1).stderr


def test_a_huge_transaction_is_resumed_in_the_middle(mariadb, widen):
    mariadb(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT, pad TEXT);"
        f"INSERT INTO t SELECT n, 0, {LONG} FROM {THOUSAND}"
    )

    def pipeline(options):
        return (
            f"CREATE TABLE t (id INT, v TINYINT) WITH ('connector' = 'mysql-cdc', {mariadb.options()},"
            f"'table-name' = 't'{options}); CREATE TABLE log WITH ('connector' = 'print') AS SELECT * FROM t;"
        )

    def values(run):
        return [int(value) for value in re.findall(r"\+U\[999, (\d+)\]", run.stdout)]

    widen.catch_up(pipeline(""))
    # 60 MB of rows, with a bad record near the end to stop the first run there.
    mariadb(f"BEGIN; {'UPDATE t SET v = v + 1;' * 6} UPDATE t SET v = 300 WHERE id = 1; COMMIT")
    first = values(widen.catch_up(exits=1))
    second = values(widen.catch_up(pipeline(", 'errors.dead-letter' = 'bad.jsonl'")))
    assert first[-1] > 2
    assert second == [6]
