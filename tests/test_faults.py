"""Faults under constant change. WIDEN_FAULTS=1000 is the long form, and WIDEN_SEED picks other faults."""

import contextlib
import os
import time

import pytest

from faults.shop import Shop
from faults.storm import PATIENCE_SECONDS, WEIGHTS, Storm, schedule
from harness import eventually, require
from harness.changes import FOLLOWED, Changes
from harness.clickhouse import LIBRARY
from harness.kafka import JARS
from harness.mysql import server_binary
from harness.products import file_table
from harness.proxy import Proxy
from harness.redis import PROGRAM

FAULTS = int(os.environ.get("WIDEN_FAULTS", len(WEIGHTS) + 8))
SEED = int(os.environ.get("WIDEN_SEED", "1"))
FAULTS_BETWEEN_CHECKS = 100


def test_every_target_equals_the_batch_answer_after_faults(widen, capsys):
    is_installed = LIBRARY.exists() and (JARS / "pom.xml").exists() and PROGRAM and server_binary("mariadb")
    require(is_installed, "one of ClickHouse, Kafka, Redis and MariaDB")
    faults = schedule(SEED, FAULTS)

    def settle(label):
        paused, answers = time.monotonic(), shop.answers()
        for name, wanted in answers.items():
            assert wanted, f"{name} tests nothing"
            eventually(
                lambda n=name, w=wanted: storm.watch() or shop.compare(n, w), PATIENCE_SECONDS, pause=0.5
            )
        report(
            f"{label}: {sum(map(len, answers.values()))} rows are right "
            f"{time.monotonic() - paused:.0f} s after the last change; "
            f"memory at most {storm.peak_memory >> 20} MB"
        )

    def report(line):
        if FAULTS >= FAULTS_BETWEEN_CHECKS:
            with capsys.disabled():
                print(f"\n{time.monotonic() - started:5.0f} s  {line}", end="", flush=True)

    with contextlib.ExitStack() as stack:
        shop = Shop(widen, SEED, stack)
        storm, started = Storm(widen, shop), time.monotonic()
        for begin in range(0, FAULTS, FAULTS_BETWEEN_CHECKS):
            # A command holds the other faults up, so only the first round has any.
            with shop.changing(), storm.upkeep() if begin == 0 else contextlib.nullcontext():
                storm.inflict(faults[begin : begin + FAULTS_BETWEEN_CHECKS])
            settle(f"seed {SEED}, {storm.struck.total()} faults")
        report(", ".join(f"{count} {what} {whom}" for (what, whom), count in sorted(storm.struck.items())))
        report(f"commands meanwhile: {dict(storm.commands)}")
        report(f"servers that crashed by themselves: {dict(storm.crashes)}")

        if FAULTS >= FAULTS_BETWEEN_CHECKS:  # only timeouts of minutes end this one
            with shop.changing():
                time.sleep(2)
                for link in shop.links.values():
                    link.silence()
                time.sleep(5)
            settle("every connection silenced")
    assert storm.struck.total() == FAULTS
    assert storm.peak_memory < 200e6


@pytest.mark.parametrize("late", ["facts", "notes"], ids=["fresh facts", "the repair of one row"])
def test_an_outage_takes_bounded_memory(widen, redis, late):
    inputs = {  # 2 GB of output
        "facts": "".join(f'{{"id":{i},"note":1}}\n' for i in range(1_000_000)),
        "notes": [{"id": 1, "text": "x" * 2000}],
    }
    for table, records in inputs.items():
        widen.append(f"{table}.jsonl", "" if table == late else records)
    running = widen.start(
        file_table("facts", "id INT PRIMARY KEY NOT ENFORCED, note INT", FOLLOWED)
        + file_table("notes", "id INT PRIMARY KEY NOT ENFORCED, text STRING", FOLLOWED)
        + f"CREATE TABLE t WITH ({redis.options('t')}) AS "
        + "SELECT f.id, text FROM facts f JOIN notes n ON n.id = f.note;"
    )
    running.wait_for_log("caught up")
    redis.stop()
    widen.append(f"{late}.jsonl", inputs[late])
    running.wait_for_log("waiting for")
    pages, sizes = widen.state / "data.mdb", []

    def has_stopped():
        sizes.append(pages.stat().st_size)
        assert running.memory() < 1e9
        return sizes[-1] > 64e6 and sizes[-20:] == sizes[-1:] * 20

    eventually(has_stopped, 120)
    assert sizes[-1] < 600e6


def test_a_reply_that_breaks_off_among_its_headers_is_not_an_empty_answer(widen, clickhouse):
    src = Changes(widen, ["id INT"])
    src.put((1,))
    with Proxy(clickhouse.port) as proxy:
        options = clickhouse.options().replace(f":{clickhouse.port}", f":{proxy.port}")
        proxy.cut_reply_after = b"200 OK\r\n"
        widen.run(
            f"{src.sql}CREATE TABLE t WITH ('connector' = 'clickhouse', {options}, 'table-name' = 't') "
            "AS SELECT * FROM src;"
        )
    assert proxy.cut_reply_after is None
    assert clickhouse("SELECT * FROM t") == [[1]]
