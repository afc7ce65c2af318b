"""From MariaDB through two joins into ClickHouse, with all three and the load on one machine."""

import bisect
import contextlib
import statistics
import sys
import threading
import time
from collections.abc import Iterator

from engines import install, widen_command
from harness.clickhouse import ClickHouse
from harness.mysql import MySql
from live import Live
from measure import measure, say
from parts import Findings, Run, Target, running, runs, server_folder, short
from warehouse import wait_for_merges

MOST_ORDERS = 2_000_000
CHANGES_PER_SECOND = 10_000
CHANGES_PER_COMMIT = 50
# One client could not keep the rate if it waited for the disk at each commit.
MARIADB_FLAGS = ["--innodb-buffer-pool-size=2G", "--innodb-flush-log-at-trx-commit=2"]

TABLES = """
SET sql_log_bin = 0;
CREATE TABLE customers (id BIGINT PRIMARY KEY, name VARCHAR(40), city VARCHAR(20));
CREATE TABLE products (id BIGINT PRIMARY KEY, name VARCHAR(40), price DECIMAL(10, 2));
CREATE TABLE orders (id BIGINT PRIMARY KEY, customer_id BIGINT, product_id BIGINT, quantity INT,
                     amount DECIMAL(12, 2), status VARCHAR(12), created_at DATETIME(3));
INSERT INTO customers SELECT seq, CONCAT('Customer ', seq), CONCAT('City ', seq % 300) FROM seq_1_to_{keys};
INSERT INTO products SELECT seq, CONCAT('Product ', seq), seq % 9000 / 10 FROM seq_1_to_{keys};
"""
NEW_ORDERS = """INSERT INTO orders SELECT seq, 1 + CRC32(seq) % {keys}, 1 + CRC32(-seq) % {keys}, 1 + seq % 5,
  CRC32(seq) % 50000 / 100, 'created', NOW(3) FROM seq_{first}_to_{last}"""
WIDE = """SELECT o.*, c.name AS customer, c.city, p.name AS product, p.price FROM {shop}.orders o
LEFT JOIN {shop}.customers c ON c.id = o.customer_id
LEFT JOIN {shop}.products {as_of} p ON p.id = o.product_id"""
TOTALS = "SELECT count(*), sum(quantity), sum(price), sum(crc32(concat(id, status, city))) FROM ({}) w"


class Shop:
    def __init__(self, mysql: MySql, clickhouse: ClickHouse, orders: int) -> None:
        self.mysql, self.clickhouse, self.orders, self.keys = mysql, clickhouse, orders, orders // 20
        mysql.use_new_database("shop")
        mysql(TABLES.format(keys=self.keys) + NEW_ORDERS.format(keys=self.keys, first=1, last=orders))
        wide = WIDE.format(shop="shop", as_of="FOR SYSTEM_TIME AS OF o.created_at")
        self.sql = f"{mysql.catalog()}{clickhouse.catalog()}CREATE TABLE dw.wide AS {wide};"

    def servers_cpu(self) -> list[float]:
        return [server.cpu_seconds() for server in (self.mysql, self.clickhouse)]

    def is_right(self) -> bool:
        """No product changes, so MariaDB can answer without its history."""
        wanted = self.mysql(TOTALS.format(WIDE.format(shop="shop", as_of="")))[0]
        found = self.clickhouse(TOTALS.format("SELECT * FROM wide"))[0]
        return [float(total) for total in found] == [float(total) for total in wanted]


@contextlib.contextmanager
def open_shop(run: Run, orders: int) -> Iterator[Shop]:
    install("mysql")
    install("clickhouse")
    with (
        running(MySql(server_folder(run, "mysql"), "mariadb", *MARIADB_FLAGS)) as mysql,
        running(ClickHouse(server_folder(run, "clickhouse"))) as clickhouse,
    ):
        yield Shop(mysql, clickhouse, orders)


def share(what: str, seconds: list[float]) -> tuple[list[str], Target]:
    """`seconds` are widen's, MariaDB's and ClickHouse's."""
    part = seconds[0] / sum(seconds)
    target = Target(f"widen's share of the CPU, {what}", "under a third", f"{part:.0%}", part < 1 / 3)
    return [*(f"{one:.1f}" for one in seconds), f"{part:.0%}"], target


CPU_HEADER = ["widen's CPU s", "MariaDB's", "ClickHouse's", "widen's share"]


def first_load(run: Run) -> Findings:
    loads = []
    with open_shop(run, min(run.orders, MOST_ORDERS)) as shop:
        for _ in range(run.repeats):
            folder = run.resized(shop.orders).folder
            shop.clickhouse("DROP TABLE IF EXISTS wide")
            before = shop.servers_cpu()
            cost = measure([*widen_command(shop.sql, folder), "--until-caught-up"], folder)
            wait_for_merges(shop.clickhouse)
            used = [now - then for now, then in zip(shop.servers_cpu(), before, strict=True)]
            loads.append([cost.wall_seconds, cost.cpu_seconds, *used])
        is_right = shop.is_right()
    wall_seconds, *seconds = (statistics.median(column) for column in zip(*loads, strict=True))
    cells, target = share("from MySQL to ClickHouse", seconds)
    table = [
        ["first load", "wall s", *CPU_HEADER],
        [f"{short(shop.orders)} orders", f"{wall_seconds:.1f}", *cells],
    ]
    return Findings(table, runs(run.repeats), [target], is_right)


def write_steadily(shop: Shop, seconds: int) -> list[tuple[int, float]]:
    """Each commit changes a customer and old orders, and adds orders. Returns its last id and its time."""
    commits: list[tuple[int, float]] = []
    added, start = CHANGES_PER_COMMIT // 2, time.perf_counter()
    with shop.mysql.connect() as connection, connection.cursor() as cursor:
        for turn in range(seconds * CHANGES_PER_SECOND // CHANGES_PER_COMMIT):
            time.sleep(max(0, start + turn * CHANGES_PER_COMMIT / CHANGES_PER_SECOND - time.perf_counter()))
            last = shop.orders + (turn + 1) * added
            old = ", ".join(str(1 + (turn * added + i) * 7919 % shop.orders) for i in range(1, added))
            cursor.execute(f"""BEGIN;
                UPDATE customers SET city = 'Town {turn}' WHERE id = {1 + turn % shop.keys};
                UPDATE orders SET quantity = quantity + 1, status = 'paid' WHERE id IN ({old});
                {NEW_ORDERS.format(keys=shop.keys, first=last - added + 1, last=last)}; COMMIT""")
            while cursor.nextset():
                pass
            commits.append((last, time.perf_counter()))
            if commits[-1][1] > start + seconds:  # it has not kept the rate
                break
    return commits


class Watcher(threading.Thread):
    """Asks the view for its newest order every 20 ms, and notes when each answer came."""

    def __init__(self, shop: Shop) -> None:
        super().__init__(daemon=True)
        self.server, self.ids, self.times = shop.clickhouse, [shop.orders], [0.0]
        self.most_parts, self.ended = 0, threading.Event()

    def run(self) -> None:
        while not self.ended.wait(0.02):
            [[newest]] = self.server(f"SELECT max(id) FROM wide WHERE id >= {self.ids[-1]}")
            if int(newest) <= self.ids[-1]:
                continue
            self.times.append(time.perf_counter())
            self.ids.append(int(newest))
            if len(self.ids) % 10 == 0:
                [[parts]] = self.server(
                    "SELECT count() FROM system.parts WHERE active AND table = '_widen_wide'"
                )
                self.most_parts = max(self.most_parts, int(parts))

    def finish_at(self, last: int) -> None:
        deadline = time.perf_counter() + 120
        while self.ids[-1] < last:
            if time.perf_counter() > deadline or not self.is_alive():
                sys.exit("the last order did not reach ClickHouse")
            time.sleep(0.05)
        self.ended.set()
        self.join()

    def time_of(self, order: int) -> float:
        return self.times[bisect.bisect_left(self.ids, order)]


def steady_changes(longest_seconds: int, run: Run) -> Findings:
    seconds = min(longest_seconds, max(2, run.orders // CHANGES_PER_SECOND))
    with open_shop(run, min(run.orders, MOST_ORDERS) // 4) as shop, Live(shop.sql, run.folder) as live:
        live.wait_for("caught up")
        say(f"  writing for {seconds} s")
        watcher = Watcher(shop)
        watcher.start()
        commits = write_steadily(shop, seconds)
        watcher.finish_at(commits[-1][0])
        events = "SELECT sum(value) FROM system.events WHERE event IN ('DelayedInserts', 'RejectedInserts')"
        held_back = int(shop.clickhouse(events)[0][0])
        live.process.terminate()
        is_right = live.process.wait() == 0
        measure([*widen_command(shop.sql, run.folder), "--until-caught-up"], run.folder)  # the last repairs
        is_right &= shop.is_right()

    rate = (len(commits) - 1) * CHANGES_PER_COMMIT / (commits[-1][1] - commits[0][1])
    delays = [(watcher.time_of(last) - committed) * 1000 for last, committed in commits]
    median, slow = statistics.median(delays), statistics.quantiles(delays, n=100)[-1]
    header = ["seconds", "changes/s", "median ms", "99th percentile ms", "most parts", "inserts held back"]
    row = [f"{figure:,.0f}" for figure in (seconds, rate, median, slow, watcher.most_parts, held_back)]
    target = Target(
        f"commit in MySQL to visible in ClickHouse, at 10,000 changes/s for {seconds} s",
        'median 250 ms, 99th percentile 1 s, no "too many parts"',
        f"{median:,.0f} ms, {slow:,.0f} ms, {held_back or 'no'} inserts held back, at {rate:,.0f}/s",
        median <= 250 and slow <= 1000 and not held_back and rate >= 0.99 * CHANGES_PER_SECOND,
    )
    return Findings([header, row], f"{short(shop.orders)} orders at the start, one run", [target], is_right)
