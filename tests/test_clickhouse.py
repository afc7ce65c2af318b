"""The ClickHouse target and catalog. Tables are read with a plain SELECT, as users do."""

import re
import shutil
import time

import pytest

from harness import LOOPBACK, eventually, same_rows
from harness.changes import FOLLOWED, Changes
from harness.proxy import Proxy
from harness.tls import self_signed

COLUMNS = ["id INT", "city STRING", "t TIMESTAMP(3)"]
JANUARY, FEBRUARY = "2024-01-15 12:00:00", "2024-02-15 12:00:00"
VERSIONED = "v UInt64, gone UInt8) ENGINE = ReplacingMergeTree(v, gone)"


def copy(src, server, options="", query="SELECT * FROM src", url=None):
    target = f"'connector' = 'clickhouse', {server.options()}, 'table-name' = 'wide'{options}"
    return f"{src.sql}CREATE TABLE wide WITH ({target.replace(server.url, url or server.url)}) AS {query};"


VALUES = [
    ("BOOLEAN", "true", "Bool"),
    ("TINYINT", "-128", "Int8"),
    ("BIGINT", "-9223372036854775808", "Int64"),
    ("FLOAT", "0.1", "Float32"),
    ("DOUBLE", "0.30000000000000004", "Float64"),
    ("DECIMAL(9, 2)", "-9999999.99", "Decimal(9, 2)"),
    ("DECIMAL(18, 0)", "999999999999999999", "Decimal(18, 0)"),
    ("DECIMAL(38, 10)", "-1234567890123456789012345678.0123456789", "Decimal(38, 10)"),
    ("STRING", "😀\0\n" + "long" * 5000, "String"),
    ("DATE", "9999-12-31", "Date32"),
    ("TIME(3)", "23:59:59.999", "String"),
    ("TIMESTAMP(6)", "1000-01-01 00:00:00.000001", "DateTime64(6, 'UTC')"),
    ("TIMESTAMP(3)", "1969-12-31 23:59:59.999", "DateTime64(3, 'UTC')"),
]


def test_values_lose_nothing(widen, clickhouse):
    src = Changes(widen, ["id INT", *(f"c{i} STRING" for i in range(len(VALUES)))])
    src.put((1, *(text for _, text, _ in VALUES)), (2,))
    casts = ", ".join(f"CAST(c{i} AS {sql_type}) AS c{i}" for i, (sql_type, _, _) in enumerate(VALUES))
    widen.run(copy(src, clickhouse, query=f"SELECT id, {casts} FROM src"))
    assert [row[1] for row in clickhouse("DESCRIBE wide")] == [
        "Int32",
        *(f"Nullable({v[2]})" for v in VALUES),
    ]
    assert clickhouse("SELECT * APPLY toString FROM wide ORDER BY id") == [
        ["1", *(text for _, text, _ in VALUES)],
        ["2", *[None] * len(VALUES)],
    ]


@pytest.mark.parametrize(("zone", "shown"), [("Asia/Shanghai", "08:00"), ("GMT+05:30", "05:30")])
def test_an_instant_is_shown_in_the_sessions_zone(widen, clickhouse, zone, shown):
    src = Changes(widen, ["id TIMESTAMP_LTZ(0)"])
    src.put(("2024-01-01 00:00:00Z",))
    widen.run(f"SET 'table.local-time-zone' = '{zone}';" + copy(src, clickhouse))
    assert clickhouse("SELECT id, toUnixTimestamp(id) FROM wide") == [[f"2024-01-01 {shown}:00", 1704067200]]


def test_unsigned_integers_stay_unsigned(widen, clickhouse, mariadb):
    mariadb("""CREATE TABLE u (
                 a TINYINT UNSIGNED PRIMARY KEY, b MEDIUMINT UNSIGNED, c INT UNSIGNED, d BIGINT UNSIGNED);
               INSERT INTO u VALUES (255, 16777215, 4294967295, 18446744073709551615)""")
    widen.catch_up(mariadb.catalog() + clickhouse.catalog() + "CREATE TABLE dw.u AS SELECT * FROM shop.u;")
    same_rows(clickhouse("SELECT * FROM u"), mariadb("SELECT * FROM u"))
    assert clickhouse("SELECT toTypeName(a), toTypeName(d) FROM u") == [["UInt8", "Nullable(UInt64)"]]


def test_a_row_that_moves_is_gone_from_its_old_place(widen, clickhouse):
    src = Changes(widen, COLUMNS)
    src.put(*[(i, "Bonn", JANUARY) for i in range(1, 6)])
    widen.catch_up(copy(src, clickhouse, ", 'order-by' = '(city, id)', 'partition-by' = 'toYYYYMM(t)'"))
    rows = [(1, "Ulm", JANUARY), (2, "Bonn", FEBRUARY), (3, "Bonn", "2024-01-16 00:00:00"), (4, None, None)]
    src.put(*rows)
    src.delete((5,))
    widen.catch_up()
    for _ in range(2):
        same_rows(clickhouse("SELECT * FROM wide"), rows)
        for setting in ("do_not_merge_across_partitions_select_final = 1", "compatibility = '25.8'"):
            in_january = (
                f"SELECT id FROM wide WHERE toYYYYMM(t) = 202401 AND city = 'Bonn' SETTINGS {setting}"
            )
            assert clickhouse(in_january) == [[3]]
        clickhouse("OPTIMIZE TABLE _widen_wide FINAL")
    # Merges keep the markers, since an older part could still hold the row.
    same_rows(clickhouse("SELECT id FROM _widen_wide WHERE _widen_deleted"), [[1], [2], [4], [5]])

    src.put((2, "Bonn", JANUARY))
    widen.catch_up()
    same_rows(clickhouse("SELECT * FROM wide WHERE id = 2"), [(2, "Bonn", JANUARY)])
    assert "widen rebuild" in widen.catch_up(copy(src, clickhouse, ", 'order-by' = 't'"), exits=1).stderr


def test_kills_leave_no_row_at_an_old_place(widen, clickhouse):
    src = Changes(widen, ["id INT", "turn INT"])
    for turn in range(12):
        src.put(*[(i, turn) for i in range(3000)])
        running = widen.start(copy(src, clickhouse, ", 'order-by' = 'turn', 'partition-by' = 'turn % 3'"))
        time.sleep(turn * 0.015)
        running.kill()
    widen.catch_up()
    assert clickhouse("SELECT turn, count() FROM wide GROUP BY turn") == [[11, 3000]]


def test_two_targets_may_not_share_a_table(widen, clickhouse):
    second = clickhouse.catalog() + "CREATE TABLE dw.wide AS SELECT * FROM src;"
    log = widen.check(copy(Changes(widen, COLUMNS), clickhouse) + second, exits=2).stderr
    assert "another target of this pipeline" in log


def test_one_insert_may_touch_many_partitions(widen, clickhouse):
    src = Changes(widen, COLUMNS)
    src.put(*[(i,) for i in range(120)])
    create = "CREATE TABLE dw.wide WITH ('partition-by' = 'id') AS SELECT * FROM src;"
    widen.run(src.sql + clickhouse.catalog() + create)
    assert clickhouse("SELECT uniqExact(_partition_id) FROM _widen_wide") == [[120]]
    assert clickhouse("SELECT count(), sum(id) FROM wide") == [[120, 7140]]


def test_null_is_a_key_like_any_other(widen, clickhouse):
    src = Changes(widen, COLUMNS)
    src.put((1, None), (2, ""), (3, "a"))
    widen.catch_up(copy(src, clickhouse, query="SELECT city, COUNT(*) AS n FROM src GROUP BY city"))
    src.put((3, None))
    widen.catch_up()
    same_rows(clickhouse("SELECT * FROM wide"), [(None, 2), ("", 1)])


def test_a_hidden_key_is_not_in_the_view(widen, clickhouse):
    widen.append("log.jsonl", [{"n": 1}, {"n": 1}])
    widen.run(f"""{clickhouse.catalog()}
        CREATE TABLE log (n INT) WITH ('connector' = 'filesystem', 'path' = 'log.jsonl', 'format' = 'json');
        CREATE TABLE dw.`a'b``c\\` AS SELECT n AS `x``.y` FROM log;""")
    assert clickhouse(r"SELECT * FROM `a'b\`c\\`") == [[1], [1]]


def test_throwaway_state_replaces_its_own_table(widen, clickhouse):
    src = Changes(widen, COLUMNS)
    src.put((1, "a"), (2, "b"))
    widen.run(copy(src, clickhouse))
    widen.run(copy(src, clickhouse, query="SELECT city, id FROM src WHERE id = 2"))
    assert clickhouse("SELECT * FROM wide") == [["b", 2]]


def test_the_first_release_left_these_marks(widen, clickhouse):
    """They are how its tables are known again, so a table with just these must keep opening."""
    src = Changes(widen, COLUMNS)
    widen.catch_up(copy(src, clickhouse, ", 'order-by' = 'city'"))
    comments = "SELECT name, comment FROM system.tables WHERE database = currentDatabase()"
    marks = dict(clickhouse(comments))
    assert marks["wide"] == "The current rows of _widen_wide"
    pattern = r"\[widen 1: state \w+, throwaway 0\] order-by \(city\), partition-by \(\)"
    assert re.fullmatch(pattern, marks["_widen_wide"])
    src.put((1, "a"))
    widen.catch_up()
    assert dict(clickhouse(comments)) == marks and clickhouse("SELECT id FROM wide") == [[1]]


def test_other_and_older_state_are_refused(widen, clickhouse):
    src = Changes(widen, COLUMNS)
    src.put((1, "a"))
    widen.catch_up(copy(src, clickhouse))
    shutil.copytree(widen.state, widen.folder / "backup")
    src.put((1, "b"))
    widen.catch_up()
    assert "newer than this state" in widen.run(None, "--state", widen.folder / "backup", exits=1).stderr
    clickhouse("RENAME TABLE wide TO renamed")
    assert "another state" in widen.run(exits=1).stderr
    assert clickhouse("SELECT * FROM renamed") == [[1, "b", None]]

    clickhouse("DROP TABLE renamed")
    widen.catch_up()  # as after a crash between creating the table and the view
    assert clickhouse("SELECT * FROM wide") == [[1, "b", None]]
    clickhouse("TRUNCATE TABLE _widen_wide")
    assert "lost rows" in widen.catch_up(exits=1).stderr
    clickhouse("DROP TABLE wide")
    widen.run(None, "--state", widen.folder / "new")
    assert clickhouse("SELECT * FROM wide") == [[1, "b", None]]


def test_a_catalog_inserts_into_a_table_that_widen_made(widen, clickhouse):
    src = Changes(widen, COLUMNS)
    src.put((1, "a", JANUARY), (2, "b", JANUARY))
    widen.run(copy(src, clickhouse))
    widen.run(src.sql + clickhouse.catalog() + "INSERT INTO dw.wide SELECT * FROM src WHERE id = 2;")
    same_rows(clickhouse("SELECT * FROM wide"), [(2, "b", JANUARY)])


def test_a_catalog_inserts_into_a_users_table(widen, clickhouse):
    clickhouse(f"""CREATE TABLE mine (
        id UInt64, city LowCardinality(Nullable(String)), t DateTime('Asia/Shanghai'),
        day Date MATERIALIZED t,
        {VERSIONED} PARTITION BY toYYYYMM(t) ORDER BY id COMMENT 'Ours'""")
    src = Changes(widen, COLUMNS)
    src.put((1, "a", JANUARY), (2, "b", JANUARY))
    widen.catch_up(src.sql + clickhouse.catalog() + "INSERT INTO dw.mine SELECT * FROM src;")
    src.put((1, None, FEBRUARY))
    src.delete((2,))
    widen.catch_up()
    rows = "SELECT id, city, t FROM mine FINAL SETTINGS do_not_merge_across_partitions_select_final = 1"
    assert clickhouse(rows) == [[1, None, FEBRUARY]]
    assert "COMMENT 'Ours" in clickhouse("SHOW CREATE TABLE mine")[0][0]
    assert "another state" in widen.run(exits=1).stderr


ALL = "id Int32, city String, t DateTime"


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (f"{ALL}) ENGINE = MergeTree ORDER BY id", "cannot replace and delete"),
        (f"{ALL}, v UInt64) ENGINE = ReplacingMergeTree(v) ORDER BY id", "cannot replace and delete"),
        (f"{ALL}, {VERSIONED} ORDER BY (city, id % 2)", "lacks the key column 'id'"),
        (f"{ALL}, x Date DEFAULT today(), {VERSIONED} PARTITION BY x ORDER BY id", "partitioned by 'x'"),
        (f"id Int32, city String, {VERSIONED} ORDER BY id", "no column 't'"),
        (f"id Int32, city String, t Date, {VERSIONED} ORDER BY id", "cannot hold TIMESTAMP(3)"),
    ],
)
def test_a_table_that_cannot_keep_the_promise_is_refused(widen, clickhouse, table, words):
    clickhouse(f"CREATE TABLE wide ({table}")
    assert words in widen.check(copy(Changes(widen, COLUMNS), clickhouse), exits=2).stderr


def test_a_users_table_with_rows_is_left_alone(widen, clickhouse):
    clickhouse(f"CREATE TABLE wide ({ALL}, {VERSIONED} ORDER BY id")
    clickhouse("INSERT INTO wide (id, v) VALUES (1, 99999)")
    assert "did not write" in widen.run(copy(Changes(widen, COLUMNS), clickhouse), exits=2).stderr
    assert clickhouse("SELECT id FROM wide") == [[1]]


@pytest.mark.parametrize(
    ("declared", "narrow", "wide", "value"),
    [
        ("INT", "UInt8", "Int32", 300),
        ("INT", "Int32", "Nullable(Int32)", None),
        ("DECIMAL(9, 3)", "Decimal(9, 2)", "Decimal(20, 4)", "1.005"),
        ("DATE", "Date", "Date32", "1969-12-31"),
        ("TIMESTAMP(3)", "DateTime('UTC')", "DateTime64(9, 'UTC')", "2024-01-01 00:00:00.5"),
        ("TIMESTAMP(0)", "DateTime('Europe/Berlin')", "DateTime('UTC')", "2024-03-31 02:30:00"),
    ],
)
def test_a_value_that_does_not_fit_waits_for_a_wider_column(widen, clickhouse, declared, narrow, wide, value):
    clickhouse(f"CREATE TABLE wide (id Int32, x {narrow}, {VERSIONED} ORDER BY id")
    src = Changes(widen, ["id INT", f"x {declared}"])
    src.put((1, value))
    assert "which cannot hold" in widen.catch_up(copy(src, clickhouse), exits=1).stderr
    clickhouse(f"ALTER TABLE wide MODIFY COLUMN x {wide}")
    widen.catch_up()
    same_rows(clickhouse("SELECT id, x FROM wide FINAL"), [(1, value)])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("'order-by' = 'ciyt'", "'order-by' is not valid"),
        ("'partition-by' = 'id) ORDER BY (id'", "not a list of expressions"),
        ("'join-at' = 'read'", "query"),
        ("'sink.ignore-delete' = 'true'", "deletes.ignore-when"),
    ],
)
def test_wrong_options_are_refused(widen, clickhouse, options, words):
    assert words in widen.check(copy(Changes(widen, COLUMNS), clickhouse, f", {options}"), exits=2).stderr
    assert clickhouse("SHOW TABLES") == []


def test_logins(widen, clickhouse):
    src = Changes(widen, COLUMNS)
    src.put((1,))
    log = widen.run(copy(src, clickhouse, ", 'username' = 'tester', 'password' = 'not-this'"), exits=1).stderr
    assert "refused the login" in log and "not-this" not in log
    log = widen.run(
        copy(src, clickhouse, url=f"http://tester:not-this@{LOOPBACK}:{clickhouse.port}"), exits=2
    ).stderr
    assert "'username' and 'password'" in log and "not-this" not in log
    url = f"jdbc:clickhouse://{LOOPBACK}:{clickhouse.port}"
    widen.run(copy(src, clickhouse, ", 'username' = 'tester', 'password' = 'tester'", url=url))
    assert clickhouse("SELECT id FROM wide") == [[1]]


def test_https_is_verified_and_inserts_may_be_compressed(widen, clickhouse):
    src = Changes(widen, COLUMNS)
    src.put(*[(i, "a city with a long name") for i in range(5000)])
    with Proxy(clickhouse.port, tls_folder=widen.folder) as proxy:
        url = f"https://{LOOPBACK}:{proxy.port}"
        assert "certificate" in widen.run(copy(src, clickhouse, url=url), exits=1).stderr
        assert not proxy.requests
        options = f", 'properties.sslrootcert' = '{proxy.certificate.name}', 'compression' = 'lz4'"
        widen.run(copy(src, clickhouse, options, url=url))
        assert len(proxy.requests) < 5000 * 10
    assert clickhouse("SELECT count(), any(city) FROM wide") == [[5000, "a city with a long name"]]


def test_lost_replies_too_many_parts_and_outages_lose_nothing(widen, clickhouse):
    src = Changes(widen, ["id INT", "city STRING"], options=FOLLOWED)

    def shows(*rows):
        eventually(lambda: same_rows(clickhouse("SELECT * FROM wide"), rows))

    with Proxy(clickhouse.port) as proxy:
        proxy.lose_reply_to = b"CREATE TABLE"
        running = widen.start(
            copy(src, clickhouse, ", 'order-by' = 'city'", url=f"http://{LOOPBACK}:{proxy.port}")
        )
        src.put((1, "a"))
        shows((1, "a"))
        proxy.lose_reply_to = b"INSERT"
        src.put((1, "b"))
        eventually(lambda: proxy.lose_reply_to is None)
        src.put((1, "a"), (2, "a"))
        shows((1, "a"), (2, "a"))

        clickhouse("ALTER TABLE _widen_wide MODIFY SETTING parts_to_throw_insert = 1")
        src.delete((2,))
        running.wait_for_log("Too many parts")
        clickhouse("ALTER TABLE _widen_wide RESET SETTING parts_to_throw_insert")
        shows((1, "a"))

        clickhouse.stop()
        src.put((3, "c"))
        clickhouse.start()
        shows((1, "a"), (3, "c"))
        running.stop()


def test_https_never_falls_back_or_trusts_another_certificate(widen, clickhouse, tmp_path_factory):
    src = Changes(widen, COLUMNS)
    login = ", 'username' = 'tester', 'password' = 'not-this'"
    other, _ = self_signed(tmp_path_factory.mktemp("other"))
    for tls_folder in (None, widen.folder):
        with Proxy(clickhouse.port, tls_folder) as proxy:
            options = f"{login}, 'properties.ssl' = 'true', 'properties.sslrootcert' = '{other}'"
            sql = copy(src, clickhouse, options, url=f"http://{LOOPBACK}:{proxy.port}")
            log = widen.check(sql, exits=1).stderr
            assert "https://" in log and "not-this" not in log
            assert b"Authorization" not in proxy.requests


def test_a_key_that_comes_back_to_an_old_value_is_not_taken_for_a_repeat(widen, clickhouse):
    dedup = "SETTINGS non_replicated_deduplication_window = 100"
    clickhouse(f"CREATE TABLE wide (id Int32, city String, {VERSIONED} ORDER BY id {dedup}")
    src = Changes(widen, ["id INT", "city STRING"])
    for city in "ABAA":
        src.delete((1,))
        src.put((1, city), (2, city))
        src.delete((2,))
        widen.catch_up(copy(src, clickhouse))
        assert clickhouse("SELECT id, city FROM wide FINAL") == [[1, city]]
    assert clickhouse("SELECT * FROM system.mutations WHERE database = currentDatabase()") == []
