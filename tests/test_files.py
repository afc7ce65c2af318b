"""The 'filesystem' connector as a source and a target, and 'print'."""

import json
import random
import time

import pytest

from harness import eventually, same_rows, sqlite_target

FOLLOW = ", 'source.monitor-interval' = '20 ms'"
TO_SQLITE = f"CREATE TABLE t {sqlite_target('t')} AS SELECT * FROM input;"
KEYED = "id INT PRIMARY KEY NOT ENFORCED, name STRING"


def source(path="in.json", options="", fmt="json", columns="id INT"):
    return f"""CREATE TABLE input ({columns}) WITH (
        'connector' = 'filesystem', 'path' = '{path}', 'format' = '{fmt}' {options});\n"""


def target(path, fmt="json", options="", query="SELECT * FROM input"):
    return f"""CREATE TABLE output WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = '{fmt}'
        {options}) AS {query};\n"""


def ids(*numbers):
    return [{"id": number} for number in numbers]


def holds(widen, *numbers):
    same_rows(widen.rows("SELECT id FROM t"), [[number] for number in numbers])


def records(*paths):
    return [json.loads(line) for path in sorted(paths) for line in path.read_text().splitlines()]


def test_a_run_continues_after_the_last_byte_and_picks_up_new_files(widen):
    (widen.folder / "in/2024").mkdir(parents=True)
    widen.append("in/a.json", '{"id":1}\n{"id":2}')
    widen.append("in/.hidden", "not json")
    widen.append("in/_SUCCESS", "not json")
    widen.catch_up(source("in") + TO_SQLITE)
    holds(widen, 1, 2)
    widen.append("in/a.json", '\n{"id":3}\n')
    widen.append("in/2024/b.json", ids(4))
    for _ in range(2):
        widen.catch_up()
        holds(widen, 1, 2, 3, 4)


def test_a_rotated_log_is_not_read_twice(widen):
    (widen.folder / "in").mkdir()
    widen.append("in/log", ids(1))
    widen.catch_up(source("in") + TO_SQLITE)
    widen.append("in/log", ids(2))
    (widen.folder / "in/log").rename(widen.folder / "in/log.1")
    widen.append("in/log", ids(3))
    widen.catch_up()
    holds(widen, 1, 2, 3)


@pytest.mark.parametrize(
    ("fmt", "first", "rest"), [("json", '{"id":1}\n{"id":2', "3}"), ("csv", "1\n2", "3\n")]
)
def test_a_half_written_line_of_a_followed_file_waits(widen, fmt, first, rest):
    running = widen.start(source("in.txt", FOLLOW, fmt) + TO_SQLITE)
    running.wait_for_log("to appear")
    widen.append("in.txt", first)
    eventually(lambda: holds(widen, 1))
    widen.append("in.txt", rest)
    eventually(lambda: holds(widen, 1, 23))
    running.stop()


@pytest.mark.parametrize(
    ("text", "words"),
    [("1\n", "has shrunk"), ("1\n9\n3", "edited or replaced"), ("1\n2\n34\n", "line has grown")],
)
def test_a_file_that_changed_is_noticed(widen, text, words):
    widen.append("in.csv", "1\n2\n3")
    widen.catch_up(source("in.csv", fmt="csv") + TO_SQLITE)
    (widen.folder / "in.csv").write_text(text)
    assert words in widen.catch_up(exits=1).stderr
    holds(widen, 1, 2, 3)


def test_the_next_run_starts_at_the_bad_record(widen):
    widen.append("in.json", [*ids(*range(100_000)), {"id": "x"}, *ids(-1)])
    assert "in.json line 100001, column id" in widen.catch_up(source() + TO_SQLITE, exits=1).stderr
    widen.catch_up(source(options=", 'errors.dead-letter' = 'bad.json'") + TO_SQLITE)
    holds(widen, -1, *range(100_000))
    assert len(records(widen.folder / "bad.json")) == 1


def test_blocks_keep_their_order_and_cut_no_quoted_line(widen):
    rows = [{"id": number, "name": f'line\n"{number}"' * (number % 3)} for number in range(100_000)]
    widen.append("in.json", rows)
    header, columns = ", 'csv.header' = 'true'", "id INT, name STRING"
    widen.run(source(columns=columns) + target("mid.csv", "csv", header))
    widen.run(source("mid.csv", header, "csv", columns) + target("out.json"))
    assert records(widen.folder / "out.json") == rows


def test_metadata(widen):
    widen.append("in.json", ids(1))
    columns = "id INT, n STRING METADATA FROM 'file.name', s BIGINT METADATA FROM 'file.size'"
    widen.run(source(columns=columns) + TO_SQLITE)
    same_rows(widen.rows("SELECT id, n, s FROM t"), [(1, "in.json", 10)])


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        (source("missing.json") + TO_SQLITE, "does not exist"),
        (source("s3://bucket/in.json") + TO_SQLITE, "not a local file"),
        (source() + target("./in.json"), "which input reads"),
        (source(".") + target("out"), "which input reads"),
    ],
)
def test_wrong_paths(widen, sql, words):
    widen.append("in.json", ids(1))
    assert words in widen.run(sql, exits=2).stderr
    assert records(widen.folder / "in.json") == ids(1)


def test_a_single_file_gets_the_final_rows_or_stays_as_it_was(widen):
    widen.append("in.json", [{"id": 1, "name": "old"}, {"id": 1, "name": "a,b"}])
    widen.run(source(columns=KEYED) + target("out.csv", "csv", ", 'csv.header' = 'true'"))
    assert (widen.folder / "out.csv").read_text() == 'id,name\n1,"a,b"\n'
    widen.append("in.json", [{"id": 2}, {"id": "bad"}])
    widen.run(exits=1)
    assert (widen.folder / "out.csv").read_text() == 'id,name\n1,"a,b"\n'


def test_a_folder_keeps_other_files_and_is_not_filled_twice(widen):
    widen.append("in.json", ids(1, 2))
    (widen.folder / "out").mkdir()
    widen.append("out/part-theirs.jsonl", ids(3))
    for _ in range(2):
        widen.run(source() + target("out"))
    widen.catch_up()
    assert records(*(widen.folder / "out").iterdir()) == ids(1, 2, 3)
    assert "written with other state" in widen.run(exits=1).stderr


@pytest.mark.parametrize("path", ["out.json", "out"])
def test_appending_survives_kills(widen, path):
    dice, count = random.Random(1), 0
    sql = source(options=FOLLOW) + target(path, options=", 'sink.rolling-policy.file-size' = '100 KB'")
    for _ in range(12):
        widen.append("in.json", ids(*range(count, count := count + 20_000)))
        running = widen.start(sql)
        time.sleep(dice.uniform(0, 0.08))
        running.kill()
    widen.catch_up()
    files = list((widen.folder / path).glob("part-*")) if path == "out" else [widen.folder / path]
    assert records(*files) == ids(*range(count))
    assert len(files) > 1 or path != "out"


@pytest.mark.parametrize(("text", "words"), [("", "has lost rows"), ('{"id":1}\nmine\n', "did not write")])
def test_a_target_that_someone_changed_is_left_alone(widen, text, words):
    widen.append("in.json", ids(1))
    widen.catch_up(source(options=FOLLOW) + target("out.json"))
    (widen.folder / "out.json").write_text(text)
    widen.append("in.json", ids(2))
    assert words in widen.catch_up(exits=1).stderr
    assert (widen.folder / "out.json").read_text() == text


def change_in_two_runs(widen, sql):
    """Inserts two rows, then updates one and deletes the other. Returns what the runs printed."""
    one, two = {"id": 1, "name": "a"}, {"id": 2, "name": None}
    widen.append("in.json", [{"op": "c", "after": one}, {"op": "c", "after": two}])
    printed = widen.catch_up(source(options=FOLLOW, fmt="debezium-json", columns=KEYED) + sql).stdout
    widen.append("in.json", [{"op": "u", "after": one | {"name": "b"}}, {"op": "d", "before": two}])
    return printed + widen.catch_up().stdout


@pytest.mark.parametrize("fmt", ["debezium-json", "canal-json", "maxwell-json"])
def test_a_changelog_file_feeds_another_pipeline(widen, fmt):
    change_in_two_runs(widen, target("log.json", fmt))
    assert len(records(widen.folder / "log.json")) == 4
    widen.run(source("log.json", fmt=fmt, columns=KEYED) + TO_SQLITE)
    same_rows(widen.rows("SELECT * FROM t"), [(1, "b")])


def test_print(widen):
    sql = "CREATE TABLE p WITH ('connector' = 'print', 'print-identifier' = 'x') AS SELECT * FROM input;"
    lines = ["+I[1, a]", "+I[2, null]", "-D[2, null]", "-U[1, a]", "+U[1, b]"]
    assert change_in_two_runs(widen, sql).splitlines() == [f"x> {line}" for line in lines]
