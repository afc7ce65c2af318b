"""What the 'jdbc' target does alike in SQLite, MariaDB and MySQL."""

import shutil
import time

import pytest

from harness import same_rows
from harness.changes import Changes

COLUMNS = ["id INT", "city STRING", "n INT"]


def copy(src, db, query="SELECT * FROM src"):
    return f"{src.sql}CREATE TABLE t {db.target('t')} AS {query};"


def test_follows_inserts_updates_and_deletes(widen, db):
    src = Changes(widen, COLUMNS)
    rows = {i: (i, f"it's \\ 城 {i}", i) for i in range(2500)}
    src.put(*rows.values())
    widen.catch_up(copy(src, db))
    same_rows(db.run("SELECT * FROM t"), rows.values())

    rows |= {i: (i, None, -i) for i in range(0, 3000, 2)}
    src.put(*rows.values())
    src.delete(*[rows.pop(i) for i in range(0, 2500, 3)])
    widen.catch_up()
    same_rows(db.run("SELECT * FROM t"), rows.values())


def test_null_is_a_key_like_any_other(widen, db):
    src = Changes(widen, COLUMNS)
    src.put((1, None, None), (2, "", None), (3, "", 0), (4, "a", 0), (5, "A", 0), (6, "a ", 0))
    widen.catch_up(copy(src, db, "SELECT city, n, COUNT(*) AS members FROM src GROUP BY city, n"))
    src.put((7, None, None), (8, "A", 0))
    src.delete((2,), (4,))
    widen.catch_up()
    same_rows(db.run("SELECT * FROM t"), [(None, None, 2), ("", 0, 1), ("A", 0, 2), ("a ", 0, 1)])


LOG_WITH_CITIES = """
CREATE TABLE visits (id INT) WITH ('connector' = 'filesystem', 'path' = 'visits.jsonl', 'format' = 'json');
CREATE TABLE t (id INT, city STRING) {};
INSERT INTO t SELECT v.id, s.city FROM visits v JOIN src s ON s.id = v.id;"""


@pytest.mark.parametrize("made_by_user", [False, True])
def test_rows_without_a_key_are_kept_and_repaired(widen, db, made_by_user):
    if made_by_user:
        db.run("CREATE TABLE t (id INT, city VARCHAR(20))")
    src = Changes(widen, COLUMNS)
    src.put((1, "Bonn"), (2, "Köln"), (3, None))
    widen.append("visits.jsonl", [{"id": i} for i in (1, 1, 2, 3, 3)])
    widen.catch_up(src.sql + LOG_WITH_CITIES.format(db.target("t")))
    src.put((1, "Ulm"), (3, "Jena"))
    src.delete((2,))
    widen.catch_up()
    same_rows(db.run("SELECT * FROM t"), [(1, "Ulm"), (1, "Ulm"), (3, "Jena"), (3, "Jena")])


def test_throwaway_state_replaces_its_own_table(widen, db):
    src = Changes(widen, COLUMNS)
    src.put((1, "a", 1), (2, "b", 2))
    widen.run(copy(src, db))
    db.run("CREATE INDEX by_n ON t (n)")
    widen.run(copy(src, db, "SELECT * FROM src WHERE id = 2"))
    same_rows(db.run("SELECT * FROM t"), [(2, "b", 2)])
    with pytest.raises(Exception, match=r"already exists|Duplicate key name"):
        db.run("CREATE INDEX by_n ON t (n)")
    widen.run(copy(src, db, "SELECT n + 1 AS m, id FROM src"))
    same_rows(db.run("SELECT * FROM t"), [(2, 1), (3, 2)])


def test_other_and_older_state_are_refused(widen, db):
    src = Changes(widen, COLUMNS)
    src.put((1, "a", 1))
    widen.catch_up(copy(src, db))
    shutil.copytree(widen.state, widen.folder / "backup")
    src.put((1, "b", 1))
    widen.catch_up()
    assert "another state" in widen.run(exits=1).stderr
    assert "newer than this state" in widen.run(None, "--state", widen.folder / "backup", exits=1).stderr
    same_rows(db.run("SELECT * FROM t"), [(1, "b", 1)])

    db.run("DROP TABLE t")
    assert "the table is gone" in widen.catch_up(exits=1).stderr
    widen.run(None, "--state", widen.folder / "new")
    same_rows(db.run("SELECT * FROM t"), [(1, "b", 1)])


def test_a_users_table_keeps_its_other_rows_and_columns(widen, db):
    db.run("CREATE TABLE t (note VARCHAR(9) DEFAULT 'new', N BIGINT, City VARCHAR(9), id INT PRIMARY KEY)")
    db.run("INSERT INTO t VALUES ('mine', 0, 'x', 1), ('mine', 0, 'x', 9)")
    src = Changes(widen, COLUMNS)
    src.put((1, "a", 1), (2, "b", 2))
    widen.run(copy(src, db))
    same_rows(db.run("SELECT * FROM t"), [("mine", 1, "a", 1), ("new", 2, "b", 2), ("mine", 0, "x", 9)])


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ("id INT PRIMARY KEY, city TEXT", "no column 'n'"),
        ("id INT, city TEXT, n INT", "no primary key or unique index is exactly (id)"),
        ("id INT, city TEXT, n INT, PRIMARY KEY (id, n)", "no primary key or unique index is exactly (id)"),
        ("id INT PRIMARY KEY, city TEXT, n INT, x INT NOT NULL", "'x' needs a value"),
        ("id INT PRIMARY KEY, city INT, n INT", "would change STRING values"),
    ],
)
def test_a_table_that_cannot_keep_the_promise_is_refused(widen, db, columns, words):
    db.run(f"CREATE TABLE t ({columns})")
    assert words in widen.check(copy(Changes(widen, COLUMNS), db), exits=2).stderr


def test_values_of_a_second_unique_index_may_change_places(widen, db):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, city VARCHAR(9), n INT UNIQUE)")
    src = Changes(widen, COLUMNS)
    src.put((1, "a", 1), (2, "b", 2), (3, "c", 3))
    widen.catch_up(copy(src, db))
    src.put((1, "a", 2), (2, "b", 3), (3, "c", 1))
    widen.catch_up()
    rows = [(1, "a", 2), (2, "b", 3), (3, "c", 1)]
    same_rows(db.run("SELECT * FROM t"), rows)

    src.put((4, "twin", 1))
    assert "that index" in widen.catch_up(exits=1).stderr
    same_rows(db.run("SELECT * FROM t"), rows)


def test_two_pipelines_fill_one_row(widen, db):
    def fill(column, src):
        sql = f"""{src.sql}CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, a INT, b INT) {db.target("t")};
                  INSERT INTO t (id, {column}) SELECT * FROM {column};"""
        widen.run(sql, "--state", widen.folder / f"{column}.state")

    a, b = (Changes(widen, ["id INT", "v INT"], name=name) for name in "ab")
    a.put((1, 10), (2, 20), (3, 30))
    b.put((1, 11), (2, 21), (4, 41))
    fill("a", a)
    fill("b", b)
    same_rows(db.run("SELECT * FROM t"), [(1, 10, 11), (2, 20, 21), (3, 30, None), (4, None, 41)])

    a.put((1, 12))
    a.delete((2,), (3,))
    fill("a", a)
    same_rows(db.run("SELECT * FROM t"), [(1, 12, 11), (2, None, 21), (4, None, 41)])


def test_two_targets_may_share_a_table_that_neither_owns(widen, db):
    src = Changes(widen, COLUMNS)
    src.put((1, "a", 1), (2, "b", 2))
    second = f"CREATE TABLE twin {db.target('t')} AS SELECT * FROM src WHERE id = 2;"
    both = copy(src, db, "SELECT * FROM src WHERE id = 1") + second
    widen.run(both)
    same_rows(db.run("SELECT * FROM t"), [(1, "a", 1), (2, "b", 2)])
    db.run("DROP TABLE t")
    widen.run(copy(src, db))
    assert "another target of this pipeline" in widen.run(both, exits=2).stderr


@pytest.mark.parametrize("columns", [None, "id INT, city VARCHAR(20)"])
def test_kills_lose_and_double_nothing(widen, db, columns):
    if columns:
        db.run(f"CREATE TABLE t ({columns})")
    src = Changes(widen, COLUMNS)
    src.put((1, "Bonn"))
    for turn in range(10):
        widen.append("visits.jsonl", [{"id": 1}] * 3000)
        running = widen.start(src.sql + LOG_WITH_CITIES.format(db.target("t")))
        time.sleep(turn * 0.015)
        running.kill()
    widen.catch_up()
    same_rows(db.run("SELECT id, city, COUNT(*) FROM t GROUP BY id, city"), [(1, "Bonn", 30000)])


def test_names_stay_text(widen, db):
    src = Changes(widen, COLUMNS)
    src.put((1, "'); DROP TABLE x; --", 1))
    target = db.target("a''b\"c")
    widen.run(f"{src.sql}CREATE TABLE t {target} AS SELECT id AS `select`, city AS `x``\"'y` FROM src;")
    same_rows(db.run("SELECT `select`, `x``\"'y` FROM `a'b\"c`"), [(1, "'); DROP TABLE x; --")])
