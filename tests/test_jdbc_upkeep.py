"""`verify`, `rebuild` and schema changes on the 'jdbc' targets."""

import random
import shutil
import time

import pytest

from harness import eventually, same_rows
from harness.changes import FOLLOWED, Changes
from harness.checks import QueryError
from harness.products import file_table
from harness.values import OF_EVERY_TYPE, cast_to_types

COLUMNS = ["id INT", "city STRING", "n INT"]
VISITS = file_table("visits", "id INT")
ROWS = [(1, "Bonn", 1), (2, None, 2), (3, "Ulm", None)]


def upkeep(widen, *command, exits=0):
    return widen.command(*command, widen.file, "--state", widen.state, exits=exits)


def copy(src, db, query="SELECT * FROM src"):
    return f"{src.sql}CREATE TABLE t {db.target('t')} AS {query};"


@pytest.fixture
def src(widen):
    changes = Changes(widen, COLUMNS, options=FOLLOWED)
    changes.put(*ROWS)
    return changes


def test_every_type_is_read_back_as_it_was_written(widen, db):
    src = Changes(widen, ["id INT", *(f"c{i} STRING" for i in range(len(OF_EVERY_TYPE)))])
    src.put((1, *(text for _, text in OF_EVERY_TYPE)), (2,))
    widen.catch_up("SET 'table.local-time-zone' = 'Europe/Berlin';" + copy(src, db, cast_to_types()))
    upkeep(widen, "verify")
    before = db.run("SELECT * FROM t ORDER BY id")
    db.run("UPDATE t SET " + ", ".join(f"c{i} = NULL" for i in range(len(OF_EVERY_TYPE))))
    upkeep(widen, "verify", exits=3)
    upkeep(widen, "verify", "--repair")
    assert db.run("SELECT * FROM t ORDER BY id") == before


def test_damage_is_found_and_mended(widen, db, src):
    widen.append("visits.jsonl", [{"id": i} for i in (1, 1, 2, 3)])
    widen.catch_up(
        f"""{copy(src, db)}
        {VISITS}
        CREATE TABLE cities {db.target("cities")} AS SELECT city, SUM(id) AS total FROM src GROUP BY city;
        CREATE TABLE log {db.target("log")} AS SELECT v.id, city FROM visits v JOIN src s ON s.id = v.id;"""
    )
    tables = {table: db.run(f"SELECT * FROM {table}") for table in ("t", "cities", "log")}
    for table, column in [("t", "n"), ("cities", "total"), ("log", "id")]:
        db.run(f"UPDATE {table} SET {column} = 77 WHERE city IS NULL")
        db.run(f"DELETE FROM {table} WHERE city = 'Bonn'")
    db.run("INSERT INTO t VALUES (9, 'stray', 9)")
    db.run("INSERT INTO cities (city, total) VALUES ('stray', 9)")

    found = upkeep(widen, "verify", exits=3).stdout
    assert all(table in found for table in tables)
    assert len(db.run("SELECT * FROM t WHERE n = 77")) == 1
    upkeep(widen, "verify", "--repair")
    for table, rows in tables.items():
        same_rows(db.run(f"SELECT * FROM {table}"), rows)
    src.put((1, "Jena", 1))
    widen.catch_up()
    same_rows(db.run("SELECT * FROM log"), [(1, "Jena"), (1, "Jena"), (2, None), (3, "Ulm")])
    upkeep(widen, "verify")


@pytest.mark.parametrize("loss", ["state", "newer state", "table"])
@pytest.mark.parametrize("command", [["verify", "--repair"], ["rebuild"]], ids=" ".join)
def test_a_table_is_taken_over(widen, db, src, loss, command):
    widen.catch_up(copy(src, db))
    shutil.copytree(widen.state, widen.folder / "backup")
    src.put((4, "Jena", 4))
    widen.catch_up()
    src.delete((1,), (4,))
    if loss == "table":
        db.run("DROP TABLE t")
    else:
        shutil.rmtree(widen.state)
        if loss == "newer state":
            (widen.folder / "backup").rename(widen.state)
    assert "rebuild" in widen.catch_up(exits=1).stderr
    upkeep(widen, *command)
    same_rows(db.run("SELECT * FROM t"), ROWS[1:])
    src.put((5, "Kiel", 5))
    widen.catch_up()
    same_rows(db.run("SELECT * FROM t"), [*ROWS[1:], (5, "Kiel", 5)])


@pytest.mark.parametrize("command", [["verify", "--repair"], ["rebuild"]], ids=" ".join)
def test_a_users_table_is_mended_in_place_and_keeps_what_others_wrote(widen, db, src, command):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, city VARCHAR(20), n INT, note VARCHAR(20))")
    widen.catch_up(copy(src, db))
    db.run("INSERT INTO t VALUES (9, 'theirs', 9, NULL)")
    db.run("UPDATE t SET note = 'kept' WHERE id = 1")
    upkeep(widen, "verify")
    db.run("UPDATE t SET city = 'wrong' WHERE id = 1")
    db.run("DELETE FROM t WHERE id = 2")
    upkeep(widen, "verify", exits=3)
    upkeep(widen, *command)
    wanted = [(1, "Bonn", 1, "kept"), (2, None, 2, None), (3, "Ulm", None, None), (9, "theirs", 9, None)]
    same_rows(db.run("SELECT * FROM t"), wanted)


def test_a_users_table_without_a_key_gets_no_row_twice(widen, db):
    db.run("CREATE TABLE t (id INT)")
    widen.append("visits.jsonl", [{"id": i} for i in (1, 1, 2)])
    widen.catch_up(f"""
        {VISITS}
        CREATE TABLE t {db.target("t")} AS SELECT * FROM visits;""")
    for command in [["verify"], ["verify", "--repair"], ["rebuild"]]:
        upkeep(widen, *command)
        same_rows(db.run("SELECT * FROM t"), [(1,), (1,), (2,)])
    db.run("DELETE FROM t WHERE id = 1")
    db.run("INSERT INTO t VALUES (1)")
    running = widen.start(widen.file.read_text().replace("'json'", "'json'" + FOLLOWED))
    running.wait_for_log("caught up")
    assert "only while the run is stopped" in upkeep(widen, "verify", "--repair", exits=3).stdout
    upkeep(widen, "rebuild")
    assert "t is not computed anew" in running.stop().stderr
    upkeep(widen, "verify", "--repair")
    same_rows(db.run("SELECT * FROM t"), [(1,), (1,), (2,)])


def test_readers_see_the_old_table_or_the_new_one_through_a_rebuild_and_kills(widen, db, src):
    rows = 20_000
    src.put(*((i, "a", 1) for i in range(rows)))
    widen.catch_up(copy(src, db))
    db.run("CREATE INDEX by_n ON t (n)")
    chance, began = random.Random(1), time.monotonic()
    upkeep(widen, "rebuild")
    usual = time.monotonic() - began
    widen.file.write_text(copy(src, db, "SELECT id, 2 * n AS n FROM src"))
    for _ in range(4):
        rebuilding = widen.spawn("rebuild", widen.file, "--state", widen.state)
        end = time.monotonic() + chance.uniform(0, usual)
        while time.monotonic() < end:
            [(count, total)] = db.run("SELECT COUNT(*), SUM(n) FROM t")
            assert (int(count), int(total)) in [(rows, rows), (rows, 2 * rows)]
            time.sleep(0.02)
        rebuilding.kill()
    upkeep(widen, "rebuild")
    same_rows(db.run("SELECT * FROM t"), [(i, 2) for i in range(rows)])
    with pytest.raises(QueryError, match=r"already exists|Duplicate key name"):
        db.run("CREATE INDEX by_n ON t (n)")
    assert sorted(db.tables()) == ["_widen_writers", "t"]
    same_rows(db.run("SELECT table_name FROM _widen_writers"), [["t"]])


# A statement at the source, and then the target's columns and rows.
ALTERATIONS = [
    ("ADD m INT DEFAULT 7", "id, a, b, m", [(1, "x", 10, 7)]),
    ("CHANGE a city VARCHAR(9)", "id, city, b, m", [(1, "x", 10, 7)]),
    ("CHANGE b m INT, CHANGE m b INT", "id, city, m, b", [(1, "x", 10, 7)]),
    ("MODIFY m DECIMAL(20, 2); UPDATE s SET m = 12345678901.25", "id, m", [(1, "12345678901.25")]),
    ("CHANGE city town VARCHAR(9), ADD city INT DEFAULT 3", "id, town, city", [(1, "x", 3)]),
    ("DROP b; INSERT INTO s (id, town) VALUES (2, 'y')", "id, town, b", [(1, "x", 7), (2, "y", None)]),
    ("ADD b VARCHAR(9) DEFAULT 'new'", "id, b", [(1, "new"), (2, "new")]),
    ("MODIFY id BIGINT; UPDATE s SET id = 1e10 WHERE id = 2", "id, town", [(1, "x"), (10**10, "y")]),
]


@pytest.fixture
def altered(mariadb, db):
    """The SQL of a copy of the table `s`."""
    mariadb("CREATE TABLE s (id INT PRIMARY KEY, a VARCHAR(9), b INT); INSERT INTO s VALUES (1, 'x', 10)")
    return f"{mariadb.catalog()}CREATE TABLE t {db.target('t')} AS SELECT * FROM shop.s;"


@pytest.mark.parametrize("is_running", [True, False], ids=["running", "stopped"])
def test_the_table_follows_its_source(widen, db, mariadb, altered, is_running):
    widen.catch_up(altered)
    running = is_running and widen.start()
    for alteration, columns, rows in ALTERATIONS:
        mariadb(f"ALTER TABLE s {alteration}")
        if not running:
            widen.catch_up()
        eventually(lambda c=columns, wanted=rows: same_rows(db.run(f"SELECT {c} FROM t"), wanted))
    upkeep(widen, "verify")


def test_a_users_table_is_not_altered_but_the_statement_is_given(widen, db, mariadb, altered):
    db.run("CREATE TABLE t (id INT PRIMARY KEY, a VARCHAR(9), b INT)")
    widen.catch_up(altered)
    mariadb("ALTER TABLE s ADD m INT DEFAULT 7; INSERT INTO s VALUES (2, 'y', 20, 8)")
    message = widen.catch_up(exits=1).stderr
    db.run(message[message.index("ALTER TABLE") :].strip())
    widen.catch_up()
    same_rows(db.run("SELECT * FROM t"), [(1, "x", 10, 7), (2, "y", 20, 8)])
