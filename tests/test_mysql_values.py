"""Every column type and character set has the same, right value through the snapshot and the binlog."""

import contextlib

import pytest

from harness import same_rows, sqlite_target
from harness.checks import QueryError
from mysql_copies import READ_AGAIN, copy, setting

POINT = bytes.fromhex("000000000101000000000000000000f03f0000000000000040")

# A type, and pairs of a value in MySQL's SQL and what SQLite then holds.
EVERYWHERE = {
    "TINYINT": [("-128", -128), ("127", 127)],
    "TINYINT(1)": [("5", 5)],
    "TINYINT UNSIGNED": [("255", 255)],
    "SMALLINT": [("-32768", -32768), ("32767", 32767)],
    "SMALLINT UNSIGNED": [("65535", 65535)],
    "MEDIUMINT": [("-8388608", -8388608), ("8388607", 8388607)],
    "MEDIUMINT UNSIGNED": [("16777215", 16777215)],
    "INT": [("-2147483648", -2147483648), ("-5", -5)],
    "INT DEFAULT 7": [("NULL", None)],
    "INT(8) UNSIGNED ZEROFILL": [("4294967295", 4294967295), ("12", 12)],
    "BIGINT": [("-9223372036854775808", -(2**63)), ("9223372036854775807", 2**63 - 1)],
    "BIGINT UNSIGNED": [("18446744073709551615", "18446744073709551615")],
    "FLOAT": [("1.2345678", 1.2345678), ("3.402823466e38", 3.4028235e38), ("-0e0", 0.0)],
    "FLOAT(7, 2)": [("1.1", 1.1)],
    "DOUBLE": [("0.1e0 + 0.2e0", 0.30000000000000004), ("-1.7976931348623157e308", -1.7976931348623157e308)],
    "DECIMAL(10, 2)": [("-12345678.90", "-12345678.90"), ("0.05", "0.05"), ("0", "0")],
    "DECIMAL(9, 9)": [("-0.100000001", "-0.100000001")],
    "DECIMAL(38, 10)": [("-" + "9" * 28 + ".0123456789", "-" + "9" * 28 + ".0123456789")],
    "DECIMAL(65, 30)": [("-1" + "0" * 34 + ".5", "-1" + "0" * 34 + ".5"), ("0", "0." + "0" * 30)],
    "DECIMAL(50, 0) ZEROFILL": [("120", "120"), ("0", "0")],
    "BIT(1)": [("1", 1), ("0", 0)],
    "BIT(10)": [("b'1000000001'", b"\x02\x01")],
    "BIT(64)": [("1", b"\0\0\0\0\0\0\0\1")],
    "YEAR": [("2155", 2155), ("0", 0), ("1901", 1901)],
    "DATE": [("'1000-01-01'", "1000-01-01"), ("'9999-12-31'", "9999-12-31"), ("'2023-00-15'", None)],
    "DATE NOT NULL DEFAULT 0": [("'0000-00-00'", None), ("'2023-02-31'", None)],
    "TIME": [("'-838:59:59'", "-838:59:59"), ("'838:59:59'", "838:59:59")],
    "TIME(1)": [("'-00:00:00.1'", "-00:00:00.1"), ("'-01:00:01.9'", "-01:00:01.9")],
    "TIME(4)": [("'-00:00:01.0001'", "-00:00:01.0001")],
    "TIME(6)": [("'-100:02:03.000004'", "-100:02:03.000004"), ("'23:59:59.999999'", "23:59:59.999999")],
    "DATETIME": [("'9999-12-31 23:59:59'", "9999-12-31 23:59:59"), ("0", None)],
    "DATETIME(3)": [("'1969-12-31 23:59:59.123'", "1969-12-31 23:59:59.123")],
    "DATETIME(6)": [("'2024-03-10 02:30:00.000001'", "2024-03-10 02:30:00.000001")],
    # The writer's session is eight hours ahead.
    "TIMESTAMP NULL": [("'2038-01-19 11:14:07'", "2038-01-19 03:14:07"), ("0", None)],
    "TIMESTAMP(5) NULL": [("'1970-01-01 08:00:01.00001'", "1970-01-01 00:00:01.00001")],
    "CHAR(100)": [("'😀 x  '", "😀 x"), ("''", "")],
    "VARCHAR(300)": [("'a\\0b '", "a\0b "), ("REPEAT('é', 300)", "é" * 300)],
    "TINYTEXT": [("'t'", "t")],
    "LONGTEXT": [("REPEAT('ab', 40000)", "ab" * 40000)],
    "BINARY(4)": [("x'0100'", b"\1\0\0\0"), ("''", b"\0\0\0\0"), ("'a   '", b"a   ")],
    "VARBINARY(4)": [("x'ff00'", b"\xff\0")],
    "MEDIUMBLOB": [("x'80'", b"\x80"), ("''", b"")],
    "ENUM('a''b', 'c\\\\d', '😀', '?')": [("1", "a'b"), ("2", "c\\d"), ("3", "😀"), ("4", "?"), ("'no'", "")],
    "ENUM('é', 'z') CHARACTER SET latin1": [("1", "é")],
    f"ENUM({', '.join(repr(f'e{i}') for i in range(300))})": [("300", "e299")],
    "SET('a', 'b', 'c')": [("'c,a'", "a,c"), ("''", "")],
    "SET('a', '😀', 'c')": [("7", "a,😀,c")],
    f"SET({', '.join(repr(f's{i}') for i in range(64))})": [("'s0,s63'", "s0,s63")],
    "GEOMETRY": [("POINT(1, 2)", POINT)],
    "POINT": [("POINT(1, 2)", POINT)],
    "VARCHAR(9) CHARACTER SET latin1": [("x'80e981'", "€é\x81")],
    "VARCHAR(9) CHARACTER SET cp1251": [("'Жук'", "Жук")],
    "VARCHAR(9) CHARACTER SET swe7": [("'Åsa'", "Åsa")],
    "VARCHAR(9) CHARACTER SET gbk": [("'杭州 a丂'", "杭州 a丂")],
    "TEXT CHARACTER SET big5": [("'許功蓋'", "許功蓋")],
    "VARCHAR(9) CHARACTER SET sjis": [("'ｱ表a'", "ｱ表a")],
    "VARCHAR(9) CHARACTER SET ujis": [("'ｱ表丂'", "ｱ表丂")],
    "VARCHAR(9) CHARACTER SET euckr": [("'한글'", "한글")],
    "CHAR(9) CHARACTER SET ucs2": [("'a† '", "a†")],
    "VARCHAR(9) CHARACTER SET utf16": [("'a😀'", "a😀")],
    "CHAR(9) CHARACTER SET utf16le": [("'a😀'", "a😀")],
    "CHAR(9) CHARACTER SET utf32": [("'a😀'", "a😀")],
    "VARCHAR(9) CHARACTER SET utf8": [("'Köln'", "Köln")],
}

MARIADB = {
    "JSON": [("""'{"b":1,  "a":2}'""", '{"b":1,  "a":2}')],
    "UUID": [
        ("'01234567-89ab-1def-8123-456789abcd00'", "01234567-89ab-1def-8123-456789abcd00"),
        ("'01234567-89ab-7def-8123-456789abcdef'", "01234567-89ab-7def-8123-456789abcdef"),
    ],
    "VARCHAR(3)": [("x'eda080'", "???")],  # half a surrogate pair
    "INET4": [("'10.0.200.0'", "10.0.200.0")],
    "INET6": [
        (f"'{a}'", a) for a in ("1::2:3:4:5:6:0", "::ffff:1.2.3.4", "::1.2.3.4", "::1", "fe80::", "::")
    ],
    "VARCHAR(255) CHARACTER SET latin1 COMPRESSED": [
        ("'é'", "é"),
        ("REPEAT('x', 255)", "x" * 255),
        ("''", ""),
    ],
    "BLOB COMPRESSED": [("REPEAT('x', 999)", b"x" * 999)],
    "INT INVISIBLE": [("3", 3)],
}

NUMBERS = "[1.5, 1e15, 1.5e300, 0.0000001, 1e-16, 1234567890123456.8, -32769, 70000, 18446744073709551615]"
MYSQL = {
    "JSON": [
        (
            """'{"bb":[true,null],"a":{},"c":"é\\\\n\\\\u001f"}'""",
            '{"a": {}, "c": "é\\n\\u001f", "bb": [true, null]}',
        ),
        (f"'{NUMBERS}'", NUMBERS),
        ("JSON_ARRAY(REPEAT('x', 70000), 70000, -1)", f'["{"x" * 70000}", 70000, -1]'),
        (
            "JSON_ARRAY(-1.50, DATE '2020-01-02', TIMESTAMP '2020-01-02 03:04:05.6', TIME '-01:02:03')",
            '[-1.50, "2020-01-02", "2020-01-02 03:04:05.600000", "-01:02:03.000000"]',
        ),
        ("'null'", "null"),
    ],
    "VARCHAR(9) CHARACTER SET gb18030": [("'杭ß😀a'", "杭ß😀a")],
}
MYSQL_8 = {
    "JSON NULL": [
        ("'[1.0, 1e14]'", "[1.0, 100000000000000.0]"),
        ("JSON_ARRAY(x'cafe')", '["base64:type15:yv4="]'),
    ],
    "INT INVISIBLE": [("3", 3)],
}
BY_VERSION = {
    "mariadb": MARIADB,
    "5.7": MYSQL | {"JSON NULL": [("'[1.0]'", "[1]")]},
    "8.0": MYSQL | MYSQL_8,
    "8.4": MYSQL | MYSQL_8,
    "9.6": MYSQL | MYSQL_8 | {"VECTOR(2)": [("STRING_TO_VECTOR('[1, 2]')", b"\0\0\x80\x3f\0\0\0\x40")]},
}


class EveryType:
    """Creates the table t, with a column for each of `types`."""

    def __init__(self, mysql, types):
        self.mysql = mysql
        self.height = max(map(len, types.values()))
        self.kinds = {f"c{i}": kind for i, kind in enumerate(types)}
        self.values = {name: (types[kind] * self.height)[: self.height] for name, kind in self.kinds.items()}
        definitions = ", ".join(f"{name} {kind}" for name, kind in self.kinds.items())
        mysql(
            f"SET sql_mode = ''; CREATE TABLE t (id INT PRIMARY KEY, {definitions},"
            "doubled INT AS (id * 2) VIRTUAL, tripled INT AS (id * 3) STORED)"
        )

    def change(self, statements):
        self.mysql(f"SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+08:00'; {statements}")

    def insert(self, first_id):
        rows = (
            ", ".join([str(first_id + r), *(values[r][0] for values in self.values.values())])
            for r in range(self.height)
        )
        self.change(f"INSERT INTO t (id, {', '.join(self.kinds)}) VALUES ({'), ('.join(rows)})")


@pytest.mark.parametrize("known_from", ["catalog", "statement"])
def test_every_type(mysql, widen, known_from):
    types = EVERYWHERE | BY_VERSION[mysql.version]
    if known_from == "statement":
        mysql("CREATE TABLE t (id INT PRIMARY KEY)")
        widen.catch_up(copy(mysql))
        mysql("DROP TABLE t")
        # The catalog would disagree with the statement on these, and have the table read again.
        types = {kind: values for kind, values in types.items() if "😀" not in kind}
    table = EveryType(mysql, types)
    table.insert(0)
    snapshot = widen.catch_up(copy(mysql))
    assert READ_AGAIN not in snapshot.stderr
    table.insert(100)
    table.insert(200)
    table.change("UPDATE t SET id = id + 100 WHERE id >= 200")
    binlog = widen.catch_up()

    ids = [first + r for first in (0, 100, 300) for r in range(table.height)]
    same_rows(widen.rows("SELECT id, doubled, tripled FROM t"), [(i, i * 2, i * 3) for i in ids])
    wrong = {}
    for (name, values), kind in zip(table.values.items(), table.kinds.values(), strict=True):
        try:
            same_rows(widen.rows(f"SELECT id, {name} FROM t"), [(i, values[i % 100][1]) for i in ids])
        except AssertionError as error:
            wrong[kind[:40]] = str(error)[:300]
    assert not wrong, "\n".join(f"{kind}: {fault}" for kind, fault in wrong.items())
    assert "zero dates read as NULL" in snapshot.stderr
    assert "zero dates read as NULL" in binlog.stderr


def test_earlier_rows_get_the_default_of_every_type(mysql, widen):
    mysql("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 1)")
    widen.catch_up(copy(mysql, query="SELECT * FROM shop.t FOR SYSTEM_TIME ALL"))
    session = "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+08:00';"
    columns = []
    for kind, values in EVERYWHERE.items():
        for rest in ["NOT NULL", *(f"DEFAULT {literal}" for literal, _ in values)]:
            with contextlib.suppress(QueryError):
                mysql(f"{session} CREATE TEMPORARY TABLE allowed (c {kind} {rest})")
                columns += [] if "GEOMETRY" in kind or "POINT" in kind else [f"{kind} {rest}"]
    assert len(columns) > 100
    added = ", ".join(f"ADD c{i} {column}" for i, column in enumerate(columns))
    mysql(f"{session} ALTER TABLE t {added}; UPDATE t SET v = 2")
    widen.catch_up()
    # The second version is from the binlog, so it has what the server gave the row.
    assert widen.rows("SELECT v FROM t ORDER BY v") == [(1,), (2,)]
    assert [
        kind[:60] for i, kind in enumerate(columns) if len(widen.rows(f"SELECT DISTINCT c{i} FROM t")) > 1
    ] == []


def test_three_different_zones(mysql, widen):
    insert = "INSERT INTO t VALUES ({}, '2024-03-10 02:30:00', '2024-03-10 02:30:00')"
    widen.env["TZ"] = "America/New_York"
    with setting(mysql, "time_zone", "'+08:00'"):
        mysql(
            "CREATE TABLE t (id INT PRIMARY KEY, wall DATETIME, instant TIMESTAMP NULL);" + insert.format(1)
        )
        query = "SELECT id, wall, CAST(instant AS TIMESTAMP(0)) AS local_time FROM shop.t"
        widen.catch_up("SET 'table.local-time-zone' = 'Europe/Berlin';" + copy(mysql, query=query))
        mysql(insert.format(2))
        widen.catch_up()
    same_rows(
        widen.rows("SELECT * FROM t"), [(i, "2024-03-10 02:30:00", "2024-03-09 19:30:00") for i in (1, 2)]
    )


KEYS = {
    "k VARCHAR(9) COLLATE utf8mb4_general_ci": ["'a'", "'B'", "'c'", "'É'", "'f\\''", "'Z'", "'😀'"],
    "k VARCHAR(9) CHARACTER SET gbk": ["'啊'", "'丂'", "'中'", "'a'"],
    "k VARBINARY(9)": ["''", "x'00'", "x'0000'", "x'ff'"],
    "k BIGINT UNSIGNED": ["1", "18446744073709551613", "18446744073709551614", "18446744073709551615"],
    "k DECIMAL(30, 2)": ["-1.5", "0", "1" + "0" * 25 + ".01", "1" + "0" * 25 + ".02"],
    "k FLOAT": ["0.1", "0.2", "1.2345678", "1e30"],
    "k ENUM('z', 'b', 'a')": ["'z'", "'b'", "'a'"],
    "k BIT(9)": ["1", "2", "256"],
    "k TIMESTAMP(3)": ["'2024-01-01 00:00:00.001'", "'2024-01-01 00:00:00.002'", "'2024-02-01'"],
}


def test_chunks_follow_the_order_of_any_key(mysql, widen):
    sql = mysql.catalog()[:-3] + ", 'scan.incremental.snapshot.chunk.size' = '1');"
    for i, (column, keys) in enumerate(KEYS.items()):
        rows = ", ".join(f"({key}, {part}, {n * 2 + part})" for n, key in enumerate(keys) for part in (0, 1))
        mysql(
            f"CREATE TABLE t{i} ({column} NOT NULL, part INT, n INT, PRIMARY KEY (k, part DESC));"
            f"INSERT INTO t{i} VALUES {rows}"
        )
        sql += f"CREATE TABLE t{i} {sqlite_target(f't{i}')} AS SELECT * FROM shop.t{i};"
    widen.catch_up(sql)
    for i, keys in enumerate(KEYS.values()):
        same_rows(widen.rows(f"SELECT n FROM t{i}"), [(n,) for n in range(len(keys) * 2)])


def declared(server, columns, options=""):
    return (
        f"CREATE TABLE t ({columns}) WITH ('connector' = 'mysql-cdc', {server.options()}, 'table-name' = 't'"
        f"{options}); CREATE TABLE copy {sqlite_target('copy')} AS SELECT * FROM t;"
    )


def test_declared_types_and_metadata(mariadb, widen):
    insert = "SET time_zone = '+00:00', timestamp = 1700000000; INSERT INTO t VALUES "
    mariadb(
        "CREATE TABLE t (ID INT PRIMARY KEY, unread INT, paid TINYINT(1), at TIMESTAMP NULL,"
        "price DECIMAL(60, 3));"
        f"{insert} (1, 0, 1, '2024-01-01 00:00:00', 1.255)"
    )
    columns = """price DECIMAL(10, 2), id BIGINT, paid BOOLEAN, `at` TIMESTAMP(0),
        db STRING METADATA FROM 'database_name' VIRTUAL, table_name STRING METADATA VIRTUAL,
        op_ts TIMESTAMP_LTZ(3) METADATA VIRTUAL, row_kind STRING METADATA VIRTUAL,
        PRIMARY KEY (id) NOT ENFORCED"""
    widen.catch_up(declared(mariadb, columns, ", 'server-time-zone' = 'Asia/Shanghai'"))
    mariadb(f"{insert} (2, 0, 1, '2024-06-30 20:00:00', 7); UPDATE t SET paid = 0 WHERE id = 2")
    widen.catch_up()
    same_rows(
        widen.rows("SELECT * FROM copy"),
        [
            ("1.26", 1, 1, "2024-01-01 08:00:00", mariadb.database, "t", "1970-01-01 00:00:00", "+I"),
            (7, 2, 0, "2024-07-01 04:00:00", mariadb.database, "t", "2023-11-14 22:13:20", "+U"),
        ],
    )


@pytest.mark.parametrize("through", ["snapshot", "binlog"])
def test_a_value_that_does_not_fit_is_a_bad_record(mariadb, widen, through):
    mariadb("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    columns = "id INT, n TINYINT, PRIMARY KEY (id) NOT ENFORCED"
    if through == "binlog":
        widen.catch_up(declared(mariadb, columns))
    mariadb("INSERT INTO t VALUES (1, 1), (2, 300), (3, 3)")
    assert "the row with id = 2, column n" in widen.catch_up(declared(mariadb, columns), exits=1).stderr
    widen.catch_up(declared(mariadb, columns, ", 'errors.dead-letter' = 'bad.jsonl'"))
    same_rows(widen.rows("SELECT * FROM copy"), [(1, 1), (3, 3)])
    assert "n = 300" in (widen.folder / "bad.jsonl").read_text()


def test_join_keys_compare_by_collation(mysql, widen):
    mysql(
        "CREATE TABLE d (code VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, n INT);"
        "CREATE TABLE f (id INT PRIMARY KEY, code VARCHAR(9) COLLATE utf8mb4_general_ci);"
        "INSERT INTO d VALUES ('abé', 7); INSERT INTO f VALUES (1, 'ABE '), (2, 'abd')"
    )
    query = "SELECT f.id, d.n FROM shop.f f LEFT JOIN shop.d d ON d.code = f.code"
    widen.catch_up(f"{mysql.catalog()} CREATE TABLE w {sqlite_target('w')} AS {query};")
    same_rows(widen.rows("SELECT * FROM w"), [(1, 7), (2, None)])
    mysql("UPDATE d SET code = 'ABÉ', n = 8; INSERT INTO d VALUES ('ABD ', 9)")
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM w"), [(1, 8), (2, 9)])
