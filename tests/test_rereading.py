"""`verify` with files and topics: as sources that are read again, and as targets that are read back."""

import json

import pytest
from confluent_kafka import TopicPartition

from harness import same_rows, sqlite_target
from harness.changes import Changes

KEYED = "id INT PRIMARY KEY NOT ENFORCED, name STRING"
TO_SQLITE = f"CREATE TABLE t {sqlite_target('t')} AS SELECT * FROM input;"
FILES = f"CREATE TABLE input ({KEYED}) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'json');"
COLUMNS = ["id INT", "name STRING", "raw BYTES", "n DECIMAL(20, 0)", "x DOUBLE", "t TIMESTAMP_LTZ(3)"]
ROWS = [
    (1, 'a,"b"\n', "AP8=", "-5", 1e-7, "2024-01-31T14:05:00.123Z"),
    (2, "", "", "18446744073709551615", "NaN", None),
    (3, None, None, None, None, None),
]


def verify(widen, *args, exits=0):
    result = widen.command("verify", widen.file, "--state", widen.state, *args, exits=exits)
    return result.stdout + result.stderr


def row(key, name):
    return json.dumps({"id": key, "name": name})


def holds(widen, *rows):
    same_rows(widen.rows("SELECT * FROM t"), rows)


def test_files_are_read_again_in_their_first_order_and_as_far(widen):
    (widen.folder / "in").mkdir()
    widen.append("in/b", row(1, "first") + "\n")
    widen.catch_up(FILES + TO_SQLITE)
    widen.append("in/a", row(1, "second") + "\n")
    widen.catch_up()
    verify(widen)
    widen.rows("UPDATE t SET name = 'damaged'")
    verify(widen, exits=3)
    verify(widen, "--repair")
    holds(widen, (1, "second"))

    widen.append("in/b", row(2, "third") + "\n")
    widen.catch_up()
    (widen.folder / "in/a").unlink()
    assert "is gone" in verify(widen, "--repair")
    holds(widen, (1, "second"), (2, "third"))


def test_an_edited_file_is_taken_as_it_is_now(widen):
    widen.append("in", f"{row(1, 'a')}\n{row(2, 'b')}\n")
    widen.catch_up(FILES + TO_SQLITE)
    (widen.folder / "in").write_text(f"{row(2, 'edited')}\n{row(3, 'c')}\n")
    assert "verify --repair" in widen.catch_up(exits=1).stderr
    verify(widen, "--repair")
    widen.append("in", row(4, "d") + "\n")
    widen.catch_up()
    holds(widen, (2, "edited"), (3, "c"), (4, "d"))


def test_a_topic_is_read_again_and_what_has_expired_is_kept(widen, kafka):
    topic = kafka.topic(2)
    kafka.produce(topic, [row(1, "a"), row(2, "b")])
    kafka.produce(topic, [row(3, "c")], partition=1)
    options = f"'connector' = 'kafka', {kafka.options()}, 'topic' = '{topic}', 'format' = 'json'"
    widen.catch_up(f"CREATE TABLE input ({KEYED}) WITH ({options}); {TO_SQLITE}")
    assert "expired" not in verify(widen)

    kafka.produce(topic, [row(4, "never read"), row(5, "e")])
    admin = kafka.admin()
    for deletion in admin.delete_records([TopicPartition(topic, 0, 3)]).values():
        deletion.result()
    assert "verify --repair" in widen.catch_up(exits=1).stderr
    widen.rows("DELETE FROM t WHERE id IN (1, 3)")
    assert "expired" in verify(widen, "--repair")
    widen.catch_up()
    holds(widen, (1, "a"), (2, "b"), (3, "c"), (5, "e"))


def changes(widen):
    source = Changes(widen, COLUMNS, options=", 'debezium-json.unsigned-columns' = ''")
    source.put(*ROWS, (4, "deleted"))
    source.delete((4,))
    return source


@pytest.mark.parametrize("path", ["out.txt", "out"])
@pytest.mark.parametrize("fmt", ["json", "csv", "debezium-json", "canal-json", "maxwell-json"])
def test_a_file_target_is_read_back(widen, fmt, path):
    header = ", 'csv.header' = 'true'" if fmt == "csv" else ""
    options = f"'connector' = 'filesystem', 'path' = '{path}', 'format' = '{fmt}' {header}"
    widen.catch_up(f"{changes(widen).sql} CREATE TABLE o WITH ({options}) AS SELECT * FROM src;")
    verify(widen)
    [file] = [*widen.folder.glob("out.txt"), *widen.folder.glob("out/*")]
    file.write_text(file.read_text().replace("18446744073709551615", "18446744073709551614"))
    assert "id = 2" in verify(widen, exits=3)
    verify(widen, "--repair")
    verify(widen)


@pytest.mark.parametrize("fmt", ["json", "csv"])
def test_an_upsert_topic_is_read_back(widen, kafka, fmt):
    topic, source = kafka.topic(), changes(widen)
    options = f"{kafka.options()}, 'topic' = '{topic}', 'key.format' = 'json', 'value.format' = '{fmt}'"
    widen.catch_up(
        f"{source.sql} CREATE TABLE o WITH ('connector' = 'upsert-kafka', {options}) AS SELECT * FROM src;"
    )
    right = dict(kafka.consume(topic))
    verify(widen)
    kafka.produce(topic, [('{"id":1}', None), ('{"id":2}', '"garbage')])
    verify(widen, exits=3)
    verify(widen, "--repair")
    assert dict(kafka.consume(topic)) == right
