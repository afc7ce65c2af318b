"""What is particular to the SQLite target."""

import contextlib
import sqlite3

import pytest

from harness import eventually, same_rows, sqlite_target
from harness.changes import Changes


def copy(src, query="SELECT * FROM src", table="t"):
    return f"{src.sql if src else ''}CREATE TABLE {table} {sqlite_target(table)} AS {query};"


VALUES = [
    ("BOOLEAN", "true", 1),
    ("BIGINT", "-9223372036854775808", -(2**63)),
    ("FLOAT", "123.45", 123.45),
    ("DOUBLE", "NaN", "NaN"),
    ("DECIMAL(10, 2)", "20.00", 20.0),
    ("DECIMAL(38, 18)", "1.5", 1.5),
    ("DECIMAL(38, 2)", "9007199254740993.00", 9007199254740993),
    ("DECIMAL(38, 2)", "12345678901234567890.12", "12345678901234567890.12"),
    ("STRING", "007", "007"),
    ("STRING", "", ""),
    ("BYTES", "", b""),
    ("DATE", "2024-02-29", "2024-02-29"),
    ("TIMESTAMP(0)", "2024-01-02 03:04:05", "2024-01-02 03:04:05"),
    ("TIMESTAMP(3)", "1969-12-31 23:59:59.5", "1969-12-31 23:59:59.500"),
]


def test_values_lose_nothing(widen):
    src = Changes(widen, ["id INT", *(f"c{i} STRING" for i in range(len(VALUES)))])
    src.put((1, *(text for _, text, _ in VALUES)))
    casts = ", ".join(f"CAST(c{i} AS {sql_type}) AS c{i}" for i, (sql_type, _, _) in enumerate(VALUES))
    widen.run(copy(src, f"SELECT id, {casts} FROM src"))
    assert repr(widen.rows("SELECT * FROM t")) == repr([(1, *(stored for _, _, stored in VALUES))])


def test_a_users_column_may_not_round_a_decimal(widen):
    widen.rows("CREATE TABLE t (id INT PRIMARY KEY, d DECIMAL(38, 2))")
    src = Changes(widen, ["id INT", "d DECIMAL(38, 2)"])
    src.put((1, "12345678901234567890.12"))
    assert "would round 12345678901234567890.12" in widen.run(copy(src), exits=1).stderr


def test_instants_of_a_repeated_hour_are_different_keys(widen):
    src = Changes(widen, ["id TIMESTAMP_LTZ(0)"])
    src.put(("2024-10-27 00:30:00Z",), ("2024-10-27 01:30:00Z",))
    widen.run("SET 'table.local-time-zone' = 'Europe/Berlin';" + copy(src))
    same_rows(widen.rows("SELECT * FROM t"), [["2024-10-27 02:30:00"], ["2024-10-27 02:30:00+01:00"]])


def test_hidden_keys_survive_a_vacuum(widen):
    src = Changes(widen, ["id INT", "city STRING"])
    src.put((1, "a"), (2, "b"), (3, "c"))
    widen.append("log.jsonl", [{"id": 1}, {"id": 2}, {"id": 3}])
    log = """CREATE TABLE log (id INT)
             WITH ('connector' = 'filesystem', 'path' = 'log.jsonl', 'format' = 'json');"""
    widen.catch_up(log + copy(src, "SELECT s.city AS `rowid` FROM log l JOIN src s ON s.id = l.id"))
    src.delete((1,))
    widen.catch_up()
    widen.rows("VACUUM")
    src.put((2, "B"))
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM t"), [["B"], ["c"]])


def test_many_targets_share_a_file(widen):
    src = Changes(widen, ["id INT"])
    src.put(*[(i,) for i in range(5000)])
    widen.run(src.sql + "".join(copy(None, f"SELECT * FROM src WHERE id >= {i}", f"t{i}") for i in range(8)))
    assert [widen.rows(f"SELECT count(*) FROM t{i}") for i in range(8)] == [[(5000 - i,)] for i in range(8)]


def test_a_reader_that_holds_the_file_is_waited_for(widen):
    widen.rows("CREATE TABLE t (id INT PRIMARY KEY)")
    src = Changes(widen, ["id INT"])
    src.put((1,))
    with contextlib.closing(sqlite3.connect(widen.folder / "out.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM t")
        running = widen.start(copy(src))
        running.wait_for_log("database is locked")
    eventually(lambda: same_rows(widen.rows("SELECT * FROM t"), [[1]]))
    running.wait()


def test_check_creates_no_file(widen):
    widen.check(copy(Changes(widen, ["id INT"])))
    assert not (widen.folder / "out.db").exists()


@pytest.mark.parametrize("url", ["jdbc:sqlite::memory:", "jdbc:postgresql://db/shop"])
def test_other_urls_are_refused(widen, url):
    sql = copy(Changes(widen, ["id INT"])).replace("jdbc:sqlite:out.db", url)
    assert "The URL must" in widen.check(sql, exits=2).stderr.replace("the URL", "The URL")
