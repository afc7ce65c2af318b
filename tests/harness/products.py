"""Orders, and the versions of their products, for tests of dimensions that are read by key."""

from datetime import UTC, datetime

from harness.changes import FOLLOWED
from harness.widen import sqlite_target

IN_UTC = "SET 'table.local-time-zone' = 'UTC';\n"
REFRESHED = ", 'lookup.refresh-interval' = '50 ms'"
PRODUCT = "id INT PRIMARY KEY NOT ENFORCED, price INT, at TIMESTAMP(3), WATERMARK FOR at AS at"


def clock(millis):
    return datetime.fromtimestamp(millis / 1000, UTC).strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]


def file_table(name, columns, options=""):
    return (
        f"CREATE TABLE {name} ({columns}) WITH "
        f"('connector' = 'filesystem', 'path' = '{name}.jsonl', 'format' = 'json'{options});\n"
    )


def add_versions(widen, *versions):
    """Each is (id, price, epoch milliseconds)."""
    widen.append(
        "versions.jsonl", [{"id": key, "price": price, "at": clock(at)} for key, price, at in versions]
    )


def publishing(options, *, live=False):
    """Writes what add_versions() adds to the table with these options."""
    return (
        IN_UTC
        + file_table("versions", PRODUCT, FOLLOWED if live else "")
        + f"CREATE TABLE products ({PRODUCT}) WITH ({options});\nINSERT INTO products SELECT * FROM versions;"
    )


def layout_of(versions, prefix=""):
    """What Redis.contents() is with these versions in the table "products"."""
    keys = {}
    for key, price, at in versions:
        keys.setdefault(f"{prefix}dim_data:products:{key}", {})[f"{key}:{at}"] = str(at)
        keys[f"{prefix}versions:products:{key}:{at}"] = {"id": str(key), "price": str(price), "at": clock(at)}
    return keys


def add_orders(widen, *orders):
    """Each is (id, product, epoch milliseconds)."""
    widen.append("orders.jsonl", [{"id": key, "product": of, "at": clock(at)} for key, of, at in orders])


def joining(options, as_of="o.at", *, live=False):
    """Gives what add_orders() adds its price, in the table "wide"."""
    orders = "id INT PRIMARY KEY NOT ENFORCED, product INT, at TIMESTAMP(3), now AS PROCTIME()"
    return (
        IN_UTC
        + file_table("orders", orders, FOLLOWED if live else "")
        + f"CREATE TABLE products (id INT PRIMARY KEY NOT ENFORCED, price INT) WITH ({options});\n"
        + f"CREATE TABLE wide {sqlite_target('wide')} AS "
        + "SELECT o.id, p.price FROM orders o LEFT JOIN products "
        + (f"FOR SYSTEM_TIME AS OF {as_of} " if as_of else "")
        + "p ON p.id = o.product;"
    )
