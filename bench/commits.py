"""Shows that a commit costs what changed, not what is stored: a monthly rollup grows, and at each size
small batches are committed one at a time.
"""

import contextlib
import random
import re
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

from engines import ask_duckdb, widen_command
from measure import measure, say
from parts import Findings, Run

BATCHES = 100
BATCH_ROWS = 200  # half of them new, half updates of stored facts

PIPELINE = """
CREATE TABLE orders (
  id BIGINT PRIMARY KEY NOT ENFORCED, shop BIGINT, customer BIGINT, amount DECIMAL(12, 2), placed TIMESTAMP(0)
) WITH ('connector' = 'filesystem', 'path' = 'orders', 'format' = 'csv', 'source.monitor-interval' = '10 ms');

CREATE TABLE months WITH ('connector' = 'jdbc', 'url' = 'jdbc:sqlite:out.db', 'table-name' = 'months') AS
SELECT FLOOR(placed TO MONTH) AS sales_month, shop,
       COUNT(*) AS orders, SUM(amount) AS revenue, MAX(amount) AS largest, COUNT(DISTINCT customer) AS buyers
FROM orders GROUP BY FLOOR(placed TO MONTH), shop;
"""


def load(folder: Path, first: int, end: int) -> None:
    facts = f"""SELECT i, hash(i) % 1000, hash(i + 1) % 500000, (hash(i + 2) % 50000)::DECIMAL(12) * 0.01,
                       TIMESTAMP '2025-01-01' + to_seconds(i % 2592000) FROM range({first}, {end}) t(i)"""
    ask_duckdb(f"COPY ({facts}) TO 'orders/{first:012}-load.csv' (HEADER false)", folder)
    measure([*widen_command(PIPELINE, folder), "--until-caught-up"], folder)


def wait_for_count(widen: subprocess.Popen[str], folder: Path, facts: int) -> None:
    deadline = time.monotonic() + 120
    with contextlib.closing(sqlite3.connect(folder / "out.db")) as db:
        while (counted := db.execute("SELECT sum(orders) FROM months").fetchone()[0]) != facts:
            if widen.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"the rollup counts {counted} facts, not {facts}")
            time.sleep(0.01)


def time_commits(folder: Path, facts: int) -> tuple[str, ...]:
    """Adds facts from number `facts` on, and returns widen's own count, median and longest."""
    chance = random.Random(1)
    batches = folder / f"orders/{facts:012}-batches.csv"
    with subprocess.Popen(widen_command(PIPELINE, folder), stderr=subprocess.PIPE, text=True) as widen:
        try:
            for first in range(facts, facts + BATCHES * BATCH_ROWS // 2, BATCH_ROWS // 2):
                ids = [*range(first, first + BATCH_ROWS // 2), *chance.sample(range(facts), BATCH_ROWS // 2)]
                rows = [f"{i},{chance.randrange(1000)},{i % 500000},9.90,2025-01-31 12:00:00\n" for i in ids]
                with batches.open("a") as file:
                    file.write("".join(rows))
                wait_for_count(widen, folder, first + BATCH_ROWS // 2)
        finally:
            widen.terminate()
        log = widen.communicate()[1]
    found = re.search(r"([\d,]+) commits, median ([\d.]+) ms, longest ([\d.]+) ms", log)
    if not found:
        sys.exit(f"widen did not report its commits:\n{log}")
    return found.groups()


def commit_times(run: Run) -> Findings:
    folder = run.folder
    (folder / "orders").mkdir()
    table, stored = [["facts stored", "commits", "median ms", "longest ms"]], 0
    for size in (run.orders // 10, run.orders, run.orders * 3):
        say(f"  {size:,} facts")
        if size > stored:
            load(folder, stored, size)
            stored = size
        table.append([f"{stored:,}", *time_commits(folder, stored)])
        stored += BATCHES * BATCH_ROWS // 2
    return Findings(table, "one run")
