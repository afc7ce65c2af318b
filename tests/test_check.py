"""`widen check` draws the plan, and finds every problem in one pass."""

import re

from harness import LOOPBACK, ROOT, free_port
from harness.mysql import PASSWORD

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
        "├─ left join shop.customers (id = customer_id, always current): a change repairs all facts of its key",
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


def test_each_silent_server_is_named_once(widen):
    shop = (
        f"CREATE CATALOG shop WITH ('type' = 'mysql-cdc', 'hostname' = '{LOOPBACK}', 'port' = '{free_port()}',"
        " 'username' = 'widen', 'password' = '', 'database-name' = 'shop');"
    )
    source, target = errors(widen.check(shop + silent_clickhouse() + WIDE, exits=1))
    assert "MySQL at" in source
    assert "ClickHouse" in target


def test_one_wrong_statement_hides_no_other(widen, mariadb, clickhouse):
    mariadb(SHOP)
    clickhouse("CREATE TABLE mine (id Int64, city String) ENGINE = MergeTree ORDER BY id")
    queries = """
        CREATE TABLE dw.a AS SELECT id, quantty FROM shop.orders;
        CREATE TABLE dw.from_a AS SELECT * FROM dw.a;
        CREATE TABLE dw.b AS WITH x AS (SELECT * FROM shop.ordrs) SELECT * FROM x JOIN shop.prodcts p USING (id);
        CREATE VIEW towns AS SELECT id, city FROM shop.customers;
        CREATE TABLE dw.mine AS SELECT * FROM towns;
        CREATE TABLE dw.fine WITH ('order-by' = 'city') AS SELECT * FROM towns;"""
    found = errors(widen.check(mariadb.catalog() + clickhouse.catalog() + queries, exits=2))
    assert len(found) == 4
    for error, words in zip(found, ["quantty", "ordrs", "prodcts", "mine"], strict=True):
        assert words in error
