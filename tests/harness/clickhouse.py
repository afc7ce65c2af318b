"""ClickHouse, through its HTTP interface."""

import contextlib
import http.client
import json
import sys
from decimal import Decimal
from pathlib import Path

from harness.checks import QueryError
from harness.server import CACHE, LOOPBACK, Server

LIBRARY = CACHE / "clickhouse/libchdb.so"


class ClickHouse(Server):
    """Call it with a statement, which runs in `database`. Users: default, and tester/tester."""

    database = "default"

    def __init__(self, folder, native_ports=()):
        """`native_ports` are its own, then that of each server in its cluster "shards"."""
        super().__init__(folder)
        self._native_ports = native_ports

    @property
    def url(self):
        return f"http://{LOOPBACK}:{self.port}"

    def command(self):
        launcher = Path(__file__).with_name("clickhouse_serve.py")
        return [sys.executable, "-I", launcher, LIBRARY, self.folder, self.port, *self._native_ports]

    def ping(self):
        self("SELECT 1")

    def __call__(self, query):
        path = f"/?database={self.database}&default_format=JSONCompactEachRow"
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=60)) as connection:
            connection.request("POST", path, query.encode())
            reply = connection.getresponse()
            try:
                body = reply.read().decode(errors="replace")
            except http.client.IncompleteRead as error:  # a query that fails after its reply has begun
                raise QueryError(error.partial) from error
        if reply.status != 200:
            raise QueryError(body)
        return [json.loads(line, parse_float=Decimal) for line in body.split("\n")[:-1]]

    def use_new_database(self, name):
        self(f"CREATE DATABASE {name}")
        self.database = name

    def options(self):
        return f"'url' = '{self.url}', 'database-name' = '{self.database}'"

    def catalog(self, name="dw"):
        return f"CREATE CATALOG {name} WITH ('type' = 'clickhouse', {self.options()});\n"
