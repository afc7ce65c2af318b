"""What is particular to the MySQL target."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest
from pymysql.constants import ER

from harness import LOOPBACK, eventually, require, same_rows
from harness.changes import FOLLOWED, Changes
from harness.mysql import PASSWORD, MySql, server_binary
from harness.proxy import Proxy
from harness.tls import self_signed


def copy(src, server, query="SELECT * FROM src"):
    return f"{src.sql}CREATE TABLE t WITH ({server.jdbc_options('t')}) AS {query};"


VALUES = [
    ("BOOLEAN", "true", "1"),
    ("BIGINT", "-9223372036854775808", "-9223372036854775808"),
    ("FLOAT", "0.1", "0.1"),
    ("DOUBLE", "0.30000000000000004", "0.30000000000000004"),
    ("DECIMAL(38, 10)", "-1234567890123456789012345678.0123456789", None),
    ("STRING", "😀 \0 \\ ' \n", None),
    ("BYTES", "\0'", b"\0'"),
    ("DATE", "9999-12-31", None),
    ("TIME(3)", "23:59:59.999", None),
    ("TIMESTAMP(6)", "1000-01-01 00:00:00.000001", None),
    ("TIMESTAMP_LTZ(3)", "1970-01-01 00:00:00.000", None),
]


def test_values_lose_nothing(widen, mysql):
    src = Changes(widen, ["id INT", *(f"c{i} STRING" for i in range(len(VALUES)))])
    src.put((1, *(text for _, text, _ in VALUES)))
    casts = ", ".join(f"CAST(c{i} AS {sql_type}) AS c{i}" for i, (sql_type, _, _) in enumerate(VALUES))
    widen.run(copy(src, mysql, f"SELECT id, {casts} FROM src"))
    assert mysql("SELECT * FROM t") == [["1", *(stored or text for _, text, stored in VALUES)]]


@pytest.mark.parametrize(
    ("declared", "narrow", "wide", "value"),
    [
        ("DECIMAL(9, 3)", "DECIMAL(9, 2)", "DECIMAL(9, 3)", "1.005"),
        ("TIMESTAMP(3)", "DATETIME", "DATETIME(3)", "2024-01-01 00:00:00.500"),
        ("STRING", "VARCHAR(2)", "VARCHAR(3)", "abc"),
        ("INT", "TINYINT", "INT", 300),
        ("INT", "INT NOT NULL", "INT", None),
    ],
)
def test_a_value_that_does_not_fit_waits_for_a_wider_column(widen, mariadb, declared, narrow, wide, value):
    mariadb(f"CREATE TABLE t (id INT PRIMARY KEY, v {narrow})")
    src = Changes(widen, ["id INT", f"v {declared}"])
    src.put((1, value))
    assert "column 'v'" in widen.catch_up(copy(src, mariadb), exits=1).stderr.replace("`v`", "'v'")
    mariadb(f"ALTER TABLE t MODIFY v {wide}")
    widen.catch_up()
    same_rows(mariadb("SELECT * FROM t"), [(1, value)])


def test_instants_keep_their_moment_and_wall_clocks_their_reading(widen, mariadb):
    mariadb("CREATE TABLE t (id INT PRIMARY KEY, instant TIMESTAMP NULL, wall TIMESTAMP NULL)")
    src = Changes(widen, ["id INT", "instant TIMESTAMP_LTZ(0)", "wall TIMESTAMP(0)"])
    src.put((1, "2024-01-01 00:00:00Z", "2024-01-01 00:00:00"))
    mariadb("SET GLOBAL time_zone = '+08:00'")
    try:
        widen.run("SET 'table.local-time-zone' = 'Europe/Berlin';" + copy(src, mariadb))
        assert mariadb("SELECT * FROM t") == [["1", "2024-01-01 08:00:00", "2024-01-01 00:00:00"]]
    finally:
        mariadb("SET GLOBAL time_zone = DEFAULT")


def test_keys_that_only_the_tables_collation_equates_do_not_overwrite(widen, mysql):
    mysql("CREATE TABLE t (id VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, n INT)")
    src = Changes(widen, ["id STRING", "n INT"])
    src.put(("a", 1), ("b", 1))
    widen.catch_up(copy(src, mysql))
    src.delete(("b",))
    src.put(("a", 2), ("B", 2))
    widen.catch_up()
    src.put(("A", 3))
    assert "binary collation" in widen.catch_up(exits=1).stderr
    same_rows(mysql("SELECT * FROM t"), [("a", 2), ("B", 2)])


@pytest.mark.parametrize("seconds_late", [0, 1])
def test_a_lost_reply_to_a_commit_doubles_nothing(widen, mariadb, seconds_late):
    mariadb("CREATE TABLE t (n INT)")
    widen.append("log.jsonl", [{"n": 1}])
    with Proxy(mariadb.port) as proxy:
        options = mariadb.jdbc_options("t").replace(f":{mariadb.port}", f":{proxy.port}")
        running = widen.start(f"""
            CREATE TABLE log (n INT)
            WITH ('connector' = 'filesystem', 'path' = 'log.jsonl', 'format' = 'json' {FOLLOWED});
            CREATE TABLE t WITH ({options}) AS SELECT * FROM log;""")
        eventually(lambda: same_rows(mariadb("SELECT * FROM t"), [[1]]))
        proxy.lose_reply_to, proxy.seconds_late = b"COMMIT", seconds_late
        widen.append("log.jsonl", [{"n": 1}])
        running.wait_for_log(f"MySQL at {LOOPBACK}")
        widen.append("log.jsonl", [{"n": 2}])
        eventually(lambda: same_rows(mariadb("SELECT * FROM t"), [[1], [1], [2]]))


def test_an_outage_is_waited_for(widen, mariadb):
    src = Changes(widen, ["id INT"], options=FOLLOWED)
    src.put((1,))
    running = widen.start(copy(src, mariadb))
    eventually(lambda: same_rows(mariadb("SELECT * FROM t"), [[1]]))
    mariadb.stop()
    src.put((2,))
    running.wait_for_log(f"MySQL at {LOOPBACK}")
    mariadb.start()
    eventually(lambda: same_rows(mariadb("SELECT * FROM t"), [[1], [2]]))


def test_a_wrong_password_fails_at_once_and_is_not_shown(widen, mariadb):
    log = widen.run(copy(Changes(widen, ["id INT"]), mariadb).replace(PASSWORD, "not-this"), exits=1).stderr
    assert "Access denied" in log and "not-this" not in log


def test_tls_that_was_asked_for_is_never_dropped(widen, mariadb):
    sql = copy(Changes(widen, ["id INT"]), mariadb)
    assert (
        "SSL" in widen.run(sql.replace(mariadb.database, mariadb.database + "?useSSL=true"), exits=1).stderr
    )


def test_tls_verifies_the_server(widen, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    certificate, key = self_signed(folder)
    require(server_binary("mariadb"), "MariaDB")
    server = MySql(folder, "mariadb", f"--ssl-cert={certificate}", f"--ssl-key={key}")
    try:
        server.use_new_database("secure")
        src = Changes(widen, ["id INT"])
        src.put((1,))
        sql = copy(src, server).replace("/secure", "/secure?sslMode=REQUIRED")
        assert "certificate" in widen.run(sql, exits=1).stderr
        widen.run(sql.replace("REQUIRED", f"REQUIRED&serverSslCert={certificate}"))
        assert server("SELECT * FROM t") == [["1"]]
    finally:
        server.stop()


SHARED_TABLE = """CREATE TABLE t (
    id BIGINT AUTO_INCREMENT PRIMARY KEY, code INT NOT NULL UNIQUE, live INT, offline INT)"""
CODES = 4000


def upsert_naively(server, column, stop, pause=0.0):
    """Upserts random codes through the unique index until `stop` is set. Yields after each deadlock."""
    with server.connect() as connection, connection.cursor() as cursor:
        while not stop.wait(pause):
            rows = ",".join(f"({code}, {code})" for code in random.sample(range(CODES), 200))
            try:
                cursor.execute(
                    f"INSERT INTO t (code, {column}) VALUES {rows} ON DUPLICATE KEY UPDATE {column} = code"
                )
            except pymysql.OperationalError as error:
                assert error.args[0] == ER.LOCK_DEADLOCK, error
                yield


def test_beside_a_bulk_writer_naive_upserts_deadlock_and_widen_finishes(widen, mysql):
    mysql(SHARED_TABLE)
    src = Changes(widen, ["code INT", "live INT"], key="code")
    sql = f"""{src.sql}
        CREATE TABLE t (code INT PRIMARY KEY NOT ENFORCED, live INT, offline INT)
        WITH ({mysql.jdbc_options("t")});
        INSERT INTO t (code, live) SELECT * FROM src;"""
    stop = threading.Event()
    deadline = threading.Timer(100, stop.set)
    with ThreadPoolExecutor() as threads:
        try:
            deadline.start()
            bulk_writer = threads.submit(list, upsert_naively(mysql, "offline", stop, pause=0.002))
            assert next(upsert_naively(mysql, "live", stop), "no deadlock") is None
            for turn in range(3):
                src.put(*[(code, turn) for code in random.sample(range(CODES), CODES)])
                widen.catch_up(sql)
            assert not bulk_writer.done()
        finally:
            stop.set()
            deadline.cancel()
    bulk_writer.result()
    same_rows(mysql("SELECT code, live FROM t"), [(code, 2) for code in range(CODES)])
    assert mysql("SELECT MIN(offline = code) FROM t") == [["1"]]
