"""`asof` with its dimensions in Redis, beside the same with its dimensions in files."""

import json
import re
import shutil
import socket
import statistics
import subprocess
import time
from datetime import datetime
from itertools import islice
from pathlib import Path

from data import count_lines
from engines import ask_duckdb, install, run_widen
from harness.products import IN_UTC
from harness.redis import Redis
from harness.server import LOOPBACK
from live import Live
from measure import median_cost, say
from oracle import Oracle
from parts import Findings, Run, running, server_folder

DIMENSIONS = {"products": "product_id", "customers": "customer_id", "shops": "shop_id"}
PLAIN_ORDERS = 5000


def in_redis(sql: str, redis: Redis) -> str:
    for table in DIMENSIONS:
        in_file = f"'connector' = 'filesystem', 'path' = '{table}.jsonl', 'format' = 'json'"
        sql = sql.replace(in_file, redis.options(table))
    return IN_UTC + sql


def publishing(sql: str, redis: Redis) -> str:
    tables = "".join(
        found[0] for table in DIMENSIONS for found in re.finditer(f"CREATE TABLE {table} .*?;", sql, re.S)
    )
    copies = (f"CREATE TABLE to_{t} WITH ({redis.options(t)}) AS SELECT * FROM {t};" for t in DIMENSIONS)
    return IN_UTC + tables + "".join(copies)


def write_first_orders(folder: Path) -> None:
    """As few orders as use every key of the real ones, which later replace them."""
    keys = " POSITIONAL JOIN ".join(f"(SELECT DISTINCT {key} FROM used)" for key in DIMENSIONS.values())
    columns = dict.fromkeys(DIMENSIONS.values(), "BIGINT")
    ask_duckdb(
        f"CREATE TABLE used AS FROM read_ndjson('orders.jsonl', columns = {columns});"
        f"COPY (SELECT row_number() OVER () AS order_id, *, '2025-01-01 00:00:00' AS order_time FROM {keys})"
        " TO 'first.jsonl'",
        folder,
    )


def warm_seconds(sql: str, folder: Path) -> float:
    """A running pipeline that has seen every key gets the orders. This is until it has committed the last."""
    arriving = folder / "arriving"
    arriving.mkdir()
    (arriving / "1.jsonl").symlink_to(folder / "first.jsonl")
    last = json.loads(subprocess.check_output(["tail", "-n1", folder / "orders.jsonl"]))["order_id"]
    sql = sql.replace("'orders.jsonl'", "'arriving', 'source.monitor-interval' = '10 ms'") + (
        f"CREATE TABLE done WITH ('connector' = 'print') AS "
        f"SELECT order_id FROM orders WHERE order_id = {last};"
    )
    with Live(sql, folder) as widen:
        start = widen.wait_for("caught up")
        (arriving / "2.jsonl").symlink_to(folder / "orders.jsonl")
        seconds = widen.wait_for(f"+I[{last}]") - start
    shutil.rmtree(arriving)
    return seconds


def plain_seconds_an_order(redis: Redis, orders: Path) -> float:
    """For each order and dimension: find the member, then read its hash. Nothing else is timed."""
    with orders.open() as lines:
        sample = [json.loads(line) for line in islice(lines, PLAIN_ORDERS)]
    questions = [
        (
            table.encode(),
            f"ZREVRANGEBYSCORE dim_data:{table}:{order[key]} {millis(order)} -inf LIMIT 0 1\r\n".encode(),
        )
        for order in sample
        for table, key in DIMENSIONS.items()
    ]
    with socket.create_connection((LOOPBACK, redis.port)) as server:
        start = time.perf_counter()
        for table, question in questions:
            server.sendall(question)
            if member := server.recv(4096).split()[2:]:
                server.sendall(b"HGETALL versions:%b:%b\r\n" % (table, member[0]))
                server.recv(4096)
        return (time.perf_counter() - start) / len(sample)


def millis(order: dict[str, str]) -> int:
    return round(datetime.fromisoformat(order["order_time"] + "Z").timestamp() * 1000)


def through_redis(run: Run) -> Findings:
    install("redis")
    local = run.load("asof")
    orders = run.orders
    write_first_orders(run.folder)
    table = [["`redis`", "rows", "wall s", "rows/s", "compared"]]

    def add(name: str, rows: int, seconds: float, remark: str = "") -> None:
        say(f"  {name}: {seconds:.2f} s")
        table.append([name, f"{rows:,}", f"{seconds:.2f}", f"{rows / seconds:,.0f}", remark])

    def whole_run(sql: str) -> float:
        return median_cost(lambda: run_widen(sql, run.folder), run.repeats).wall_seconds

    def warm(sql: str) -> float:
        return statistics.median(warm_seconds(sql, run.folder) for _ in range(run.repeats))

    with running(Redis(server_folder(run))) as redis:
        remote = in_redis(local, redis)
        add(
            "publish versions",
            count_lines(*run.inputs) - orders,
            run_widen(publishing(local, redis), run.folder).wall_seconds,
        )
        plain = orders * plain_seconds_an_order(redis, run.data / "orders.jsonl")
        add("two round trips a dimension", orders, plain, f"scaled from {PLAIN_ORDERS:,} orders")
        add("local, whole run", orders, whole_run(local))
        cold = whole_run(remote)
        add("Redis, cold", orders, cold, f"{plain / cold:.0f} times the round trips")
        warm_local, warm_remote = warm(local), warm(remote)
        add("local, loaded", orders, warm_local)
        add("Redis, warm", orders, warm_remote, f"{warm_local / warm_remote:.0%} of local, loaded")
        is_right = Oracle.of("asof", run.data).agrees_with_pipeline(remote, run.folder)
    return Findings(table, f"{run.method} (publishing: one run)", is_right=is_right)
