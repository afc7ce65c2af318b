"""Times widen beside Flink, DuckDB and ClickHouse, checks its results, and prints Markdown tables."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cluster
import growth
import page
import repairs
import replication
import servers
import warehouse
from commits import commit_times
from harness.server import CACHE, ROOT
from measure import say
from mysql_reading import mysql_reading
from parts import Findings, Run
from redis_cases import through_redis
from shapes import shapes
from throughput import late_rollup, side_by_side

PARTS: dict[str, Callable[[Run], Findings]] = {
    **{name: partial(side_by_side, name) for name in growth.PIPELINES},
    "memory": growth.memory,
    "scaling": growth.scaling,
    "starts": growth.starts,
    "hot-repair": repairs.hot_repair,
    "small-repair": repairs.small_repair,
    "shapes": shapes,
    "late": late_rollup,
    "from-kafka": servers.from_kafka,
    "to-clickhouse": servers.into_clickhouse,
    "upkeep": warehouse.upkeep,
    "join-at": warehouse.join_at,
    "from-mysql": mysql_reading,
    "mysql-to-clickhouse": replication.first_load,
    "latency": partial(replication.steady_changes, 30),
    "endurance": partial(replication.steady_changes, 600),
    "to-kafka": servers.into_kafka,
    "to-mysql": servers.into_mysql,
    "redis": through_redis,
    "commits": commit_times,
    "cluster": cluster.one_against_two,
}
PEERS = ["flink", "duckdb", "clickhouse"]
LEAST_ORDERS = 10_000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=f"default: all of {' '.join(PARTS)}")
    parser.add_argument("--orders", type=int, default=10_000_000, help="default: %(default)s")
    parser.add_argument(
        "--repeats", type=int, default=3, help="report the median of so many runs; default: 3"
    )
    parser.add_argument(
        "--peers",
        default=",".join(PEERS),
        help="default: %(default)s; or none. flink=1 gives that peer a number of runs of its own",
    )
    parser.add_argument("--write", action="store_true", help="put the results into docs/performance.md")
    arguments = parser.parse_args()
    if unknown := {*arguments.parts} - {*PARTS}:
        parser.error(f"no such part: {' '.join(unknown)}")
    if arguments.repeats < 1 or arguments.orders < LEAST_ORDERS:
        parser.error(f"give at least one repeat and {LEAST_ORDERS} orders")
    peers = {}
    for item in [] if arguments.peers == "none" else arguments.peers.split(","):
        found = re.fullmatch(rf"({'|'.join(PEERS)})(?:=([1-9]\d*))?", item)
        if not found:
            parser.error(f"no such peer: {item}")
        peers[found[1]] = int(found[2] or arguments.repeats)
    arguments.peers = peers
    return arguments


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else 'a CPU'}, {gigabytes:.0f} GB"


def run_part(name: str, arguments: argparse.Namespace) -> Findings | None:
    """A part that fails does not keep the others from running."""
    try:
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:  # /tmp may be in memory
            findings = PARTS[name](Run(Path(folder), arguments.orders, arguments.repeats, arguments.peers))
    except (Exception, SystemExit):
        traceback.print_exc()
        return None
    findings.method += f"; {machine()}; {time.strftime('%Y-%m-%d')}"
    return findings


def main() -> None:
    arguments = parse_arguments()
    if "WIDEN" not in os.environ:
        subprocess.run([ROOT / "scripts/build"], check=True, stdout=sys.stderr)
    failed = []
    for number, name in enumerate(arguments.parts, 1):
        say(f"{name} ({number} of {len(arguments.parts)})")
        findings = run_part(name, arguments)
        if not findings or not findings.is_right:
            failed.append(name)
        if not findings:
            continue
        print(page.parts_table({name: findings}), flush=True)
        if findings.targets:
            print(page.targets_table(findings.targets), flush=True)
        if arguments.write:
            page.record({name: findings}, list(PARTS))
    sys.exit(f"failed or wrong: {' '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
