"""The MySQL source loses and doubles nothing, or stops with a clear message."""

import contextlib
import re
import threading
import time

import pytest

from harness import eventually, same_rows, sqlite_target
from harness.mysql import PASSWORD, MySql
from harness.tls import self_signed
from mysql_copies import (
    ALL,
    MYSQL,
    READ_AGAIN,
    TABLE,
    THOUSAND,
    assert_copied,
    catalog,
    copy,
    declared,
    on_versions,
    purge,
    setting,
    without_gtids,
    writers,
)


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
    mysql("ALTER TABLE t ADD w INT DEFAULT 7 FIRST; DELETE FROM t WHERE id = 1")
    purge(mysql)
    stderr = widen.catch_up(exits=1).stderr
    assert "purged before they were read" in stderr
    assert "widen verify --repair" in stderr
    widen.command("verify", widen.file, "--state", widen.state, "--repair")
    mysql("INSERT INTO t VALUES (3, 3, 3, 'c')")
    widen.catch_up()
    assert_copied(widen, mysql)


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


def test_a_unique_key_will_do(mariadb, widen):
    mariadb(
        "CREATE TABLE t (id INT PRIMARY KEY, code CHAR(3) NOT NULL UNIQUE);"
        "INSERT INTO t VALUES (1, 'a'), (2, 'b')"
    )
    widen.catch_up(declared(mariadb, "id INT, code STRING, PRIMARY KEY (code) NOT ENFORCED", "t|x"))
    mariadb("UPDATE t SET code = 'c' WHERE id = 1; UPDATE t SET id = 3 WHERE id = 2")
    widen.catch_up()
    assert_copied(widen, mariadb)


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
    mysql("SET GLOBAL binlog_format = MIXED")
    try:
        statements = re.findall(r"Run ((?:GRANT|SET) .*?);", widen.check(sql, exits=1).stderr)
        assert len(statements) == 3
        mysql(";".join(statements))
        widen.check()
        mysql("REVOKE REPLICATION SLAVE ON *.* FROM reader")
        assert "GRANT REPLICATION SLAVE ON *.* TO 'reader'@'%'" in widen.check(exits=1).stderr
    finally:
        mysql("SET GLOBAL binlog_format = ROW; DROP USER reader")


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


def start_replica(replica, primary):
    """Both have the same tables by now."""
    if primary.version == "mariadb":
        replica(
            f"RESET MASTER; SET GLOBAL gtid_slave_pos = '{primary('SELECT @@gtid_binlog_pos')[0][0]}';"
            f"CHANGE MASTER TO master_host = '127.0.0.1', master_port = {primary.port},"
            "master_user = 'widen',"
            f"master_password = '{PASSWORD}', master_use_gtid = slave_pos; START SLAVE"
        )
    else:
        replica(
            "RESET BINARY LOGS AND GTIDS;"
            f"SET GLOBAL gtid_purged = '{primary('SELECT @@gtid_executed')[0][0]}';"
            f"CHANGE REPLICATION SOURCE TO source_host = '127.0.0.1', source_port = {primary.port},"
            f"source_user = 'widen', source_password = '{PASSWORD}', source_auto_position = 1,"
            "get_source_public_key = 1; START REPLICA"
        )


@pytest.mark.parametrize("version", ["mariadb", "8.4"])
def test_failover_by_gtid(mysql_of, widen, tmp_path, version):
    primary = mysql_of(version)
    primary(TABLE)
    widen.catch_up(copy(primary))
    replica = MySql(tmp_path, version, "--server-id=2", "--log-slave-updates", "--loose-gtid-domain-id=9")
    try:
        replica.use_new_database(primary.database)
        replica(TABLE)
        start_replica(replica, primary)
        primary("UPDATE t SET v = v + 1")
        widen.catch_up()
        primary("ALTER TABLE t ADD w INT DEFAULT 7 AFTER id; DELETE FROM t WHERE id = 1")
        eventually(lambda: len(replica("SELECT * FROM t")) == 1)
        replica("STOP REPLICA; INSERT INTO t VALUES (3, 3, 3, 'c')")
        assert READ_AGAIN not in widen.catch_up(copy(replica)).stderr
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
