"""Fixtures. A server starts when a test first needs it, and each test gets an empty database."""

import os
import shutil
import uuid

import pytest

from harness import Widen, require
from harness.clickhouse import LIBRARY, ClickHouse
from harness.databases import MySqlTarget, SqliteTarget
from harness.debezium import CONNECTOR, Debezium
from harness.kafka import JARS, Kafka
from harness.mysql import MySql, server_binary
from harness.redis import PROGRAM, Redis

MYSQL_VERSIONS = ["mariadb", "8.4", *(["5.7", "8.0", "9.6"] if os.environ.get("WIDEN_ALL_MYSQL") else [])]


@pytest.fixture
def widen(tmp_path):
    runner = Widen(tmp_path)
    yield runner
    runner.close()


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """Gives the named server, running, after making it with `make(folder)` the first time."""
    servers = {}

    def get(name, make):
        if name not in servers:
            servers[name] = make(tmp_path_factory.mktemp(name))
        servers[name].start()
        return servers[name]

    yield get
    for server in servers.values():
        server.stop()
        shutil.rmtree(server.folder)


def with_new_database(server):
    server.use_new_database(f"test_{uuid.uuid4().hex[:8]}")
    return server


@pytest.fixture
def clickhouse(shared_server):
    require(LIBRARY.exists(), "ClickHouse")
    return with_new_database(shared_server("clickhouse", ClickHouse))


@pytest.fixture(scope="session")
def mysql_of(shared_server):
    """Gives the server of one version: "mariadb", "8.4", ..."""

    def get(version):
        obtainable = version == "mariadb" or shutil.which("micromamba")
        require(server_binary(version), f"MySQL ({version})", in_ci=obtainable)
        return with_new_database(shared_server(f"mysql-{version}", lambda folder: MySql(folder, version)))

    return get


@pytest.fixture(params=MYSQL_VERSIONS)
def mysql(request, mysql_of):
    """Runs the test once on each version."""
    return mysql_of(request.param)


@pytest.fixture
def mariadb(mysql_of):
    """For a test that one version is enough for."""
    return mysql_of("mariadb")


@pytest.fixture(params=["sqlite", "mariadb", "8.4"])
def db(request, widen, mysql_of):
    """Runs the test once on each database of the 'jdbc' target."""
    return SqliteTarget(widen) if request.param == "sqlite" else MySqlTarget(mysql_of(request.param))


@pytest.fixture
def kafka(shared_server):
    require((JARS / "pom.xml").exists(), "Kafka")
    return shared_server("kafka", Kafka)


@pytest.fixture
def start_redis():
    """Starts a Redis or a sentinel of the test's own, and returns it."""
    require(PROGRAM, "Redis")
    servers = []

    def start(server):
        servers.append(server)
        server.start()
        return server

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def redis(start_redis, tmp_path):
    """A new server for each test, since one starts in milliseconds."""
    return start_redis(Redis(tmp_path / "redis"))


@pytest.fixture
def debezium(mysql_of, kafka, tmp_path):
    """Not started yet. It reads its own `mysql`, of version 8.4."""
    require((CONNECTOR / "pom.xml").exists(), "Debezium")
    connector = Debezium(tmp_path, mysql_of("8.4"), kafka)
    yield connector
    connector.stop()
