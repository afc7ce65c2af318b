"""A MySQL table, through 'jdbc', as a dimension."""

import pytest

from harness import eventually, same_rows, sqlite_target
from harness.products import REFRESHED, add_orders, file_table, joining

PRODUCTS = "CREATE TABLE products (id INT PRIMARY KEY, price INT);"


def test_a_dimension_that_changes_after_its_facts_were_written(widen, mysql):
    mysql(PRODUCTS + "INSERT INTO products VALUES (1, 10), (2, 20)")
    add_orders(widen, (1, 1, 0), (2, 2, 0), (3, 3, 0), (4, None, 0), (5, 1, 0))
    running = widen.start(joining(mysql.jdbc_options("products") + REFRESHED, None, live=True))

    def shows(*prices):
        eventually(lambda: same_rows(widen.rows("SELECT * FROM wide"), enumerate(prices, 1)))

    shows(10, 20, None, None, 10)
    for (session,) in mysql("SELECT id FROM information_schema.processlist WHERE user = 'writer'"):
        mysql(f"KILL {session}")
    mysql("UPDATE products SET price = 11; DELETE FROM products WHERE id = 2; INSERT products VALUES (3, 30)")
    shows(11, None, 30, None, 11)
    running.kill()
    mysql("INSERT INTO products VALUES (2, 22)")
    widen.catch_up()
    shows(11, 22, 30, None, 11)


def test_many_keys_take_few_queries_that_use_the_index(widen, mysql):
    rows = ", ".join(f"('k{i}', {i})" for i in range(20_000))
    mysql(f"CREATE TABLE d (k VARCHAR(9) CHARSET latin1 UNIQUE, v INT); INSERT INTO d VALUES {rows}")
    widen.append("facts.jsonl", [{"k": f"k{i % 3000}"} for i in range(9000)])

    def counts():
        names = "'Com_select', 'Handler_read_next', 'Handler_read_rnd_next'"
        return {name: int(n) for name, n in mysql(f"SHOW GLOBAL STATUS WHERE variable_name IN ({names})")}

    before = counts()
    widen.run(
        file_table("facts", "k STRING")
        + f"CREATE TABLE d (k STRING, v INT) WITH ({mysql.jdbc_options('d')});"
        + f"CREATE TABLE wide {sqlite_target('wide')} AS SELECT d.v FROM facts f JOIN d ON d.k = f.k;"
    )
    used = {name: count - before[name] for name, count in counts().items()}
    assert used["Com_select"] < 30
    assert used["Handler_read_next"] + used["Handler_read_rnd_next"] < 20_000
    same_rows(widen.rows("SELECT * FROM wide"), [[i % 3000] for i in range(9000)])


# MySQL's type, the declared type, the stored keys, and for each key of a fact the row that it meets.
KEYS = [
    (
        "VARCHAR(9) COLLATE utf8mb4_unicode_ci",
        "STRING",
        "('abc', 0), ('ss', 1), ('a''\\\\', 2), ('', 3)",
        {
            "abc": 0,
            "ABC": 0,
            "ábc ": 0,
            "ß": 1,
            "ss": 1,
            "a'\\": 2,
            "": 3,
            "' OR 1 -- ": None,
            "x" * 999: None,
        },
    ),
    ("VARCHAR(9) COLLATE utf8mb4_bin", "STRING", "('a', 0), ('A', 1)", {"a": 0, "A": 1, "á": None}),
    ("CHAR(3) CHARSET latin1", "STRING", "('?', 0), ('é', 1)", {"?": 0, "上": None, "É": 1}),
    ("ENUM('2', '1')", "STRING", "('2', 0), ('1', 1)", {"2": 0, "1": 1, "3": None}),
    ("TINYINT UNSIGNED", "BIGINT", "(255, 0), (0, 1)", {255: 0, 0: 1, 256: None, -1: None, 1 << 40: None}),
    ("BIGINT UNSIGNED", "DECIMAL(20, 0)", f"({2**64 - 1}, 0)", {2**64 - 1: 0, 2**64 - 2: None, -1: None}),
    ("DECIMAL(4, 1)", "DECIMAL(9, 2)", "(1.5, 0)", {1.5: 0, 1.54: None, 99999: None}),
    ("DATE", "DATE", "('2024-02-29', 0)", {"2024-02-29": 0, "2024-03-01": None}),
    (
        "DATETIME",
        "TIMESTAMP(3)",
        "('2024-01-01', 0)",
        {"2024-01-01 00:00:00": 0, "2024-01-01 00:00:00.1": None},
    ),
    ("VARBINARY(4)", "BYTES", "(x'00FF', 0), ('', 1)", {"AP8=": 0, "": 1, "AA==": None}),
]


def test_keys_compare_as_in_mysql(widen, mysql):
    sql = ""
    for n, (stored, declared, rows, met) in enumerate(KEYS):
        mysql(f"CREATE TABLE d{n} (k {stored} PRIMARY KEY, v INT); INSERT INTO d{n} VALUES {rows}")
        widen.append(f"f{n}.jsonl", [{"id": i, "k": key} for i, key in enumerate(met)])
        sql += (
            file_table(f"f{n}", f"id INT, k {declared}")
            + f"CREATE TABLE d{n} (k {declared}, v INT) WITH ({mysql.jdbc_options(f'd{n}')});"
            + f"CREATE TABLE w{n} {sqlite_target(f'w{n}')} AS "
            + f"SELECT f.id, d.v FROM f{n} f LEFT JOIN d{n} d ON d.k = f.k;"
        )
    widen.run(sql)
    for n, (stored, _, _, met) in enumerate(KEYS):
        assert widen.rows(f"SELECT * FROM w{n} ORDER BY id") == list(enumerate(met.values())), stored


def test_a_catalogs_table_gives_the_values_of_a_snapshot(widen, mysql):
    mysql(
        """CREATE TABLE d (a INT, b CHAR(2), f FLOAT, n DECIMAL(30, 5), e ENUM('x', 'y'), s SET('p', 'q'),
          j JSON, t TIMESTAMP(6) NULL, z DATE, l TEXT CHARSET gbk, bits BIT(9), PRIMARY KEY (a, b));
        SET sql_mode = '';
        INSERT INTO d VALUES (1, 'k', 1.2345678, 1e20, 'y', 'p,q', '{"a": 1}', '2024-01-01 01:02:03.456789',
          '0000-00-00', '上海', 257);
        INSERT INTO d (a, b) VALUES (1, 'l')"""
    )
    widen.catch_up(
        mysql.catalog()
        + f"CREATE CATALOG crm WITH ({mysql.jdbc_options('')});".replace("'connector'", "'type'")
        + f"CREATE TABLE snapshot {sqlite_target('snapshot')} AS SELECT * FROM shop.d;"
        + f"CREATE TABLE fetched {sqlite_target('fetched')} AS SELECT s.a AS x, s.b AS y, d.* "
        + "FROM shop.d s JOIN crm.d d ON d.a = s.a AND d.b = s.b;"
    )
    fetched = [row[2:] for row in widen.rows("SELECT * FROM fetched ORDER BY y")]
    assert fetched == widen.rows("SELECT * FROM snapshot ORDER BY b")
    assert len(fetched) == 2


def test_a_value_that_the_declared_type_cannot_hold_is_a_bad_record(widen, mariadb):
    mariadb(
        "CREATE TABLE products (id INT PRIMARY KEY, price BIGINT); INSERT products VALUES (1, 1e12), (2, 20)"
    )
    add_orders(widen, (1, 1, 0), (2, 2, 0))
    assert "id = 1" in widen.run(joining(mariadb.jdbc_options("products"), None), exits=1).stderr
    widen.run(joining(mariadb.jdbc_options("products") + ", 'errors.dead-letter' = 'dead.jsonl'", None))
    same_rows(widen.rows("SELECT * FROM wide"), [(1, None), (2, 20)])


@pytest.mark.parametrize(
    ("table", "as_of", "words"),
    [
        ("CREATE TABLE products (id INT, price INT PRIMARY KEY)", None, "could be the same for several rows"),
        ("CREATE TABLE products (id INT, price INT, KEY (id))", None, "has no unique index"),
        ("CREATE TABLE other (id INT)", None, "shows no table"),
        (PRODUCTS, "o.at", "no versions"),
    ],
)
def test_refusals(widen, mariadb, table, as_of, words):
    mariadb(table)
    add_orders(widen)
    assert words in widen.check(joining(mariadb.jdbc_options("products"), as_of), exits=2).stderr


def test_sqlite_is_no_dimension(widen):
    add_orders(widen)
    sql = joining("'connector' = 'jdbc', 'url' = 'jdbc:sqlite:d.db', 'table-name' = 'products'", None)
    assert "reads only from MySQL" in widen.check(sql, exits=2).stderr
