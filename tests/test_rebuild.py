"""What may change in a pipeline's file, and how `widen rebuild` applies the rest."""

import json
import os
import random
import sqlite3
import time

import pytest

from harness import eventually, same_rows, sqlite_target
from harness.changes import FOLLOWED, Changes

AS_OF = "FROM orders o JOIN prices FOR SYSTEM_TIME AS OF o.at p ON p.id = o.product"


def day(number):
    return f"2025-01-{number:02} 00:00:00"


def table(name, query):
    return f"CREATE TABLE {name} {sqlite_target(name)} AS {query};\n"


def rebuild(widen, sql=None, exits=0):
    if sql is not None:
        widen.file.write_text(sql)
    return widen.command("rebuild", widen.file, "--state", widen.state, exits=exits)


@pytest.fixture
def source(widen):
    changes = Changes(widen, ["id INT", "k INT", "v INT"], options=FOLLOWED)
    changes.put((1, 1, 10), (2, 1, 20), (3, 2, 30))
    return changes


def test_comments_layout_and_order_need_no_rebuild(widen, source):
    copy = table("copy", "SELECT id, v FROM src WHERE v > 10")
    sums = table("sums", "SELECT k, SUM(v) AS v FROM src GROUP BY k")
    widen.catch_up(source.sql + copy + sums)
    source.put((4, 2, 40))
    view = "CREATE VIEW large AS SELECT * FROM src AS s WHERE s.v > 10; -- the same rows\n"
    run = widen.catch_up(source.sql + sums + view + table("copy", "SELECT id,\n v FROM large"))
    assert "1 changes read, 2 rows written" in run.stderr
    same_rows(widen.rows("SELECT * FROM sums"), [(1, 30), (2, 70)])


def test_an_insert_is_added_removed_and_added_again(widen, source):
    copy = table("copy", "SELECT id, k FROM src")
    sums = table("sums", "SELECT k, SUM(v) AS v FROM src GROUP BY k")
    widen.catch_up(source.sql + copy)
    assert "2 rows written" in widen.catch_up(source.sql + copy + sums).stderr
    same_rows(widen.rows("SELECT * FROM sums"), [(1, 30), (2, 30)])

    source.delete((3,))
    assert "sums is no longer written" in widen.catch_up(source.sql + copy).stderr
    same_rows(widen.rows("SELECT * FROM sums"), [(1, 30), (2, 30)])
    widen.catch_up(source.sql + copy + sums)
    same_rows(widen.rows("SELECT * FROM sums"), [(1, 30)])
    same_rows(widen.rows("SELECT * FROM copy"), [(1, 1), (2, 1)])


def test_a_declared_type_may_grow(widen, source):
    targets = table("copy", "SELECT * FROM src") + table("counts", "SELECT k, COUNT(*) FROM src GROUP BY k")
    widen.catch_up(source.sql + targets)
    source.put((2**40, 2**41, 1))
    widen.catch_up(source.sql.replace("id INT, k INT", "id BIGINT, k BIGINT") + targets)
    same_rows(widen.rows("SELECT * FROM counts"), [(1, 2), (2, 1), (2**41, 1)])


@pytest.mark.parametrize(
    "changed",
    ["SELECT id, v FROM src WHERE v > 10", "SELECT id, v + 1 AS v FROM src", "SELECT id, v, k FROM src"],
)
def test_a_changed_query_is_refused_by_run_and_applied_by_rebuild(widen, source, changed):
    widen.catch_up(source.sql + table("t", "SELECT id, v FROM src"))
    refusal = widen.catch_up(source.sql + table("t", changed), exits=2).stderr
    assert "no longer fits" in refusal
    assert "widen rebuild" in refusal
    rebuild(widen)
    source.put((4, 2, 40))
    widen.catch_up()
    widen.rows("CREATE TABLE src (id, k, v)")
    widen.rows("INSERT INTO src VALUES (1, 1, 10), (2, 1, 20), (3, 2, 30), (4, 2, 40)")
    same_rows(widen.rows("SELECT * FROM t"), widen.rows(changed))


def test_history_survives_rebuilds_and_queries_that_do_not_read_it(widen, mariadb):
    mariadb(
        "CREATE TABLE prices (id INT PRIMARY KEY, price INT, note TEXT, since DATETIME);"
        "CREATE TABLE orders (id INT PRIMARY KEY, product INT, at DATETIME);"
        f"INSERT INTO prices VALUES (1, 10, 'old', '{day(1)}');"
        f"INSERT INTO orders VALUES (1, 1, '{day(2)}'), (2, 1, '{day(4)}')"
    )
    options = f"'connector' = 'mysql-cdc', {mariadb.options()}"
    head = (
        f"CREATE TABLE orders WITH ({options}, 'table-name' = 'orders');"
        "CREATE TABLE prices (id INT PRIMARY KEY NOT ENFORCED, price INT, note STRING, since TIMESTAMP(0),"
        f"WATERMARK FOR since AS since) WITH ({options}, 'table-name' = 'prices');"
    )
    widen.catch_up(head + table("t", f"SELECT o.id, p.price {AS_OF}"))
    mariadb(f"UPDATE prices SET price = 11, note = 'new', since = '{day(3)}'")
    widen.catch_up()

    rebuild(widen, head + table("t", f"SELECT o.id, p.price, p.note {AS_OF}"))
    same_rows(widen.rows("SELECT * FROM t"), [(1, 10, "old"), (2, 11, "new")])
    rebuild(widen, head + table("t", "SELECT o.id, p.price FROM orders o JOIN prices p ON p.id = o.product"))
    same_rows(widen.rows("SELECT * FROM t"), [(1, 11), (2, 11)])
    rebuild(widen, head + table("t", "SELECT id FROM orders"))
    rebuild(widen, head + table("t", f"SELECT o.id, p.note {AS_OF}"))
    same_rows(widen.rows("SELECT * FROM t"), [(1, "old"), (2, "new")])
    history = widen.command("lookup", widen.file, "prices", "1", "--state", widen.state).stdout
    assert [json.loads(line)["price"] for line in history.splitlines()] == [10, 11]


def test_a_running_pipeline_takes_the_new_file_and_survives_a_wrong_one(widen, source):
    run = widen.start(source.sql + table("t", "SELECT id, v FROM src"))
    run.wait_for_log("caught up")
    assert "unknown" in rebuild(widen, source.sql + table("t", "SELECT nope FROM src"), exits=2).stderr

    names = "CREATE TABLE names (k INT PRIMARY KEY NOT ENFORCED, name STRING) WITH ("
    names += f"'connector' = 'filesystem', 'path' = 'names.jsonl', 'format' = 'json'{FOLLOWED});"
    widen.append("names.jsonl", [{"k": 1, "name": "one"}, {"k": 2, "name": "two"}])
    rebuild(widen, source.sql + names + table("t", "SELECT id, name FROM src JOIN names ON names.k = src.k"))
    same_rows(widen.rows("SELECT * FROM t"), [(1, "one"), (2, "one"), (3, "two")])
    source.delete((1,))
    widen.append("names.jsonl", [{"k": 2, "name": "deux"}])
    eventually(lambda: same_rows(widen.rows("SELECT * FROM t"), [(2, "one"), (3, "deux")]))
    run.stop()


def test_a_rebuild_goes_on_after_kills(widen):
    rows = 60_000
    widen.append("log.csv", "".join(f"{i},{i % 100}\n" for i in range(rows)))
    file = "WITH ('connector' = 'filesystem', 'path' = 'log.csv', 'format' = 'csv');"
    head = (
        f"CREATE TABLE log (id INT, k INT) {file} CREATE TABLE src (id INT PRIMARY KEY "
        f"NOT ENFORCED, k INT) {file}"
    )

    def targets(factor):
        sums = table("sums", f"SELECT k, COUNT(*) * {factor} AS n FROM log GROUP BY k")
        return head + sums + table("copy", f"SELECT id, {factor} AS n FROM src")

    widen.catch_up(targets(1))
    widen.file.write_text(targets(2))
    for pause in range(1, 1000):
        attempt = widen.spawn("rebuild", widen.file, "--state", widen.state)
        time.sleep(0.03 * pause)
        attempt.kill()
        totals = [widen.rows(f"SELECT SUM(n) FROM {name}")[0][0] for name in ("sums", "copy")]
        assert set(totals) <= {rows, 2 * rows}
        if attempt.process.returncode == 0:
            break
    assert totals == [2 * rows, 2 * rows]


def test_only_a_column_that_was_never_stored_is_refused(widen, kafka):
    topic = kafka.topic()
    kafka.produce(topic, [f'{{"id": {i}, "a": {i}, "b": {i}}}' for i in (1, 2, 3)])
    head = (
        "CREATE TABLE src (id INT PRIMARY KEY NOT ENFORCED, a INT, b INT) "
        f"WITH ('connector' = 'kafka', {kafka.options()}, 'topic' = '{topic}', 'format' = 'json');"
    )
    widen.catch_up(head + table("t", "SELECT id, a FROM src"))
    kafka.expire(topic, 2)
    refusal = rebuild(widen, head + table("t", "SELECT id, b FROM src"), exits=2).stderr
    assert "the column b of src was never stored" in refusal
    rebuild(widen, head + table("t", "SELECT id, -a AS a FROM src"))
    same_rows(widen.rows("SELECT * FROM t"), [(1, -1), (2, -2), (3, -3)])


def test_what_was_sent_to_a_log_is_not_sent_again(widen):
    widen.append("log.csv", "1,1\n2,2\n")
    file = "'connector' = 'filesystem', 'format' = 'csv', 'path' = "
    head = (
        f"CREATE TABLE log (a INT, b INT) WITH ({file}'log.csv'{FOLLOWED}); CREATE "
        f"TABLE t WITH ({file}'out') AS "
    )
    widen.catch_up(head + "SELECT a FROM log")
    assert "t is not computed anew" in rebuild(widen).stderr
    assert [file.read_text() for file in (widen.folder / "out").glob("[!.]*")] == ["1\n2\n"]
    assert "another name" in rebuild(widen, head + "SELECT b FROM log", exits=2).stderr


def test_the_old_table_stays_current_while_a_rebuild_waits(widen, source, redis):
    run = widen.start(source.sql + table("t", "SELECT id, v FROM src"))
    run.wait_for_log("caught up")
    redis.stop()
    names = (
        f"CREATE TABLE names (k INT PRIMARY KEY NOT ENFORCED, name STRING) WITH ({redis.options('names')});"
    )
    widen.file.write_text(
        source.sql + names + table("t", "SELECT id, name FROM src JOIN names ON names.k = src.k")
    )
    request = widen.spawn("rebuild", widen.file, "--state", widen.state)
    run.wait_for_log("names")
    source.put((4, 2, 40))
    source.delete((1,))
    eventually(lambda: same_rows(widen.rows("SELECT * FROM t"), [(2, 20), (3, 30), (4, 40)]))

    redis.start()
    request.wait()
    redis.put("names", 7, 1, k=7, name="seven")
    source.put((5, 7, 50))
    eventually(lambda: same_rows(widen.rows("SELECT * FROM t"), [(5, "seven")]))
    run.stop()


QUERIES = {
    "joined": "SELECT f.id, f.v, d.name FROM f LEFT JOIN d ON d.k = f.k",
    "sums": "SELECT d.name, SUM(f.v) AS v, COUNT(DISTINCT f.v) AS n FROM f JOIN d ON d.k = f.k "
    "GROUP BY d.name",
    "shares": "SELECT f.id, s.v FROM f JOIN (SELECT k, MAX(v) AS v FROM f GROUP BY k) s ON s.k = f.k",
    "tops": "SELECT k, id FROM (SELECT k, id, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC, id) AS n "
    "FROM f) WHERE n = 1",
    "logged": "SELECT d.name, COUNT(*) AS n FROM log JOIN d ON d.k = log.k GROUP BY d.name",
}


@pytest.mark.parametrize("seed", range(int(os.environ.get("WIDEN_SEEDS", "2"))))
def test_any_order_of_changes_edits_rebuilds_and_kills_ends_right(widen, seed):
    dice = random.Random(seed)
    facts = Changes(widen, ["id INT", "k INT", "v INT"], name="f", options=FOLLOWED)
    dimension = Changes(widen, ["k INT", "name STRING"], key="k", name="d", options=FOLLOWED)
    widen.append("log.csv", "")
    head = facts.sql + dimension.sql + "CREATE TABLE log (k INT) WITH "
    head += f"('connector' = 'filesystem', 'path' = 'log.csv', 'format' = 'csv'{FOLLOWED});"
    oracle = sqlite3.connect(":memory:")
    oracle.executescript(
        "CREATE TABLE f (id PRIMARY KEY, k, v); CREATE TABLE d (k PRIMARY KEY, name); CREATE TABLE log (k)"
    )

    def change():
        for changes, name, key, row in (
            (facts, "f", "id", (dice.randrange(30), dice.randrange(6), dice.randrange(9))),
            (dimension, "d", "k", (dice.randrange(6), dice.choice("abc"))),
        ):
            oracle.execute(f"DELETE FROM {name} WHERE {key} = {row[0]}")
            if dice.random() < 0.2:
                changes.delete(row[:1])
            else:
                changes.put(row)
                oracle.execute(f"INSERT INTO {name} VALUES {row}")
        k = dice.randrange(6)
        widen.append("log.csv", f"{k}\n")
        oracle.execute(f"INSERT INTO log VALUES ({k})")

    def write(least):
        chosen = dice.sample(sorted(QUERIES), dice.randint(1, len(QUERIES)))
        queries = {
            n: QUERIES[n].replace("FROM f", f"FROM (SELECT * FROM f WHERE v >= {least}) f") for n in chosen
        }
        widen.file.write_text(head + "".join(table(name, query) for name, query in queries.items()))
        return queries

    least = 0
    queries = write(least)
    run = widen.start()
    run.wait_for_log("caught up")
    for _ in range(6):
        action = dice.choice(["verify", "rebuild", "edit", "kill"])
        if action == "edit":
            run.kill()
            queries = write(least)
            run = widen.start()
            run.wait_for_log("caught up")
        else:
            if action != "verify":
                least = dice.randrange(4)
                queries = write(least)
            command = widen.spawn(action.replace("kill", "rebuild"), widen.file, "--state", widen.state)
            for _ in range(dice.randrange(40) if action == "kill" else 10**6):
                change()
                time.sleep(0.01)
                if command.process.poll() is not None:
                    break
            if action == "kill":
                command.kill()
                run.kill()
                change()
                rebuild(widen)
                run = widen.start()
                run.wait_for_log("caught up")
            else:
                command.wait()
        change()
        for name, query in queries.items():
            eventually(lambda n=name, q=query: same_rows(widen.rows(f"SELECT * FROM {n}"), oracle.execute(q)))
    run.stop()
