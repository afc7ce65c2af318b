"""What the tests of the MySQL source share: they copy tables to SQLite, and compare."""

import contextlib
import random
import threading

import pytest

from conftest import MYSQL_VERSIONS
from harness import eventually, same_rows, sqlite_target

MYSQL_8 = "8.0 8.4 9.6"
MYSQL = "5.7 " + MYSQL_8
ALL = "mariadb " + MYSQL
TABLE = (
    "CREATE TABLE t (id INT PRIMARY KEY, v INT, note TEXT); INSERT INTO t VALUES (1, 1, 'a'), (2, 2, 'b');"
)
DIGITS = f"({' UNION ALL '.join(f'SELECT {d} AS d' for d in range(10))})"
THOUSAND = f"(SELECT a.d * 100 + b.d * 10 + c.d AS n FROM {DIGITS} a, {DIGITS} b, {DIGITS} c) numbers"


def catalog(server, options=""):
    return f"CREATE CATALOG shop WITH ('type' = 'mysql-cdc', {server.options()}{options});"


def copy(server, options="", query="SELECT * FROM shop.t"):
    return f"{catalog(server, options)} CREATE TABLE t {sqlite_target('t')} AS {query};"


def assert_copied(widen, server, table="t"):
    """The copy may also have columns that were dropped."""
    names = ", ".join(f"`{row[0]}`" for row in server(f"SHOW COLUMNS FROM {table}"))
    same_rows(widen.rows(f"SELECT {names} FROM {table}"), server(f"SELECT {names} FROM {table}"))


def on_versions(cases):
    """Parameters for each case, whose last item is the versions that it is for, on each that is tested."""
    return [
        pytest.param(version, *case[:-1], id=f"{name}-{version}")
        for name, case in cases.items()
        for version in MYSQL_VERSIONS
        if version in case[-1].split()
    ]


@contextlib.contextmanager
def setting(server, name, value):
    old = server(f"SELECT @@global.{name}")[0][0]
    server(f"SET GLOBAL {name} = {value}")
    try:
        yield
    finally:
        server(f"SET GLOBAL {name} = {old if old.isdigit() else repr(old)}")


@contextlib.contextmanager
def without_gtids(server):
    modes = ["ON", "ON_PERMISSIVE", "OFF_PERMISSIVE", "OFF"]
    server(";".join(f"SET GLOBAL gtid_mode = {mode}" for mode in modes))
    try:
        yield
    finally:
        server(";".join(f"SET GLOBAL gtid_mode = {mode}" for mode in reversed(modes)))


@contextlib.contextmanager
def writers(server, statement):
    """Three sessions that run `statement(rng)` again and again."""
    done = threading.Event()

    def write(seed):
        rng = random.Random(seed)
        with server.connect() as connection, connection.cursor() as cursor:
            while not done.wait(0.003):
                cursor.execute(statement(rng))

    threads = [threading.Thread(target=write, args=(seed,)) for seed in range(3)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def purge(server):
    server("FLUSH BINARY LOGS")
    newest = server("SHOW BINARY LOGS")[-1][0]
    eventually(lambda: len(server(f"PURGE BINARY LOGS TO '{newest}'; SHOW BINARY LOGS")) == 1)


def declared(server, columns, name, options=""):
    return (
        f"CREATE TABLE s ({columns}) WITH ('connector' = 'mysql-cdc', {server.options()},"
        f"'table-name' = '{name}'"
        f"{options}); CREATE TABLE t {sqlite_target('t')} AS SELECT * FROM s;"
    )


READ_AGAIN = "is read again"
