"""Times widen beside Flink and DuckDB, checks its results, and prints Markdown tables."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import CASES, Run
from commits import commit_times
from data import generated
from harness.server import CACHE, ROOT
from measure import say
from redis_cases import redis_table

DEFAULT_CASES = ["copy", "asof", "current", "rollup"]
ALL_CASES = [*CASES, "redis", "commits"]
SMALLER_SIZE = 2_000_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("cases", nargs="*", default=DEFAULT_CASES, help=f"all, or of: {' '.join(ALL_CASES)}")
    parser.add_argument("--orders", type=int, default=10_000_000, help="default: %(default)s")
    parser.add_argument("--repeats", type=int, default=1, help="report the median of so many runs")
    parser.add_argument("--peers", default="flink,duckdb", help="default: %(default)s; or none")
    parser.add_argument(
        "--data", action="append", default=[], metavar="ORDERS=DIR", help="files that were generated before"
    )
    arguments = parser.parse_args()
    if arguments.cases == ["all"]:
        arguments.cases = ALL_CASES
    arguments.peers = arguments.peers.split(",")
    if unknown := {*arguments.cases} - {*ALL_CASES} or {*arguments.peers} - {"flink", "duckdb", "none"}:
        parser.error(f"unknown: {' '.join(unknown)}")
    if not all(re.fullmatch(r"\d+=.+", item) for item in arguments.data) or arguments.repeats < 1:
        parser.error("write --data like 100000=/data/small, and give at least one repeat")
    return arguments


def sizes_and_peers(case: str, orders: int, peers: list[str]) -> list[tuple[int, list[str]]]:
    if case in ("to-kafka", "to-mysql"):  # the server sets the pace, which does not change with the size
        return [(min(orders, SMALLER_SIZE), peers)]
    if case == "current" and orders > SMALLER_SIZE and "flink" in peers:  # Flink needs 5 GB at this size
        return [(orders, [peer for peer in peers if peer != "flink"]), (SMALLER_SIZE, peers)]
    return [(orders, peers)]


def report_rows(case: str, orders: int, run: Run) -> list[list[str]]:
    result = "equals the oracle" if run.is_right else "**WRONG**"
    return [
        [
            f"`{case}`",
            f"{orders:,}",
            engine,
            f"{cost.wall_seconds:.2f}",
            f"{cost.cpu_seconds:.2f}",
            f"{cost.peak_bytes / 1e6:,.0f}",
            f"{run.events / cost.wall_seconds:,.0f}",
            result
            if engine == "widen"
            else f"{cost.wall_seconds / run.costs['widen'].wall_seconds:.1f} times",
        ]
        for engine, cost in run.costs.items()
    ]


def print_table(rows: list[list[str]]) -> None:
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print(f"| {' | '.join(row)} |")
    print(flush=True)


def main() -> None:
    arguments = parse_arguments()
    if "WIDEN" not in os.environ:
        subprocess.run([ROOT / "scripts/build"], check=True, stdout=sys.stderr)
    given = {
        int(size): Path(path).resolve() for size, path in (item.split("=", 1) for item in arguments.data)
    }
    table = [["case", "orders", "engine", "wall s", "CPU s", "peak MB", "events/s", "result; widen's lead"]]
    tables, all_right = [table], True
    try:
        for case in arguments.cases:
            for orders, peers in sizes_and_peers(case, arguments.orders, arguments.peers):
                say(f"{case}, {orders:,} orders")
                with tempfile.TemporaryDirectory(dir=CACHE) as folder:  # /tmp may be in memory
                    if case == "commits":
                        tables.append(commit_times(Path(folder), [orders // 10, orders, orders * 3]))
                        continue
                    run = Run(Path(folder), given.get(orders) or generated(orders), peers, arguments.repeats)
                    if case == "redis":
                        tables.append(redis_table(run))
                    else:
                        CASES[case](run)
                table += report_rows(case, orders, run)
                all_right &= run.is_right
    finally:
        for rows in tables:
            if len(rows) > 1:
                print_table(rows)
    sys.exit(not all_right)


if __name__ == "__main__":
    main()
