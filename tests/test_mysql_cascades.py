"""Foreign-key cascades, which the binlog leaves out, reach the targets."""

import contextlib
import random

import pymysql
import pytest

from harness import same_rows, sqlite_target
from mysql_copies import READ_AGAIN

CASCADE = "ON DELETE CASCADE ON UPDATE CASCADE"
SHOP = f"""
CREATE TABLE regions (code VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY);
CREATE TABLE customers (id INT PRIMARY KEY, region VARCHAR(9) COLLATE utf8mb4_general_ci, referrer INT,
  FOREIGN KEY (region) REFERENCES regions (code) {CASCADE},
  FOREIGN KEY (referrer) REFERENCES customers (id) ON DELETE SET NULL);
CREATE TABLE orders (customer INT, n INT, PRIMARY KEY (customer, n),
  FOREIGN KEY (customer) REFERENCES customers (id) {CASCADE});
CREATE TABLE items (id INT PRIMARY KEY, customer INT, n INT, part_of INT,
  FOREIGN KEY (customer, n) REFERENCES orders (customer, n) {CASCADE},
  FOREIGN KEY (part_of) REFERENCES items (id) ON DELETE CASCADE);
"""


def copies(server, queries):
    return server.catalog() + "".join(
        f"CREATE TABLE {name} {sqlite_target(name)} AS {query.replace('FROM ', 'FROM shop.')};"
        for name, query in queries.items()
    )


def random_change(rng):
    def region():
        return repr(rng.choice("abcdABCD"))

    def customer():
        return rng.randrange(12)

    item, n, whole = rng.randrange(60), rng.randrange(2), rng.choice(["NULL", rng.randrange(60)])
    changes = {
        f"INSERT INTO regions VALUES ({region()})": 2,
        f"INSERT INTO customers VALUES ({customer()}, {region()}, {rng.choice(['NULL', customer()])})": 8,
        f"INSERT INTO orders VALUES ({customer()}, {n})": 10,
        f"INSERT INTO items VALUES ({item}, {customer()}, {n}, {whole})": 30,
        f"UPDATE items SET customer = {customer()} WHERE id = {item}": 3,
        f"UPDATE regions SET code = {region()} WHERE code = {region()}": 1,
        f"UPDATE customers SET id = {customer()} WHERE id = {customer()}": 2,
        f"DELETE FROM regions WHERE code = {region()}": 0.2,
        f"DELETE FROM customers WHERE id = {customer()}": 0.5,
        f"DELETE FROM items WHERE id = {item}": 1,
    }
    return rng.choices(list(changes), list(changes.values()))[0]


@pytest.mark.parametrize("image", ["FULL", "MINIMAL"])
def test_random_changes_cascade_through_every_level(mysql, widen, image):
    mysql(SHOP)
    if mysql.version == "5.7":
        # When this key acts in the middle of a cascade, 5.7.20 breaks off and leaves orphans.
        mysql("ALTER TABLE customers DROP FOREIGN KEY customers_ibfk_2")
    queries = {
        "items": "SELECT id FROM items",
        "orders": "SELECT * FROM orders",
        "customers": "SELECT * FROM customers",
    }
    widen.catch_up(copies(mysql, queries))
    rng = random.Random(1)
    with mysql.connect() as connection, connection.cursor() as cursor:
        cursor.execute(f"SET binlog_row_image = {image}")
        for _ in range(6):
            connection.begin()
            for _ in range(500):
                with contextlib.suppress(pymysql.IntegrityError, pymysql.OperationalError):
                    cursor.execute(random_change(rng))
            connection.commit()
            assert READ_AGAIN not in widen.catch_up().stderr
            for name, query in queries.items():
                same_rows(widen.rows(f"SELECT * FROM {name}"), mysql(query))
    assert len(mysql("SELECT * FROM items")) > 5


PAIR = f"""
CREATE TABLE parent (note INT, id INT PRIMARY KEY);
CREATE TABLE child (id INT PRIMARY KEY, parent INT,
  CONSTRAINT up FOREIGN KEY (parent) REFERENCES parent (id) {CASCADE});
INSERT INTO parent VALUES (0, 1), (0, 2); INSERT INTO child VALUES (10, 1), (20, 2);
"""
DELETE = "DELETE FROM parent WHERE id = 1"


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        (f"SET foreign_key_checks = 0; {DELETE}", [(10, 1), (20, 2)]),
        (f"ALTER TABLE child DROP FOREIGN KEY up; {DELETE}", [(10, 1), (20, 2)]),
        (f"{DELETE}; ALTER TABLE child DROP FOREIGN KEY up", [(20, 2)]),
        (
            "ALTER TABLE child DROP FOREIGN KEY up;"
            f"ALTER TABLE child ADD FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE SET NULL; {DELETE}",
            [(10, None), (20, 2)],
        ),
        (
            f"ALTER TABLE parent DROP note; {DELETE}; ALTER TABLE parent ADD a INT FIRST, ADD b INT AFTER a;"
            "RENAME TABLE parent TO elder; UPDATE elder SET id = 3",
            [(20, 3)],
        ),
    ],
)
def test_keys_count_as_they_stood_at_the_change(mysql, widen, changes, wanted):
    mysql(PAIR)
    widen.catch_up(copies(mysql, {"child": "SELECT * FROM child"}))
    mysql(changes)
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM child"), wanted)


def test_a_cascade_makes_versions(mariadb, widen):
    mariadb(PAIR)
    history = "SELECT id, parent, valid_from, valid_to FROM child FOR SYSTEM_TIME ALL"
    widen.catch_up(copies(mariadb, {"history": history}))
    mariadb("SET timestamp = 1700000000; UPDATE parent SET id = 3 WHERE id = 1")
    widen.catch_up()
    mariadb("SET timestamp = 1700000060; DELETE FROM parent WHERE id = 3")
    widen.catch_up()
    same_rows(
        widen.rows("SELECT parent, valid_to FROM history WHERE id = 10"),
        [(1, "2023-11-14 22:13:20"), (3, "2023-11-14 22:14:20")],
    )


def test_a_cascade_through_an_unread_table(mysql, widen):
    mysql(
        SHOP
        + "INSERT INTO customers (id) VALUES (1), (2), (3); INSERT INTO orders SELECT id, 1 FROM customers;"
        "INSERT INTO items SELECT id, id, 1, NULL FROM customers"
    )
    widen.catch_up(copies(mysql, {"items": "SELECT id, customer FROM items"}))
    mysql("DELETE FROM customers WHERE id = 1; UPDATE customers SET id = 7 WHERE id = 2")
    assert f"it passes through {mysql.database}.orders" in widen.catch_up().stderr
    same_rows(widen.rows("SELECT * FROM items"), [(2, 7), (3, 3)])


def test_a_cascading_key_that_is_added_later(mariadb, widen):
    mariadb(PAIR + "ALTER TABLE child DROP FOREIGN KEY up")
    widen.catch_up(copies(mariadb, {"child": "SELECT id FROM child"}))
    mariadb(f"ALTER TABLE child ADD FOREIGN KEY (parent) REFERENCES parent (id) {CASCADE}; {DELETE}")
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM child"), [(20,)])
