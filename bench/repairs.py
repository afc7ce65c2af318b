"""How soon a change to a dimension row has reached its facts."""

import statistics
import time

from engines import BLACKHOLE, ask_duckdb
from live import Live
from measure import say
from parts import Findings, Run, Target, runs, short

HEADER = ["repair", "facts stored", "measured"]
FACTS_OF_SMALL_REPAIR = 100
SMALL_REPAIRS = 21
HOT_PRODUCT = 0
FOLLOWED_CSV = "'format' = 'csv', 'source.monitor-interval' = '10 ms'"

# A product is named "old" until it changes. The counts of other names tell when all their facts are written.
PIPELINE = f"""
CREATE TABLE orders (id BIGINT PRIMARY KEY NOT ENFORCED, product BIGINT, quantity INT, amount DECIMAL(12, 2))
WITH ('connector' = 'filesystem', 'path' = 'orders.csv', {FOLLOWED_CSV});
CREATE TABLE products (id BIGINT PRIMARY KEY NOT ENFORCED, name STRING, price DECIMAL(10, 2))
WITH ('connector' = 'filesystem', 'path' = 'products.csv', {FOLLOWED_CSV});

CREATE VIEW wide AS SELECT o.*, p.name, p.price FROM orders o LEFT JOIN products p ON p.id = o.product;
CREATE TABLE every_row WITH ({BLACKHOLE}) AS SELECT * FROM wide;
CREATE TABLE counts WITH ('connector' = 'print') AS SELECT name, COUNT(*) AS facts FROM wide GROUP BY name;
"""


def loaded(run: Run, facts: int, product_of_fact: str, products: int) -> Live:
    """`product_of_fact` is an expression of the fact's number, `i`."""
    say(f"  loading {facts:,} facts")
    ask_duckdb(
        f"COPY (SELECT i, {product_of_fact}, 1 + i % 5, 9.90 FROM range({facts}) t(i))"
        " TO 'orders.csv' (HEADER false);"
        f"COPY (SELECT i, 'old', 1.98 FROM range({products}) t(i)) TO 'products.csv' (HEADER false)",
        run.folder,
    )
    return Live(PIPELINE, run.folder)


def rename(widen: Live, product: int, name: str) -> float:
    return widen.append("products.csv", f"{product},{name},2.50")


def repair_seconds(widen: Live, product: int, name: str) -> float:
    start = rename(widen, product, name)
    return widen.wait_for(f"[{name}, {FACTS_OF_SMALL_REPAIR}]") - start


def hot_repair(run: Run) -> Findings:
    """Product 1 has a hundred facts, product 2 gets the fresh ones, and the hot one has all the rest."""
    facts, product_of_fact = run.orders + FACTS_OF_SMALL_REPAIR, f"(i >= {run.orders})::INT"
    rates, fresh_waits, small_waits = [], list[float](), list[float]()
    with loaded(run, facts, product_of_fact, 2) as widen:
        widen.append("products.csv", "2,fresh,1.00")
        widen.wait_for("caught up")
        for repeat in range(run.repeats):
            start, end = rename(widen, HOT_PRODUCT, f"hot{repeat}"), None
            while end is None:
                count = len(fresh_waits) + 1
                sent = widen.append("orders.csv", f"{facts + count},2,1,1.00")
                small_waits.append(repair_seconds(widen, 1, f"small{count}"))
                fresh_waits.append(widen.wait_for(f"[fresh, {count}]") - sent)
                end = widen.time_of(f"[hot{repeat}, {run.orders}]", patience=0.1)
            rates.append(run.orders / (end - start))
            say(f"  {rates[-1]:,.0f} rows/s")
    rate, stored = statistics.median(rates), short(run.orders)
    waits = f"{max(fresh_waits):.2f} s and {max(small_waits):.2f} s"
    table = [
        HEADER,
        ["Of all facts", stored, f"{rate:,.0f} rows/s"],
        ["A fresh fact meanwhile", stored, f"{max(fresh_waits):.2f} s, the longest of {len(fresh_waits)}"],
        ["Of 100 facts meanwhile", stored, f"{max(small_waits):.2f} s, the longest of {len(small_waits)}"],
    ]
    targets = [
        Target(f"Repair of a row that {stored} facts use", "2M rows/s", f"{rate / 1e6:.1f}M", rate >= 2e6),
        Target("Fresh facts and small repairs meanwhile", "2 s", waits, max(fresh_waits + small_waits) <= 2),
    ]
    return Findings(table, runs(run.repeats), targets)


def small_repair(run: Run) -> Findings:
    """Every product has a hundred facts, which lie far apart."""
    medians = {}
    for facts in (run.orders // 10, run.orders * 10):
        products = facts // FACTS_OF_SMALL_REPAIR
        with loaded(run, products * FACTS_OF_SMALL_REPAIR, f"i % {products}", products) as widen:
            widen.wait_for("caught up")
            seconds = []
            for number in range(SMALL_REPAIRS):
                time.sleep(0.15)  # or the least gap between two commits would be all that is measured
                seconds.append(repair_seconds(widen, number * 7919 % products, f"small{number}"))
        medians[short(facts)] = statistics.median(seconds)
        say(f"  {medians[short(facts)] * 1000:.1f} ms")
    (few, soon), (many, later) = medians.items()
    table = [HEADER, *(["Of 100 facts", size, f"{time * 1000:.1f} ms"] for size, time in medians.items())]
    what = f"Repair of 100 facts, with {many} stored and with {few}"
    target = Target(what, "2 times as long", f"{later / soon:.2f} times", later <= 2 * soon)
    return Findings(table, f"median of {SMALL_REPAIRS} repairs", [target])
