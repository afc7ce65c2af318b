"""Input past a limit of docs/limits.md is refused quickly and in little memory."""

import json
import os
import resource
import subprocess

import pytest

from harness.widen import BINARY

MEMORY_CAP = 1 << 30
CPU_SECONDS = 10
MIB = 1 << 20
# A sanitizer reserves terabytes, and is several times slower.
IS_SANITIZED = BINARY.exists() and b"san_init" in BINARY.read_bytes()


def cap():
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def capped_run(widen, sql, exits):
    widen.file.write_text(sql)
    command = [BINARY, "run", widen.file]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, check=False)
    assert result.returncode == exits, result.stderr[:1000]
    assert len(result.stderr) < 2000
    return result.stdout + result.stderr


def table(fmt="json", columns="id INT", options=""):
    return f"""CREATE TABLE t ({columns}) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = '{fmt}'
        {options});"""


def wide(count):
    return ", ".join(f"c{i} INT" for i in range(count))


def nested(depth):
    return '{"id":1,"x":' + "[" * (depth - 1) + "]" * (depth - 1) + "}"


def views(count, query):
    """Each view is `query` over the one before."""
    chain = "".join(f"CREATE VIEW v{i + 1} AS {query.format(v=f'v{i}')};" for i in range(count))
    return f"{table()} CREATE VIEW v0 AS SELECT id FROM t; {chain} {PRINT} SELECT id FROM v{count};"


def computed(count, value):
    """Each column is `value` over the one before."""
    columns = "".join(f", c{i + 1} AS {value.format(c=f'c{i}')}" for i in range(count))
    return f"{table(columns='c0 INT' + columns)} {PRINT} SELECT * FROM t;"


PRINT = "CREATE TABLE o WITH ('connector' = 'print') AS "
HEADER = ", 'csv.header' = 'true'"
RECORDS = {
    "long": (table(), lambda: json.dumps({"id": 1, "x": "x" * 32 * MIB}), "limit of 32 MiB"),
    "open quote": (table("csv"), lambda: '"' + "1\n" * 20 * MIB, "limit of 32 MiB"),
    "deep": (table(), lambda: nested(129), "limit of 128 levels"),
    "very deep": (table(), lambda: nested(15 * MIB), "limit of 128 levels"),
    "deep in a string": (
        table(columns="id ROW<x INT>"),
        lambda: json.dumps({"id": nested(MIB)}),
        "limit of 128 levels",
    ),
    "many values": (table(), lambda: '{"x":[' + "0," * 15 * MIB + "0]}", "limit of 4000000 values"),
    "many empty rows": (
        table(columns=wide(4096)),
        lambda: "[" + "{}," * MIB + "{}]",
        "limit of 4000000 values",
    ),
    "many fields": (table(), lambda: "{" + '"x":0,' * 3 * MIB + '"id":1}', "limit of 100000 fields"),
    "many cells": (table("csv"), lambda: "," * 31 * MIB, "limit of 100000 fields"),
    "long header": (table("csv", options=HEADER), lambda: "a," * 15 * MIB, "no header was found"),
}


@pytest.mark.parametrize("case", RECORDS)
def test_a_record_past_a_limit(widen, case):
    sql, record, words = RECORDS[case]
    widen.append("in", record() + "\n")
    assert words in capped_run(widen, sql + PRINT + "SELECT * FROM t;", exits=1)


def test_a_file_without_a_line_end_is_not_read_whole(widen):
    widen.append("in", "{")
    os.truncate(widen.folder / "in", 8 * MEMORY_CAP)
    assert "limit of 32 MiB" in capped_run(widen, table() + PRINT + "SELECT * FROM t;", exits=1)


def test_views_do_not_multiply_an_expression(widen):
    widen.append("in", '{"id":0}\n')
    assert "+I[0]" in capped_run(widen, views(1000, "SELECT id + id AS id FROM {v}"), exits=0)


def test_records_at_the_limits(widen):
    longest = json.dumps({"id": 1, "x": ""})
    widen.append(
        "in", nested(128) + "\n" + longest.replace('""', f'"{"x" * (32 * MIB - len(longest))}"') + "\n"
    )
    assert capped_run(widen, table() + PRINT + "SELECT * FROM t;", exits=0).startswith("+I[1]\n+I[1]\n")


def test_short_records_of_the_widest_table(widen):
    widen.append("in", '{"c4095":7}\n' * 10_000)
    sink = "CREATE TABLE o WITH ('connector' = 'blackhole') AS SELECT * FROM t;"
    assert "10,000" in capped_run(widen, table(columns=wide(4096)) + sink, exits=0)


STATEMENTS = {
    "large": (lambda: " " * (16 * MIB + 1), "larger than 16 MB"),
    "many tokens": (lambda: PRINT + "SELECT " + "(" * 15 * MIB, "more than 2000000 words"),
    "parentheses": (lambda: PRINT + "SELECT " + "(" * 100_000 + "1" + ")" * 100_000, "200 levels"),
    "signs": (lambda: PRINT + "SELECT " + "NOT " * 100_000 + "TRUE", "200 levels"),
    "chain": (lambda: PRINT + "SELECT 1" + " + 1" * 100_000, "200 levels"),
    "subqueries": (lambda: PRINT + "SELECT * FROM (" * 100_000, "200 levels"),
    "types": (lambda: table(columns="x " + "ROW<x " * 100_000), "200 levels"),
    "terms": (lambda: PRINT + "SELECT 1 IN (" + "1, " * 200_000 + "1)", "200000 terms"),
    "columns": (lambda: table(columns=wide(4097)), "more than 4096 columns"),
    "selected columns": (
        lambda: table() + PRINT + "SELECT " + "id, " * 100_000 + "id FROM t",
        "more than 4096 columns",
    ),
    "doubled columns": (lambda: views(40, "SELECT *, * FROM {v}"), "more than 4096 columns"),
    "doubled terms": (lambda: computed(60, "{c} + {c}"), "too many terms or levels"),
    "stacked levels": (lambda: computed(4000, "{c}" + " + 1" * 100), "too many terms or levels"),
    "views": (lambda: views(11_000, "SELECT id + 1 AS id FROM {v}"), "more than 10000 steps"),
}


@pytest.mark.parametrize("case", STATEMENTS)
def test_sql_past_a_limit(widen, case):
    sql, words = STATEMENTS[case]
    widen.append("in", '{"id":0}\n')
    assert words in capped_run(widen, sql(), exits=2)
