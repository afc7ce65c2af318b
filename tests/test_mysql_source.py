"""The MySQL source loses and doubles nothing, or stops with a clear message."""

import contextlib
import random
import re
import threading
import time

import pytest

from conftest import MYSQL_VERSIONS
from harness import eventually, same_rows, sqlite_target
from harness.mysql import PASSWORD, MySql
from harness.tls import self_signed

MYSQL_8 = "8.0 8.4 9.6"
MYSQL = "5.7 " + MYSQL_8
ALL = "mariadb " + MYSQL
TABLE = (
    "CREATE TABLE t (id INT PRIMARY KEY, v INT, note TEXT); INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b');"
)
DIGITS = f"({' UNION ALL '.join(f'SELECT {d} AS d' for d in range(10))})"
THOUSAND = f"(SELECT a.d * 100 + b.d * 10 + c.d AS n FROM {DIGITS} a, {DIGITS} b, {DIGITS} c) numbers"


def catalog(server, options=""):
    return f"CREATE CATALOG shop WITH ('type' = 'mysql-cdc', {server.options()}{options});"


def copy(server, options="", query="SELECT * FROM shop.t"):
    return f"{catalog(server, options)} CREATE TABLE t {sqlite_target('t')} AS {query};"


def assert_copied(widen, server, table="t"):
    same_rows(widen.rows(f"SELECT * FROM {table}"), server(f"SELECT * FROM {table}"))


def on_versions(cases):
    """Parameters for each case, whose last item is the versions that it is for, on each that is tested."""
    return [
        pytest.param(version, *case[:-1], id=f"{name}-{version}")
        for name, case in cases.items()
        for version in MYSQL_VERSIONS
        if version in case[-1].split()
    ]


@contextlib.contextmanager
def setting(server, name, value):
    old = server(f"SELECT @@global.{name}")[0][0]
    server(f"SET GLOBAL {name} = {value}")
    try:
        yield
    finally:
        server(f"SET GLOBAL {name} = {old if old.isdigit() else repr(old)}")


@contextlib.contextmanager
def without_gtids(server):
    modes = ["ON", "ON_PERMISSIVE", "OFF_PERMISSIVE", "OFF"]
    server(";".join(f"SET GLOBAL gtid_mode = {mode}" for mode in modes))
    try:
        yield
    finally:
        server(";".join(f"SET GLOBAL gtid_mode = {mode}" for mode in reversed(modes)))


@contextlib.contextmanager
def writers(server, statement):
    """Three sessions that run `statement(rng)` again and again."""
    done = threading.Event()

    def write(seed):
        rng = random.Random(seed)
        with server.connect() as connection, connection.cursor() as cursor:
            while not done.wait(0.003):
                cursor.execute(statement(rng))

    threads = [threading.Thread(target=write, args=(seed,)) for seed in range(3)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


@pytest.mark.parametrize(("version", "gtids"), on_versions({"gtids": (True, ALL), "offsets": (False, MYSQL)}))
def test_snapshot_under_writes_and_kills(mysql_of, widen, version, gtids):
    mysql = mysql_of(version)
    tables = {"t": "INT", "u": "VARCHAR(9)"}

    def change(rng):
        table, key = rng.choice(list(tables)), rng.randrange(1100)
        if rng.random() < 0.2:
            return f"DELETE FROM {table} WHERE id = '{key}'"
        return (
            f"INSERT INTO {table} VALUES ('{key}', {rng.randrange(9999)}) ON DUPLICATE KEY UPDATE v = v + 1"
        )

    with contextlib.nullcontext() if gtids else without_gtids(mysql):
        sql = catalog(mysql, ", 'scan.incremental.snapshot.chunk.size' = '10'")
        for table, key in tables.items():
            mysql(
                f"CREATE TABLE {table} (id {key} PRIMARY KEY, v INT);"
                f"INSERT INTO {table} SELECT n, 0 FROM {THOUSAND}"
            )
            sql += f"""CREATE TABLE {table} {sqlite_target(table)} AS SELECT * FROM shop.{table};"""
        with writers(mysql, change):
            for delay in (0.2, 0.3, 0.25, 0.4):
                running = widen.start(sql)
                time.sleep(delay)
                running.kill()
                mysql("FLUSH BINARY LOGS")
            widen.catch_up()
        widen.catch_up()
    for table in tables:
        assert_copied(widen, mysql, table)


def test_cascades_during_a_snapshot(mariadb, widen):
    mariadb(
        "CREATE TABLE a (id INT PRIMARY KEY);"
        "CREATE TABLE b (id INT PRIMARY KEY, a INT, FOREIGN KEY (a) REFERENCES a (id) ON DELETE CASCADE);"
        "CREATE TABLE c (id CHAR(3) PRIMARY KEY, b INT, FOREIGN KEY (b) REFERENCES b (id)"
        " ON DELETE SET NULL);"
        f"INSERT INTO a SELECT n FROM {THOUSAND}; INSERT INTO b SELECT n, n * 7 % 1000 FROM {THOUSAND};"
        f"INSERT INTO c SELECT n, n * 13 % 1000 FROM {THOUSAND}"
    )
    sql = catalog(mariadb, ", 'scan.incremental.snapshot.chunk.size' = '5'")
    for table in "cb":
        sql += f"CREATE TABLE {table} {sqlite_target(table)} AS SELECT * FROM shop.{table};"
    with writers(mariadb, lambda rng: f"DELETE FROM a WHERE id = {rng.randrange(1000)}"):
        widen.catch_up(sql)
    widen.catch_up()
    for table in "bc":
        assert_copied(widen, mariadb, table)
    assert len(mariadb("SELECT * FROM b")) < 990


def test_no_value_goes_back_during_a_snapshot(mariadb, widen):
    mariadb(f"CREATE TABLE t (id VARCHAR(9) PRIMARY KEY, v INT); INSERT INTO t SELECT n, 0 FROM {THOUSAND}")
    sql = catalog(mariadb, ", 'scan.incremental.snapshot.chunk.size' = '20'")
    sql += "CREATE TABLE log WITH ('connector' = 'print') AS SELECT * FROM shop.t;"
    with writers(mariadb, lambda _: "UPDATE t SET v = v + 1 WHERE id LIKE '%7'"):
        eventually(lambda: mariadb("SELECT v > 2 FROM t WHERE id = '7'") == [["1"]])
        printed = widen.catch_up(sql).stdout
    values = {}
    for key, value in re.findall(r"\+[IU]\[(\d+), (\d+)\]", printed):
        values.setdefault(key, []).append(int(value))
    assert len(values) == 1000
    assert all(seen == sorted(seen) for seen in values.values())
    assert len(values["107"]) > 1


@pytest.mark.parametrize("gtids", [True, False])
def test_a_logged_change_that_is_not_yet_visible(mysql_of, widen, gtids):
    mysql = mysql_of("8.4")
    with contextlib.nullcontext() if gtids else without_gtids(mysql):
        mysql(TABLE)
        size = mysql("SHOW BINARY LOG STATUS")
        with setting(mysql, "binlog_group_commit_sync_delay", 1_000_000):
            writer = threading.Thread(target=mysql, args=("UPDATE t SET v = 9",))
            writer.start()
            eventually(lambda: mysql("SHOW BINARY LOG STATUS") != size)
            assert mysql("SELECT MAX(v) FROM t") == [["2"]]
            assert mysql("SHOW STATUS LIKE 'Ongoing_anonymous_transaction_count'")[0][1] == str(
                int(not gtids)
            )
            widen.catch_up(copy(mysql))
            writer.join()
    same_rows(widen.rows("SELECT v FROM t"), [(9,), (9,)])


def test_restarts_take_no_second_snapshot(mysql, widen):
    mysql(TABLE)
    running = widen.start(copy(mysql))
    eventually(lambda: assert_copied(widen, mysql))
    # Only another snapshot could find this row.
    mysql("SET sql_log_bin = 0; INSERT INTO t VALUES (9, 9, 'unlogged')")
    mysql.restart()
    mysql("UPDATE t SET v = 5 WHERE id = 1")
    eventually(lambda: same_rows(widen.rows("SELECT id, v FROM t"), [(1, 5), (2, 2)]))
    running.kill()
    mysql("DELETE FROM t WHERE id = 2")
    widen.catch_up()
    same_rows(widen.rows("SELECT id, v FROM t"), [(1, 5)])


def purge(server):
    server("FLUSH BINARY LOGS")
    newest = server("SHOW BINARY LOGS")[-1][0]
    eventually(lambda: len(server(f"PURGE BINARY LOGS TO '{newest}'; SHOW BINARY LOGS")) == 1)


def test_purged_logs(mysql, widen):
    mysql(TABLE + "CREATE TABLE busy (id INT PRIMARY KEY)")
    widen.catch_up(copy(mysql))
    mysql("INSERT INTO busy VALUES (1); FLUSH BINARY LOGS")
    widen.catch_up()
    purge(mysql)
    mysql("UPDATE t SET v = 5")
    widen.catch_up()
    assert_copied(widen, mysql)
    mysql("UPDATE t SET v = 6")
    purge(mysql)
    assert "purged before they were read" in widen.catch_up(exits=1).stderr


XA = "XA START '{0}'; {1}; XA END '{0}'; XA PREPARE '{0}';"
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
        widen.catch_up()
        assert_copied(widen, mysql)


STOPS = {
    "reorder": ("ALTER TABLE t MODIFY v INT FIRST; ALTER TABLE t MODIFY v INT AFTER id", "the columns of"),
    "retype": ("ALTER TABLE t MODIFY v TINYINT; ALTER TABLE t MODIFY v INT", "the columns of"),
    "recode": (
        "ALTER TABLE t MODIFY note TEXT CHARACTER SET latin1; ALTER TABLE t MODIFY note TEXT",
        "the columns of",
    ),
    "add and drop": ("/*!50000 ALTER TABLE t ADD w INT */; ALTER TABLE t DROP w", "the columns of"),
    "unlogged": (
        "SET sql_log_bin = 0; ALTER TABLE t MODIFY note TEXT CHARACTER SET latin1",
        "has been altered",
    ),
    "swap": ("CREATE TABLE n LIKE t; RENAME TABLE t TO o, n TO t", "is renamed"),
    "drop": ("CREATE TABLE n LIKE t; DROP TABLE t; CREATE TABLE t LIKE n", "is dropped"),
    "new key": ("ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (id)", "the key of"),
    "statement": ("SET binlog_format = STATEMENT; UPDATE t SET v = 9", "binlog_format = ROW"),
    "minimal": (
        "SET binlog_row_image = MINIMAL; BEGIN; DELETE FROM t WHERE id = 2; UPDATE t SET v = 9; COMMIT",
        "lacks the value of note",
    ),
}


@pytest.mark.parametrize(("change", "words"), STOPS.values(), ids=STOPS)
def test_stops(mysql, widen, change, words):
    mysql(TABLE)
    widen.catch_up(copy(mysql))
    mysql(f"UPDATE t SET v = 3; {change}")
    assert words in widen.catch_up(exits=1).stderr
    before = [(1, 1), (2, 2)] if words == "has been altered" else [(1, 3), (2, 3)]
    same_rows(widen.rows("SELECT id, v FROM t"), before)
    assert words in widen.catch_up(exits=1).stderr


def test_dropping_a_partition_stops_the_run(mysql, widen):
    mysql(TABLE)
    widen.catch_up(copy(mysql))
    mysql(
        "ALTER TABLE t PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (2),"
        "PARTITION b VALUES LESS THAN (5));"
        "ALTER TABLE t ADD PARTITION (PARTITION c VALUES LESS THAN (9)); UPDATE t SET id = 7 WHERE id = 2"
    )
    widen.catch_up()
    assert_copied(widen, mysql)
    mysql("ALTER TABLE t DROP PARTITION a")
    assert "the binlog has no rows for" in widen.catch_up(exits=1).stderr


def test_ddl_in_another_character_set(mariadb, widen):
    mariadb("CREATE TABLE `订单` (id INT PRIMARY KEY); INSERT INTO `订单` VALUES (1)")
    widen.catch_up(copy(mariadb, query="SELECT * FROM shop.`订单`"))
    with mariadb.connect() as connection:
        connection.set_character_set("gbk")
        connection.query("TRUNCATE `订单`; INSERT INTO `订单` VALUES (2)")
        connection.next_result()
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM t"), [(2,)])


def test_xa_prepared_before_the_first_run_stops_it(mysql, widen):
    mysql(TABLE + XA.format("early", "UPDATE t SET v = 3"))
    widen.catch_up(copy(mysql))
    mysql("XA COMMIT 'early'")
    assert "prepared before the first run" in widen.catch_up(exits=1).stderr


def test_a_reset_binlog_is_noticed(mariadb, widen):
    mariadb(TABLE + "RESET MASTER; UPDATE t SET v = 3")
    widen.catch_up(copy(mariadb))
    mariadb("DO SLEEP(1); RESET MASTER; UPDATE t SET v = 4 WHERE id = 1; UPDATE t SET v = 5 WHERE id = 2")
    assert "the binlog was reset" in widen.catch_up(exits=1).stderr


def test_partial_images_are_enough_for_columns_that_are_not_read(mysql_of, widen):
    mysql = mysql_of("8.4")
    partial = "SET binlog_row_value_options = PARTIAL_JSON, binlog_row_image = NOBLOB;"
    mysql(f"""{TABLE} ALTER TABLE t ADD j JSON FIRST; UPDATE t SET j = JSON_OBJECT('a', 1, 'b', {LONG})""")
    widen.catch_up(copy(mysql, query="SELECT id, v FROM shop.t"))
    other = widen.folder / "other.sql"
    other.write_text(
        catalog(mysql) + "CREATE TABLE j WITH ('connector' = 'print') AS SELECT id, j FROM shop.t;"
    )
    json_too = widen.spawn("run", other)
    eventually(lambda: "+I" in json_too.stdout)
    mysql(partial + "UPDATE t SET v = 7, j = JSON_SET(j, '$.a', 2)")
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM t"), [(1, 7), (2, 7)])
    assert "lacks the value of j" in json_too.wait(exits=1).stderr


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


def test_as_of_join_uses_commit_times(mysql, widen):
    mysql(
        "SET time_zone = '+00:00';"
        + TABLE
        + "CREATE TABLE f (id INT PRIMARY KEY, at TIMESTAMP(6) NULL, t INT DEFAULT 1)"
    )
    mysql("INSERT INTO f (id, at) VALUES (1, '1999-01-01')")
    query = "SELECT f.id, t.v FROM shop.f f JOIN shop.t FOR SYSTEM_TIME AS OF f.`at` t ON t.id = f.t"
    widen.catch_up(copy(mysql, query=query))
    mysql(
        "INSERT INTO f (id, at) VALUES (2, NOW(6) - INTERVAL 1 SECOND); UPDATE t SET v = 8;"
        "INSERT INTO f (id, at) VALUES (3, NOW(6))"
    )
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM t"), [(1, 1), (2, 1), (3, 8)])


def test_startup_modes(mariadb, widen):
    mariadb(TABLE)
    widen.catch_up(copy(mariadb, ", 'scan.startup.mode' = 'latest-offset'"))
    mariadb("UPDATE t SET v = 5 WHERE id = 2")
    widen.catch_up()
    same_rows(widen.rows("SELECT id, v FROM t"), [(2, 5)])
    once = catalog(mariadb, ", 'scan.startup.mode' = 'snapshot'")
    widen.run(f"{once} CREATE TABLE once {sqlite_target('once')} AS SELECT id, v FROM shop.t;")
    same_rows(widen.rows("SELECT * FROM once"), [(1, 1), (2, 5)])


def declared(server, columns, name, options=""):
    return (
        f"CREATE TABLE s ({columns}) WITH ('connector' = 'mysql-cdc', {server.options()},"
        f"'table-name' = '{name}'"
        f"{options}); CREATE TABLE t {sqlite_target('t')} AS SELECT * FROM s;"
    )


def test_a_unique_key_will_do(mariadb, widen):
    mariadb(
        "CREATE TABLE t (id INT PRIMARY KEY, code CHAR(3) NOT NULL UNIQUE);"
        "INSERT INTO t VALUES (1, 'a'), (2, 'b')"
    )
    widen.catch_up(declared(mariadb, "id INT, code STRING, PRIMARY KEY (code) NOT ENFORCED", "t|x"))
    mariadb("UPDATE t SET code = 'c' WHERE id = 1; UPDATE t SET id = 3 WHERE id = 2")
    widen.catch_up()
    assert_copied(widen, mariadb)


def test_a_second_table_that_matches_the_pattern_stops_the_run(mariadb, widen):
    mariadb(TABLE)
    running = widen.start(declared(mariadb, "id INT, v INT, note STRING", "t[0-9]*"))
    eventually(lambda: assert_copied(widen, mariadb))
    mariadb("CREATE TABLE t2 LIKE t; INSERT INTO t2 VALUES (1, 1, '')")
    assert "now matches a second table" in running.wait(exits=1).stderr
    assert "matches several tables" in widen.check(exits=2).stderr


@pytest.mark.parametrize(
    ("columns", "name", "options", "words"),
    [
        ("id INT", "tt", "", "Did you mean 't'?"),
        ("id INT, nota STRING", "t", "", "Did you mean 'note'?"),
        ("id INT, v INT, PRIMARY KEY (v) NOT ENFORCED", "t", "", "could be the same for several rows"),
        ("id INT", "keyless", "", "no primary key"),
        ("id INT", "shown", "", "VIEW"),
        ("id INT", "t", ", 'scan.startup.mode' = 'earliest-offset'", "cannot start in the past"),
        ("id INT", "t", ", 'server-time-zone' = 'CST'", "does not name one time zone"),
        ("id INT", "t", ", 'debezium.skipped.operations' = 'd'", "unknown option"),
    ],
)
def test_refusals(mariadb, widen, columns, name, options, words):
    mariadb(TABLE + "CREATE TABLE keyless (id INT UNIQUE); CREATE VIEW shown AS SELECT id FROM t")
    assert words in widen.check(declared(mariadb, columns, name, options), exits=2).stderr


def test_check_names_the_statements_that_mend_the_server(mysql, widen):
    mysql(
        f"{TABLE} CREATE USER IF NOT EXISTS reader IDENTIFIED BY '{PASSWORD}';"
        "GRANT SELECT (id) ON t TO reader"
    )
    sql = copy(mysql).replace("'widen'", "'reader'")
    mysql("SET GLOBAL binlog_format = MIXED, GLOBAL binlog_row_image = MINIMAL")
    try:
        for _ in range(2):
            for statement in re.findall(r"Run ((?:GRANT|SET) .*?);", widen.check(sql, exits=1).stderr):
                mysql(statement)
        widen.check()
        mysql("REVOKE REPLICATION SLAVE ON *.* FROM reader")
        assert "GRANT REPLICATION SLAVE ON *.* TO 'reader'@'%'" in widen.check(exits=1).stderr
    finally:
        mysql("SET GLOBAL binlog_format = ROW, GLOBAL binlog_row_image = FULL; DROP USER reader")


def test_a_wrong_password_fails_at_once(mariadb, widen):
    mariadb(TABLE)
    stderr = widen.run(copy(mariadb).replace(PASSWORD, "wr0ng-pw"), exits=1).stderr
    assert "Access denied" in stderr
    assert "wr0ng-pw" not in stderr


def test_tls_is_verified_and_never_falls_back(mariadb, widen, tmp_path):
    mariadb(TABLE)
    assert "SSL" in widen.check(copy(mariadb, ", 'ssl' = 'true'"), exits=1).stderr
    certificate, key = self_signed(tmp_path)
    server = MySql(tmp_path, "mariadb", f"--ssl-cert={certificate}", f"--ssl-key={key}")
    try:
        server.use_new_database("shop")
        server(TABLE + "ALTER USER widen REQUIRE SSL")
        assert (
            "certificate" in widen.check(copy(server, ", 'jdbc.properties.useSSL' = 'true'"), exits=1).stderr
        )
        widen.start(copy(server, f", 'ssl-ca' = '{certificate}'"))
        eventually(lambda: assert_copied(widen, server))
        server.restart()
        server("UPDATE t SET v = 5")
        eventually(lambda: assert_copied(widen, server))
    finally:
        server.stop()


def test_failover_by_gtid(mariadb, widen, tmp_path):
    mariadb(TABLE)
    widen.catch_up(copy(mariadb))
    replica = MySql(tmp_path, "mariadb", "--server-id=2", "--log-slave-updates", "--gtid-domain-id=9")
    try:
        replica.use_new_database(mariadb.database)
        replica(TABLE)
        replica(
            f"RESET MASTER; SET GLOBAL gtid_slave_pos = '{mariadb('SELECT @@gtid_binlog_pos')[0][0]}';"
            f"CHANGE MASTER TO master_host = '127.0.0.1', master_port = {mariadb.port},"
            "master_user = 'widen',"
            f"master_password = '{PASSWORD}', master_use_gtid = slave_pos; START SLAVE"
        )
        mariadb("UPDATE t SET v = v + 1")
        widen.catch_up()
        mariadb("DELETE FROM t WHERE id = 1")
        eventually(lambda: len(replica("SELECT * FROM t")) == 1)
        replica("STOP SLAVE; INSERT INTO t VALUES (3, 3, 'c')")
        widen.catch_up(copy(replica))
        assert_copied(widen, replica)
    finally:
        replica.stop()


@pytest.mark.parametrize("gtids", [True, False])
def test_another_server_is_refused(mysql_of, widen, gtids):
    first = mysql_of("8.4")
    with contextlib.nullcontext() if gtids else without_gtids(first):
        first(TABLE)
        widen.catch_up(copy(first))
    other = mysql_of("mariadb")
    other.use_new_database(first.database)
    other(TABLE)
    assert "another server" in widen.catch_up(copy(other), exits=1).stderr
