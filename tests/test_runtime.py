"""What only a live process shows: kills, signals, watermarks, fairness and the progress bar."""

import json
import os
import pty
import random
import subprocess
import time

import pytest

from harness import eventually, same_rows, sqlite_target
from harness.widen import BINARY


def table(name, columns, options="", file_format="json"):
    return (
        f"CREATE TABLE {name} ({columns}) WITH ('connector' = 'filesystem', 'path' = '{name}.jsonl', "
        f"'format' = '{file_format}'{options});\n"
    )


FOLLOWED = ", 'source.monitor-interval' = '20 ms'"


def star(options=""):
    return table("orders", "id INT PRIMARY KEY NOT ENFORCED, shop INT, amount INT", options) + table(
        "shops", "id INT PRIMARY KEY NOT ENFORCED, city STRING", options
    )


CHANGELOG = "WITH ('connector' = 'filesystem', 'path' = 'log.json', 'format' = 'debezium-json')"
WIDE = "SELECT o.id, o.amount, s.city FROM orders o LEFT JOIN shops s ON s.id = o.shop"


def test_kills_at_any_moment_lose_and_double_nothing(widen):
    sql = (
        star()
        + f"CREATE TABLE wide {sqlite_target('wide')} AS {WIDE};"
        + f"CREATE TABLE cities {sqlite_target('cities')} AS "
        + "SELECT city, SUM(amount) FROM wide GROUP BY city;"
        + f"CREATE TABLE log {CHANGELOG} AS SELECT * FROM wide;"
    )
    chance = random.Random(1)
    orders, shops, usual = {}, {}, 0.3
    for _ in range(3):
        new_orders = [
            {"id": chance.randrange(60_000), "shop": chance.randrange(12), "amount": chance.randrange(100)}
            for _ in range(50_000)
        ]
        new_shops = [{"id": chance.randrange(10), "city": f"city {chance.randrange(5)}"} for _ in range(6)]
        widen.append("orders.jsonl", new_orders)
        widen.append("shops.jsonl", new_shops)
        orders |= {order["id"]: order for order in new_orders}
        shops |= {shop["id"]: shop["city"] for shop in new_shops}
        for _ in range(6):
            running = widen.start(sql)
            time.sleep(chance.uniform(0, usual))
            running.kill()
        began = time.monotonic()
        widen.catch_up(sql)
        usual = max(usual, time.monotonic() - began)

    wanted = {key: (key, order["amount"], shops.get(order["shop"])) for key, order in orders.items()}
    same_rows(widen.rows("SELECT * FROM wide"), wanted.values())
    same_rows(widen.rows("SELECT * FROM cities"), widen.rows("SELECT city, sum(amount) FROM wide GROUP BY 1"))
    replayed = {}
    for change in map(json.loads, (widen.folder / "log.json").read_text().splitlines()):
        if before := change.get("before"):
            assert replayed.pop(before["id"]) == tuple(before.values())
        if after := change.get("after"):
            assert replayed.setdefault(after["id"], row := tuple(after.values())) is row
    assert replayed == wanted


def test_fresh_facts_overtake_the_repair_of_a_row_that_all_facts_use(widen):
    facts, padding = 400_000, "x" * 200  # more than an outbox takes at once
    sql = star() + f"CREATE TABLE log {CHANGELOG} AS {WIDE};"
    widen.append("shops.jsonl", [{"id": 1, "city": "old" + padding}, {"id": 2, "city": "small"}])
    widen.append("orders.jsonl", "".join(f'{{"id":{i},"shop":1}}\n' for i in range(facts)))
    widen.append("orders.jsonl", [{"id": -1, "shop": 2}])
    widen.catch_up(sql)
    log = widen.folder / "log.json"
    loaded = log.stat().st_size

    widen.append("shops.jsonl", [{"id": 1, "city": "new" + padding}, {"id": 2, "city": "tiny"}])
    widen.append("orders.jsonl", [{"id": -2, "shop": 1}])
    widen.catch_up(sql)
    changes = log.read_bytes()[loaded:]
    log.unlink()
    assert changes.count(b'"city":"new') == facts + 1
    assert changes.index(b'"tiny"') < len(changes) / 4
    assert changes.count(b'"id":-2,') == 1
    assert changes.index(b'"id":-2,') < len(changes) * 3 / 4


def test_a_signal_ends_the_run_cleanly_and_lookup_works_beside_it(widen):
    widen.append("shops.jsonl", [{"id": 1, "city": "Bonn"}])
    widen.append("orders.jsonl", [{"id": 1, "shop": 1, "amount": 5}])
    running = widen.start(star(FOLLOWED) + f"CREATE TABLE wide {sqlite_target('wide')} AS {WIDE};")
    eventually(lambda: same_rows(widen.rows("SELECT * FROM wide"), [(1, 5, "Bonn")]))
    found = widen.command("lookup", widen.file, "shops", 1, "--state", widen.state)
    assert json.loads(found.stdout) == {"id": 1, "city": "Bonn"}
    assert "another widen is using it" in widen.catch_up(exits=1).stderr
    assert running.stop().stdout == ""


def test_caught_up_means_that_the_target_has_the_rows(widen):
    widen.append("orders.jsonl", '{"id":1}\n' * 1_000_000)
    running = widen.start(table("orders", "id INT", FOLLOWED) + "CREATE TABLE t AS SELECT * FROM orders;")
    running.wait_for_log("caught up")
    assert widen.rows("SELECT count(*) FROM t", "p.db") == [(1_000_000,)]


def test_finite_files_need_no_state_and_no_connector(widen):
    widen.append("shops.jsonl", [{"id": 1, "city": "Bonn"}])
    widen.append("orders.jsonl", [{"id": 1, "shop": 1, "amount": 5}])
    widen.run(star() + f"CREATE TABLE wide AS {WIDE};")
    same_rows(widen.rows("SELECT * FROM wide", "p.db"), [(1, 5, "Bonn")])
    assert json.loads(widen.command("lookup", widen.file, "shops", 1).stdout)["city"] == "Bonn"
    assert not widen.file.with_suffix(".state").exists()


def test_a_second_throwaway_run_doubles_no_dead_letter_and_a_missing_file_empties_no_table(widen):
    widen.append("orders.jsonl", '{"id":1}\n{"id":"x"}\n')
    source = table("orders", "id INT", ", 'json.ignore-parse-errors' = 'true'")
    widen.run(source + "CREATE TABLE t AS SELECT * FROM orders;")
    widen.run()
    assert len((widen.folder / "p.state/dead-letters.orders.jsonl").read_text().splitlines()) == 1
    (widen.folder / "orders.jsonl").unlink()
    widen.run(exits=2)
    assert widen.rows("SELECT * FROM t", "p.db") == [(1,)]


def test_check_notices_a_query_that_no_longer_fits_the_state(widen):
    widen.append("orders.jsonl", [{"id": 1}])
    sql = table("orders", "id INT") + "CREATE TABLE t AS SELECT * FROM orders"
    widen.catch_up(sql)
    widen.check(sql, "--state", widen.state)
    assert "has changed" in widen.check(sql + " WHERE id > 1", "--state", widen.state, exits=2).stderr


def test_check_prints_the_plan_and_writes_nothing(widen):
    widen.append("shops.jsonl", "")
    widen.append("orders.jsonl", "")
    done = widen.check(star() + f"SET 'parallelism.default' = '4'; CREATE TABLE wide AS {WIDE};")
    assert "left join shops (id = shop, always current)" in done.stdout
    assert done.stderr.count("parallelism.default") == 1
    assert not (widen.folder / "p.db").exists()


def test_a_terminal_gets_a_bar_with_an_estimate(widen):
    widen.append("orders.jsonl", '{"id":1}\n' * 3_000_000)
    widen.file.write_text(
        table("orders", "id INT") + "CREATE TABLE t WITH ('connector' = 'blackhole') AS "
        "SELECT SHA512(SHA512(CAST(id AS STRING))) FROM orders;"
    )
    screen, terminal = pty.openpty()
    with subprocess.Popen([BINARY, "run", widen.file], stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b" left" not in shown:
            shown += os.read(screen, 4096)  # fails once the run is over
        process.terminate()
    os.close(screen)
    assert b"\r\x1b[K[" in shown
    assert b"%, " in shown


EVENTS = "id INT, at TIMESTAMP(3), WATERMARK FOR at AS at - INTERVAL '1' SECOND"


def windows(source, size="'1' HOUR"):
    return (
        "CREATE TABLE counts WITH ('connector' = 'filesystem', 'path' = 'counts.csv', 'format' = 'csv') AS "
        f"SELECT DATE_FORMAT(window_start, 'HH:mm:ss'), COUNT(*) "
        f"FROM TABLE(TUMBLE(TABLE {source}, DESCRIPTOR(at), "
        f"INTERVAL {size})) GROUP BY window_start, window_end;"
    )


def events(*times):
    return [{"id": number, "at": f"2024-01-01 {at}"} for number, at in enumerate(times)]


def counts(widen):
    path = widen.folder / "counts.csv"
    return path.read_text().split() if path.exists() else []


@pytest.mark.parametrize("dead_letter", ["", ", 'errors.dead-letter' = 'late.jsonl'"])
def test_a_window_is_sent_once_and_a_row_too_late_for_it_is_a_bad_record(widen, dead_letter):
    sql = table("a", EVENTS, FOLLOWED + dead_letter) + windows("a")
    widen.append("a.jsonl", events("09:10:00", "10:30:00", "09:20:00"))
    assert "1 rows wait" in widen.catch_up(sql).stderr
    assert counts(widen) == ["09:00:00,2"]

    widen.append("a.jsonl", events("10:05:00", "09:30:00", "11:00:01"))
    done = widen.catch_up(sql, exits=0 if dead_letter else 1)
    if not dead_letter:
        assert "too late for counts" in done.stderr
        assert "09:30:00" in done.stderr
        assert counts(widen) == ["09:00:00,2"]
        widen.catch_up(sql.replace(FOLLOWED, FOLLOWED + ", 'errors.dead-letter' = 'late.jsonl'"))
    assert counts(widen) == ["09:00:00,2", "10:00:00,2"]
    (letter,) = map(json.loads, (widen.folder / "late.jsonl").read_text().splitlines())
    assert json.loads(letter["record"]) == {"id": 1, "at": "2024-01-01 09:30:00.000"}


def test_idle_sources_do_not_stall_a_window(widen):
    widen.append("a.jsonl", events("09:00:00", "09:00:10"))
    widen.append("b.jsonl", "")
    running = widen.start(
        "SET 'table.exec.source.idle-timeout' = '200 ms';"
        + table("a", EVENTS, FOLLOWED)
        + table("b", EVENTS, FOLLOWED)
        + "CREATE VIEW ab AS SELECT * FROM a UNION ALL SELECT * FROM b;"
        + windows("ab", "'1' SECOND")
    )
    eventually(lambda: counts(widen) == ["09:00:00,1", "09:00:10,1"])
    running.stop()


def test_state_lies_beside_the_file_and_the_machines_zone_counts_for_nothing(widen):
    widen.env["TZ"] = "Asia/Tokyo"
    widen.append("orders.jsonl", [{"at": "2024-01-01 23:00:00Z"}])
    source = table("orders", "at TIMESTAMP_LTZ(0)", FOLLOWED)
    for _ in range(2):
        widen.run(source + "CREATE TABLE t AS SELECT CAST(at AS DATE) FROM orders;", "--until-caught-up")
        assert widen.rows("SELECT * FROM t", "p.db") == [("2024-01-01",)]
    assert (widen.folder / "p.state/FORMAT").exists()
