"""The input files, which are made once for each size."""

import heapq
import os
import random
import re
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

from engines import DUCKDB, WORKLOAD, install
from harness.server import CACHE
from measure import say


def generated(orders: int) -> Path:
    folder = CACHE / f"workload/{orders}"
    if not folder.exists():
        say(f"  generating {orders:,} orders in {folder}")
        install("duckdb")
        unfinished = folder.with_suffix(f".{os.getpid()}")
        path = f"{DUCKDB.parent}:{os.environ['PATH']}"
        subprocess.run([WORKLOAD / "generate", unfinished, str(orders)], check=True, env={"PATH": path})
        unfinished.rename(folder)
    return folder


def count_lines(*files: Path) -> int:
    counts = subprocess.run(["wc", "-l", *files], capture_output=True, check=True).stdout
    return int(counts.splitlines()[-1].split()[0])


def input_files(sql: str) -> list[str]:
    return re.findall(r"'path' = '(.*?)'", sql)


def copy_with_late_records(source: Path, destination: Path) -> None:
    """Holds back 1% of the lines by one to six hours. A line's time is its last field."""
    chance = random.Random(1)
    held: list[tuple[bytes, bytes]] = []
    with source.open("rb") as lines, destination.open("wb") as output:
        for line in lines:
            time = line[-26:-3]
            while held and held[0][0] <= time:
                output.write(heapq.heappop(held)[1])
            if chance.random() < 0.01:
                due = datetime.fromisoformat(time.decode()) + timedelta(hours=chance.uniform(1, 6))
                heapq.heappush(held, (str(due).encode(), line))
            else:
                output.write(line)
        output.writelines(line for _, line in held)
