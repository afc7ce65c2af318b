"""Names and values with quotes, backticks or markup stay text in every statement and key."""

import json

import pytest

from harness import same_rows, sqlite_target

NAME = "a'b\"c`d\\e{0}%s?<i>;--*"
VALUES = [
    "'",
    "''); DROP TABLE x; --",
    "\\",
    "\\'",
    '"',
    "`",
    "{}",
    "%s",
    "_",
    "a:b",
    "\\N",
    "<b>",
    "\t\n",
    "\0",
    "*",
]


def name(text):
    return "`" + text.replace("`", "``") + "`"


def literal(text):
    return "'" + text.replace("'", "''") + "'"


@pytest.mark.parametrize("sql_mode", ["", "NO_BACKSLASH_ESCAPES,ANSI_QUOTES"])
def test_from_mysql_through_a_lookup_to_every_target(widen, mariadb, clickhouse, redis, kafka, sql_mode):
    key, topic, copy = name(NAME), kafka.topic(), NAME + "2"
    mariadb(f"CREATE TABLE {key} ({key} VARCHAR(40) COLLATE utf8mb4_nopad_bin PRIMARY KEY, n INT)")

    def insert(values):
        for value in values:
            mariadb(f"INSERT INTO {key} VALUES (x'{value.encode().hex()}', 1)")

    def assert_everywhere(values, n):
        wanted = [(value, n) for value in values]
        same_rows(widen.rows(f"SELECT {key}, n FROM {name(copy)}"), wanted)
        same_rows(mariadb(f"SELECT {key}, n FROM {name(copy)}"), wanted)
        same_rows(clickhouse(f"SELECT {key}, n FROM {name(copy)}".replace("\\", "\\\\")), wanted)
        same_rows([json.loads(row).values() for row in dict(kafka.consume(topic)).values() if row], wanted)
        same_rows([(row[NAME], row["n"]) for row in redis.contents().values() if "n" in row], wanted)

    table = literal(copy)[1:-1]
    targets = [
        sqlite_target(table),
        f"WITH ({mariadb.jdbc_options(table)})",
        f"WITH ('connector' = 'clickhouse', {clickhouse.options()}, 'table-name' = '{table}')",
        f"WITH ({redis.options(table)})",
        f"WITH ('connector' = 'upsert-kafka', 'topic' = '{topic}', {kafka.options()}, "
        "'key.format' = 'json', 'value.format' = 'json')",
    ]
    sql = (
        f"CREATE CATALOG shop WITH ('type' = 'mysql-cdc', {mariadb.options()}, "
        "'scan.incremental.snapshot.chunk.size' = '2');\n"
        f"CREATE TABLE asked ({key} STRING, n INT) WITH ({mariadb.jdbc_options(literal(NAME)[1:-1])});\n"
        f"CREATE VIEW v AS SELECT s.{key}, a.n FROM shop.{key} s JOIN asked a USING ({key});\n"
    ) + "".join(f"CREATE TABLE t{i} {target} AS SELECT * FROM v;\n" for i, target in enumerate(targets))
    insert(VALUES[:10])
    mariadb(f"SET GLOBAL sql_mode = '{sql_mode}'")
    try:
        widen.catch_up(sql)
        insert(VALUES[10:])
        widen.catch_up()
        assert_everywhere(VALUES, 1)
        for value in VALUES[::2]:
            mariadb(f"DELETE FROM {key} WHERE {key} = x'{value.encode().hex()}'")
        mariadb(f"UPDATE {key} SET n = 2")
        widen.catch_up()
        assert_everywhere(VALUES[1::2], 2)
        for command in ["verify", "rebuild"]:
            widen.command(command, widen.file, "--state", widen.state)
        assert_everywhere(VALUES[1::2], 2)
    finally:
        mariadb("SET GLOBAL sql_mode = DEFAULT")
