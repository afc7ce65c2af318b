"""For every connector: passwords stay unseen, a wrong one fails at once, and TLS is never dropped."""

import socket

import pytest

from harness import LOOPBACK, eventually, same_rows, sqlite_target
from harness.changes import FOLLOWED, Changes
from harness.mysql import PASSWORD
from harness.page import Page
from harness.proxy import Proxy
from harness.redis import Redis

SECRET = "hunter2"
SQL_WITH_SECRETS = [
    f"'password' = '{SECRET}', 'a' = ",
    f"'passwrod' = '{SECRET}' 'a'",
    f"'password' = 'it' s {SECRET}'",
    f"'password' = 'a',{SECRET}'",
    f"'password' = {SECRET}",
    f"password = '{SECRET}'",
    f"password: {SECRET}",
    f"'password' = 'line\n{SECRET}' oops",
    f"'properties.ssl.keystore.key' = '-----BEGIN PRIVATE KEY-----\n{SECRET}\n{SECRET}-----END' oops",
    f"'avro-confluent.basic-auth.user-info' = 'me:{SECRET}' oops",
    f"'properties.sasl.jaas.config' = 'x.PlainLoginModule required\n  password={SECRET};' oops",
    *(
        f"'connector' = '{connector}', 'table-name' = 't', 'url' = '{url}', 'oops' = '1'"
        for connector, url in [
            ("redis", f"redis://:{SECRET}@cache"),
            ("redis", f"redis://me:my {SECRET}@cache"),
            ("redis", f"redis://me:it''s{SECRET}@cache"),
            ("redis", f"redis://me:a@b/{SECRET}@cache"),
            ("clickhouse", f"me:{SECRET}@olap:8123"),
            ("clickhouse", f"http://olap:8123?user=me&password=a&{SECRET}"),
            ("jdbc", f"jdbc:mysql://db/shop?trustCertificateKeyStorePassword={SECRET}"),
            ("jdbc", f"jdbc:mysql://(host=db,user=me,password={SECRET})/shop"),
            ("jdbc", f"jdbc:oracle:thin:me/{SECRET}@db"),
        ]
    ),
    *(
        f"'connector' = '{connector}', 'table-name' = 't', 'url' = '{url}'"
        for connector, url in [
            ("jdbc", f"jdbc:postgresql://db/shop?password={SECRET}"),
            ("jdbc", f"jdbc:mysql://me:{SECRET}@db/shop"),
            ("redis", f"rediss://me:{SECRET}@cache"),
        ]
    ),
    f"'connector' = 'kafka', 'topic' = 't', 'format' = 'json', "
    f"'properties.bootstrap.servers' = 'me:{SECRET}@{LOOPBACK}:1'",
]


@pytest.mark.parametrize("options", SQL_WITH_SECRETS)
def test_an_error_in_the_sql_shows_no_password(widen, options):
    src = Changes(widen, ["id INT"])
    done = widen.check(f"{src.sql}CREATE TABLE t WITH ({options}) AS SELECT * FROM src;", exits=2)
    assert "p.sql:" in done.stderr
    assert SECRET not in done.stdout + done.stderr


KEYED = "(id INT PRIMARY KEY NOT ENFORCED, v INT)"
OUT = f"CREATE TABLE result {sqlite_target('result')} AS"
USES = {
    "source": f"CREATE TABLE t {KEYED} WITH ({{}});\n{OUT} SELECT * FROM t;",
    "target": "CREATE TABLE t WITH ({}) AS SELECT id, SUM(v) AS v FROM src GROUP BY id;",
    "dimension": f"CREATE TABLE t {KEYED} WITH ({{}});\n{OUT} SELECT s.id, t.v FROM src s JOIN t USING (id);",
}
ROLES = [
    "mysql-cdc source",
    "jdbc target",
    "jdbc dimension",
    "redis target",
    "redis dimension",
    "upsert-kafka source",
    "upsert-kafka target",
    "clickhouse target",
]


@pytest.fixture(params=ROLES)
def login(request, widen, start_redis):
    """(a pipeline that logs in to one server, that server's port, the password)"""
    connector, use = request.param.split()
    password = PASSWORD
    if connector in ("mysql-cdc", "jdbc"):
        server = request.getfixturevalue("mariadb")
        server("CREATE TABLE t (id INT PRIMARY KEY, v INT)")
        cdc = f"'connector' = 'mysql-cdc', {server.options()}, 'table-name' = 't'"
        port, options = server.port, server.jdbc_options("t") if connector == "jdbc" else cdc
    elif connector == "redis":
        server = start_redis(Redis(widen.folder / "redis", password=password))
        port, options = server.port, server.options("t").replace("://", f"://:{password}@")
    elif connector == "clickhouse":
        server, password = request.getfixturevalue("clickhouse"), "tester"
        port, options = server.port, f"'connector' = 'clickhouse', {server.options()}, 'table-name' = 't'"
        options += ", 'username' = 'test${ER}', 'password' = 'tester'"
        widen.env["ER"] = "er"
    else:
        server = request.getfixturevalue("kafka")
        port = server.sasl_address.split(":")[1]
        options = (
            f"'connector' = 'upsert-kafka', 'topic' = '{server.topic()}', 'key.format' = 'json', "
            f"'value.format' = 'json', 'properties.bootstrap.servers' = '{server.sasl_address}', "
            "'properties.security.protocol' = 'SASL_PLAINTEXT', 'properties.sasl.mechanism' = 'PLAIN', "
            f"'properties.sasl.username' = 'widen', 'properties.sasl.password' = '{password}'"
        )
    src = Changes(widen, ["id INT", "v INT"], options=FOLLOWED)
    src.put((1, 1))
    return src.sql + USES[use].format(options), str(port), password


def test_a_wrong_password_fails_at_once(widen, login):
    sql, _, password = login
    done = widen.start(sql.replace(password, SECRET)).wait(exits=1)
    assert "waiting" not in done.stderr
    assert SECRET not in done.stderr


def shown_by(running):
    page = Page(running)
    return (
        "".join(page.ask(path)[1] for path in ["/", "/api/status", "/metrics", "/healthz"]) + running.stderr
    )


def test_a_right_password_is_neither_shown_nor_stored(widen, login):
    sql, _, password = login
    running = widen.start(sql, "--http", "0")
    running.wait_for_log("caught up", 60)
    shown = shown_by(running)
    for command in ["check", "verify"]:
        done = widen.command(command, widen.file, "--state", widen.state)
        shown += done.stdout + done.stderr
    assert password not in shown + running.stop().stderr
    for file in widen.state.iterdir():
        assert password.encode() not in file.read_bytes()


def test_a_server_that_is_down_at_the_start_is_waited_for(widen, login):
    sql, port, password = login
    with socket.socket() as deaf:
        deaf.bind((LOOPBACK, 0))
        deaf_port = str(deaf.getsockname()[1])
        running = widen.start(sql.replace(port, deaf_port), "--http", "0")
        running.wait_for_log("waiting for")
        assert deaf_port in running.stderr
        assert password not in shown_by(running)


def test_the_passwords_of_other_accounts_in_the_binlog_are_not_shown(widen, mariadb):
    mariadb("CREATE TABLE t (id INT PRIMARY KEY)")
    running = widen.start(f"{mariadb.catalog()}{OUT} SELECT * FROM shop.t;")
    running.wait_for_log("caught up")
    user = mariadb.database
    mariadb(
        f"CREATE USER {user} IDENTIFIED BY '{SECRET}'; ALTER USER {user} IDENTIFIED BY '{SECRET}';"
        f"GRANT SELECT ON t TO {user} IDENTIFIED BY '{SECRET}'; INSERT INTO t VALUES (1)"
    )
    eventually(lambda: same_rows(widen.rows("SELECT * FROM result"), [(1,)]))
    assert SECRET not in running.stop().stderr
    assert SECRET.encode() not in (widen.state / "data.mdb").read_bytes()


def over_tls(server, port, certificate):
    """The options of a target that asks for TLS."""
    if hasattr(server, "topic"):
        return (
            "'connector' = 'upsert-kafka', 'topic' = 'private', 'key.format' = 'json', "
            f"'value.format' = 'json', 'properties.bootstrap.servers' = '{LOOPBACK}:{port}', "
            "'properties.security.protocol' = 'SSL'"
            + (f", 'properties.ssl.ca.location' = '{certificate}'" if certificate else "")
        )
    return f"'connector' = 'clickhouse', 'url' = 'https://{LOOPBACK}:{port}', 'table-name' = 'private'" + (
        f", 'properties.sslrootcert' = '{certificate}'" if certificate else ""
    )


@pytest.mark.parametrize("name", ["kafka", "clickhouse"])
def test_tls_goes_neither_to_another_host_nor_back_to_plain_text(widen, request, name):
    server, src = request.getfixturevalue(name), Changes(widen, ["id INT", "v INT"])
    with Proxy(server.port, tls_folder=widen.folder, tls_host="other.invalid") as impostor:
        sql = src.sql + USES["target"].format(over_tls(server, impostor.port, impostor.certificate))
        assert "certificate" in widen.catch_up(sql, exits=1).stderr
        assert not impostor.requests
    with Proxy(server.port) as plain:
        widen.start(src.sql + USES["target"].format(over_tls(server, plain.port, None))).wait_for_log(
            "SSL", 60
        )
        assert plain.requests.startswith(b"\x16\x03")  # a TLS handshake
        assert b"widen" not in plain.requests and b"POST" not in plain.requests
