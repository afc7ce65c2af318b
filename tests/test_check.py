"""`widen check` draws the plan, and finds every problem in one pass."""

import re

from harness import LOOPBACK, ROOT, free_port
from harness.mysql import PASSWORD, silent_catalog

SHOP = (ROOT / "examples/live/shop.sql").read_text()
WIDE = """
CREATE TABLE dw.wide AS SELECT o.*, c.city, p.price FROM shop.orders o
LEFT JOIN shop.customers c ON c.id = o.customer_id
JOIN shop.products FOR SYSTEM_TIME AS OF o.created_at p ON p.id = o.product_id;
"""


def silent_clickhouse():
    return f"CREATE CATALOG dw WITH ('type' = 'clickhouse', 'url' = 'http://{LOOPBACK}:{free_port()}');"


def errors(done):
    return re.findall(r" error (.*)", done.stderr)


def test_the_plan_is_a_tree_with_keys_and_repairs(widen, mariadb, clickhouse):
    mariadb(SHOP)
    days = "CREATE TABLE dw.days AS SELECT CAST(created_at AS DATE) AS d, COUNT(*) AS n FROM shop.orders"
    days += " WHERE quantity > 1 GROUP BY CAST(created_at AS DATE);"
    assert widen.check(mariadb.catalog() + clickhouse.catalog() + WIDE + days).stdout.splitlines() == [
        "write dw.wide (clickhouse, key id)",
        "├─ read shop.orders (mysql-cdc, key id)",
        "├─ left join shop.customers (id = customer_id, always current): "
        "a change repairs all facts of its key",
        "│  └─ read shop.customers (mysql-cdc, key id)",
        "└─ inner join shop.products (id = product_id, as of created_at): "
        "a version repairs the facts in its interval",
        "   └─ keep versions of shop.products (mysql-cdc, key id, by commit time)",
        "write dw.days (clickhouse, key d)",
        "└─ group by (created_at)",
        "   └─ filter by quantity",
        "      └─ read shop.orders (mysql-cdc, key id)",
    ]
    assert clickhouse("SHOW TABLES") == []
    assert not widen.file.with_suffix(".state").exists()


def test_a_key_from_an_earlier_join_is_named_with_its_table(widen, mariadb):
    mariadb(f"{SHOP} CREATE TABLE cities (name VARCHAR(80) PRIMARY KEY, country TEXT)")
    query = """CREATE TABLE wide AS SELECT o.id, country FROM shop.orders o
        JOIN shop.customers c ON c.id = o.customer_id JOIN shop.cities t ON t.name = c.city;"""
    assert "join shop.cities (name = customers.city, " in widen.check(mariadb.catalog() + query).stdout


def test_a_misspelt_command_gets_a_suggestion(widen):
    assert "Did you mean 'check'?" in widen.command("chek", "p.sql", exits=2).stderr


def test_the_printed_statements_mend_grants_and_settings(widen, mariadb, clickhouse):
    user = mariadb.database
    mariadb(f"{SHOP} CREATE USER {user} IDENTIFIED BY '{PASSWORD}'; GRANT SELECT ON orders TO {user}")
    shop = mariadb.catalog().replace("'widen'", f"'{user}'")
    mariadb("SET GLOBAL binlog_format = 'MIXED'")
    try:
        done = widen.check(shop + silent_clickhouse() + WIDE, exits=2)
        assert any("dw.wide" in error and "ClickHouse" in error for error in errors(done))
        assert PASSWORD not in done.stderr
        for statement in re.findall(r"(?:GRANT|SET GLOBAL) [^;\n]*", done.stderr):
            mariadb(statement)
        widen.check(shop + clickhouse.catalog() + WIDE)
    finally:
        mariadb("SET GLOBAL binlog_format = 'ROW'")


def test_the_printed_statement_lets_a_user_write_mysql(widen, mysql):
    user = mysql.database
    mysql(f"{SHOP} CREATE USER {user} IDENTIFIED BY '{PASSWORD}'; GRANT SELECT, INSERT ON * TO {user}")
    options = mysql.jdbc_options("copy").replace("'writer'", f"'{user}'")
    sql = f"{mysql.catalog()} CREATE TABLE copy WITH ({options}) AS SELECT * FROM shop.orders;"
    stderr = widen.check(sql, exits=1).stderr
    assert "lacks CREATE, DELETE, UPDATE in" in stderr
    mysql(re.search("GRANT .*", stderr)[0])
    widen.check()
    assert len(mysql("SHOW TABLES")) == 3
    widen.catch_up()
    assert mysql("SELECT COUNT(*) FROM copy") == [["3"]]


def test_the_printed_statement_lets_a_user_write_clickhouse(widen, mariadb, clickhouse):
    """This server cannot run GRANT, but its configuration has those statements for another database."""
    mariadb(SHOP)
    sql = mariadb.catalog() + clickhouse.catalog().replace("'url'", "'username' = 'limited', 'url'") + WIDE
    stderr = widen.check(sql, exits=1).stderr
    assert "lacks SELECT, INSERT, CREATE TABLE, CREATE VIEW in" in stderr
    assert f"GRANT SELECT, INSERT, CREATE, ALTER, DROP ON `{clickhouse.database}`.* TO `limited`;" in stderr
    widen.check(sql.replace(clickhouse.database, "granted"))
    widen.catch_up()
    assert clickhouse("SELECT count() FROM granted.wide") == [[3]]


def test_a_short_binlog_retention_gets_a_warning(widen, mysql):
    mysql(f"{SHOP} SET GLOBAL binlog_expire_logs_seconds = 7200")
    stderr = widen.check(mysql.catalog() + "CREATE TABLE t AS SELECT * FROM shop.orders;").stderr
    assert "keeps its binlog for only 2 h" in stderr
    mysql(re.search("SET GLOBAL [^;]*", stderr)[0])
    assert "warning" not in widen.check().stderr


def test_each_table_of_a_copied_database_is_tested(widen, mariadb, clickhouse):
    mariadb(SHOP)
    for name in ["orders", "products"]:
        clickhouse(f"CREATE TABLE {name} (id Int64) ENGINE = MergeTree ORDER BY id")
    queries = """
        CREATE TABLE dw.a AS SELECT quantty FROM shop.orders;
        CREATE DATABASE dw AS DATABASE shop INCLUDING ALL TABLES;"""
    found = errors(widen.check(mariadb.catalog() + clickhouse.catalog() + queries, exits=2))
    for error, words in zip(found, ["quantty", "dw.orders", "dw.products"], strict=True):
        assert words in error


def test_each_silent_server_is_named_once(widen):
    source, target = errors(widen.check(silent_catalog() + silent_clickhouse() + WIDE, exits=1))
    assert "MySQL at" in source
    assert "ClickHouse" in target


def test_one_wrong_statement_hides_no_other(widen, mariadb, clickhouse):
    mariadb(SHOP)
    clickhouse("CREATE TABLE mine (id Int64, city String) ENGINE = MergeTree ORDER BY id")
    queries = """
        CREATE TABLE dw.a AS SELECT id, quantty FROM shop.orders;
        CREATE TABLE dw.from_a AS SELECT * FROM dw.a;
        CREATE TABLE dw.b AS WITH x AS (SELECT * FROM shop.ordrs)
          SELECT * FROM x JOIN shop.prodcts p USING (id);
        CREATE VIEW towns AS SELECT id, city FROM shop.customers;
        CREATE TABLE dw.mine AS SELECT * FROM towns;
        CREATE TABLE dw.fine WITH ('order-by' = 'city') AS SELECT * FROM towns;"""
    found = errors(widen.check(mariadb.catalog() + clickhouse.catalog() + queries, exits=2))
    assert len(found) == 4
    for error, words in zip(found, ["quantty", "ordrs", "prodcts", "mine"], strict=True):
        assert words in error
