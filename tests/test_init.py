"""What `widen init` writes runs unedited, and gives the table that MySQL's own join gives."""

import re
from urllib.parse import quote

import pytest

from harness import LOOPBACK, same_rows
from harness.mysql import PASSWORD


def init(widen, mysql, fact, to="sqlite:out.db", login="widen", exits=0):
    source = f"mysql://{login}@{LOOPBACK}:{mysql.port}/{mysql.database}"
    return widen.command("init", "--from", source, "--fact", fact, "--to", to, exits=exits)


def wide_rows(widen, table):
    names = [name for (name,) in widen.rows(f"SELECT name FROM pragma_table_info('{table}')")]
    return [dict(zip(names, row, strict=True)) for row in widen.rows(f'SELECT * FROM "{table}" ORDER BY 1')]


@pytest.fixture(autouse=True)
def password(widen):
    widen.env["MYSQL_PASSWORD"] = PASSWORD


def test_it_follows_foreign_keys_and_resolves_clashes(widen, mysql, clickhouse):
    mysql("""
        CREATE TABLE city (city_id INT PRIMARY KEY, city TEXT, photo BLOB);
        CREATE TABLE staff (id INT PRIMARY KEY, name TEXT, password TEXT, boss_id INT, home INT,
          FOREIGN KEY (boss_id) REFERENCES staff (id), FOREIGN KEY (home) REFERENCES city (city_id));
        CREATE TABLE customers (id INT PRIMARY KEY, name TEXT, city_id INT, adviser_id INT,
          FOREIGN KEY (city_id) REFERENCES city (city_id), FOREIGN KEY (adviser_id) REFERENCES staff (id));
        CREATE TABLE currencies (id INT PRIMARY KEY, code CHAR(3) NOT NULL UNIQUE, sign TEXT);
        CREATE TABLE shelves (aisle INT, place INT, name TEXT, PRIMARY KEY (aisle, place));
        CREATE TABLE sales (id INT PRIMARY KEY, customer_name TEXT, customer_id INT, seller_id INT,
          currency_code CHAR(3), a INT, p INT,
          FOREIGN KEY (customer_id) REFERENCES customers (id), FOREIGN KEY (seller_id) REFERENCES staff (id),
          FOREIGN KEY (currency_code) REFERENCES currencies (code),
          FOREIGN KEY (a, p) REFERENCES shelves (aisle, place));
        INSERT INTO city VALUES (1, 'Lisbon', 'x'), (2, 'Lagos', 'y');
        INSERT INTO staff VALUES (1, 'boss', 'pw', NULL, 1), (2, 'seller', 'pw', 1, 2);
        INSERT INTO customers VALUES (1, 'cafe', 1, 1);
        INSERT INTO currencies VALUES (7, 'EUR', '€');
        INSERT INTO shelves VALUES (1, 2, 'top'), (2, 1, 'low');
        INSERT INTO sales VALUES (1, 'typed', 1, 2, 'EUR', 1, 2), (2, NULL, NULL, NULL, NULL, NULL, NULL)""")
    to = f"http://tester:tester@{LOOPBACK}:{clickhouse.port}/{clickhouse.database}"
    done = init(widen, mysql, "sales", to, login=f"widen:{quote(PASSWORD)}")
    assert PASSWORD not in done.stdout + done.stderr
    assert "'password' = '${CLICKHOUSE_PASSWORD}'" in done.stdout
    assert "staff from customers (adviser_id): a shorter way" in done.stdout

    widen.env["CLICKHOUSE_PASSWORD"] = "tester"
    widen.catch_up(done.stdout)
    mysql("UPDATE city SET city = 'Porto' WHERE city_id = 1; UPDATE currencies SET sign = 'E'")
    widen.catch_up()
    wanted = {
        "id": 1,
        "customer_name": "typed",
        "customer_name_2": "cafe",
        "customer_city": "Porto",
        "seller_name": "seller",
        "seller_city": "Lagos",
        "boss_name": "boss",
        "currency_sign": "E",
        "shelves_name": "top",
    }
    same_rows(clickhouse(f"SELECT {', '.join(wanted)} FROM sales_wide"), [wanted.values(), [2] + [None] * 8])
    assert not [name for name, *_ in clickhouse("DESCRIBE sales_wide") if re.search("password|photo", name)]


def test_without_foreign_keys_it_goes_by_names(widen, mariadb):
    mariadb("""
        CREATE TABLE categories (id INT PRIMARY KEY, name TEXT);
        CREATE TABLE product (product_id INT PRIMARY KEY, category_id INT);
        CREATE TABLE addresses (id BIGINT PRIMARY KEY, town TEXT);
        CREATE TABLE sessions (id INT PRIMARY KEY, agent TEXT);
        CREATE TABLE orders (order_id INT PRIMARY KEY, product_id INT, billing_address_id INT,
          shipping_address_id INT, session_id VARCHAR(9), trace_id INT);
        INSERT INTO categories VALUES (5, 'tea'); INSERT INTO product VALUES (1, 5);
        INSERT INTO addresses VALUES (1, 'Oslo'), (2, 'Quito');
        INSERT INTO orders VALUES (9, 1, 1, 2, 's', 3)""")
    widen.catch_up(init(widen, mariadb, "orders").stdout)
    (row,) = wide_rows(widen, "orders_wide")
    assert dict(list(row.items())[6:]) == {
        "product_category_id": 5,
        "billing_address_town": "Oslo",
        "shipping_address_town": "Quito",
        "category_name": "tea",
    }


def test_any_name_stays_a_name(widen, mariadb):
    mariadb("""
        CREATE TABLE `a``b'\nc` (`from` INT PRIMARY KEY, `null` TEXT, `名 称` TEXT, `x\nsecret_token` BLOB);
        CREATE TABLE `interval` (id INT PRIMARY KEY, `current_date` TEXT);
        CREATE TABLE `order` (`select` INT PRIMARY KEY, `group` INT, interval_id INT, `date` DATETIME,
          FOREIGN KEY (`group`) REFERENCES `a``b'\nc` (`from`));
        INSERT INTO `a``b'\nc` VALUES (1, 'n', 'm', 't'); INSERT INTO `interval` VALUES (2, 'd');
        INSERT INTO `order` VALUES (3, 1, 2, NULL)""")
    widen.catch_up(init(widen, mariadb, "order").stdout)
    same_rows(widen.rows("SELECT * FROM order_wide"), [(3, 1, 2, None, "n", "m", "d")])


def test_mysql_as_the_target(widen, mariadb):
    mariadb("CREATE TABLE t (id INT PRIMARY KEY, api_token TEXT, n INT); INSERT INTO t VALUES (1, 'x', 2)")
    widen.env["TARGET_PASSWORD"] = PASSWORD
    to = f"jdbc:mysql://{LOOPBACK}:{mariadb.port}/{mariadb.database}?user=writer&password={PASSWORD}"
    sql = init(widen, mariadb, "t", to).stdout
    assert PASSWORD not in sql
    widen.catch_up(sql)
    same_rows(mariadb("SELECT * FROM t_wide"), [(1, 2)])


def test_mistakes_are_named_without_the_password(widen, mariadb):
    mariadb("CREATE TABLE orders (id INT PRIMARY KEY); CREATE TABLE events (id INT)")
    for arguments, words in [
        ({"fact": "ordrs"}, "Did you mean 'orders'?"),
        ({"fact": "events"}, "has no primary key"),
        ({"fact": "orders", "to": "ftp://u:hush@host/x"}, "--to is not"),
        ({"fact": "orders", "login": ":hush"}, "--from does not"),
        ({"fact": "orders", "login": "widen:hush@/#?", "exits": 1}, "Check 'username' and 'password'"),
    ]:
        done = init(widen, mariadb, **{"exits": 2} | arguments)
        assert words in done.stderr
        assert "hush" not in done.stderr
        assert done.stdout == ""
