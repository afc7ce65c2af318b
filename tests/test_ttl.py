"""'table.exec.state.ttl' drops old facts from the state, and from nowhere else."""

import json
import time

from harness import eventually, same_rows, sqlite_target
from harness.changes import FOLLOWED, Changes

TTL = "SET 'table.exec.state.ttl' = '1 s';"
JOINED = "FROM facts f JOIN names n ON n.k = f.k"


def pipeline(widen, facts_sql, options=""):
    names = Changes(widen, ["k INT", "name STRING"], key="k", name="names", options=options)
    names.put((1, "one"))
    return names, (
        f"{TTL}{facts_sql}{names.sql}"
        f"CREATE TABLE wide {sqlite_target('wide')} AS SELECT f.id, n.name {JOINED};"
        f"CREATE TABLE counts {sqlite_target('counts')} AS SELECT n.name, COUNT(*) {JOINED} GROUP BY n.name;"
    )


def log(options=""):
    return (
        "CREATE TABLE facts (id INT, k INT) WITH "
        f"('connector' = 'filesystem', 'path' = 'facts.csv', 'format' = 'csv'{options});"
    )


def let_facts_expire(widen):
    time.sleep(1.1)
    widen.catch_up()


def test_dropped_facts_stay_in_targets_and_are_no_longer_repaired(widen):
    widen.append("facts.csv", "1,1\n2,1\n")
    names, sql = pipeline(widen, log())
    widen.catch_up(sql)
    let_facts_expire(widen)
    widen.append("facts.csv", "3,1\n")
    names.put((1, "uno"))
    widen.catch_up()
    same_rows(widen.rows("SELECT id, name FROM wide"), [(1, "one"), (2, "one"), (3, "uno")])
    same_rows(widen.rows("SELECT * FROM counts"), [("one", 2), ("uno", 1)])
    report = widen.command("verify", widen.file, "--state", widen.state, "--repair").stdout
    assert "the TTL drops its facts" in report
    assert widen.rows("SELECT COUNT(*) FROM wide") == [(3,)]


def test_a_change_to_a_dropped_fact_is_a_bad_record_until_a_rebuild(widen):
    facts = Changes(widen, ["id INT", "k INT"], name="facts", options=", 'errors.dead-letter' = 'bad.jsonl'")
    facts.put((1, 1), (2, 1), (3, 1))
    widen.catch_up(pipeline(widen, facts.sql)[1])
    let_facts_expire(widen)
    facts.put((1, 2), (9, 1))
    facts.delete((2,))
    widen.catch_up()
    causes = [json.loads(line)["cause"] for line in (widen.folder / "bad.jsonl").read_text().splitlines()]
    assert [cause.split(" a fact that the TTL")[0] for cause in causes] == ["it updates", "it deletes"]
    same_rows(widen.rows("SELECT * FROM counts"), [("one", 4)])
    widen.command("rebuild", widen.file, "--state", widen.state)
    same_rows(widen.rows("SELECT * FROM counts"), [("one", 2)])
    same_rows(widen.rows("SELECT * FROM wide"), [(3, "one"), (9, "one")])


def test_the_last_row_of_a_key_wins_across_expiry(widen):
    widen.append("facts.csv", "1,1\n1,2\n2,1\n")
    target = f"CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED, k INT) {sqlite_target('t')};"
    widen.catch_up(f"{TTL}{log()}{target} INSERT INTO t SELECT * FROM facts")
    let_facts_expire(widen)
    widen.append("facts.csv", "2,3\n2,4\n3,1\n")
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM t"), [(1, 2), (2, 4), (3, 1)])


def test_disk_stops_growing_under_endless_facts(widen):
    names = Changes(widen, ["k INT", "name STRING"], key="k", name="names", options=FOLLOWED)
    names.put((1, "one"))
    widen.append("facts.csv", "")
    run = widen.start(
        f"SET 'table.exec.state.ttl' = '100 ms'; {log(FOLLOWED)}{names.sql} CREATE TABLE counts "
        f"{sqlite_target('counts')} AS SELECT n.name, COUNT(f.id) AS n {JOINED} GROUP BY n.name;"
    )
    batch = 100_000
    sizes = []
    for number in range(1, 17):
        widen.append("facts.csv", "123456789,1\n" * batch)
        eventually(lambda rows=number * batch: widen.rows("SELECT n FROM counts") == [(rows,)])
        time.sleep(0.2)
        sizes.append((widen.state / "data.mdb").stat().st_size)
    run.stop()
    assert sizes[-1] < 2 * sizes[3] < 16 * batch * 20
