"""Times one process."""

import os
import re
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int

    def cells(self) -> list[str]:
        return [f"{self.wall_seconds:.2f}", f"{self.cpu_seconds:.2f}", f"{self.peak_bytes / 1e6:,.0f}"]


def say(text: str) -> None:
    print(time.strftime("%H:%M:%S"), text, file=sys.stderr, flush=True)


def own_memory(pid: int) -> int:
    """Resident bytes, without mapped files: those are page cache, which the kernel can take back."""
    try:
        found = re.search(r"RssAnon:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return 0
    return int(found[1]) * 1024 if found else 0


def measure(command: Command, folder: Path) -> Cost:
    """Runs the command in `folder`, and ends the benchmark if it fails."""
    log, samples, ended = folder / "output.log", [0], threading.Event()

    def sample(pid: int) -> None:
        while not ended.wait(0.02):
            samples.append(own_memory(pid))

    with log.open("w") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    threading.Thread(target=sample, args=[process.pid], daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    wall_seconds = time.perf_counter() - start
    ended.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{command[0]} exited {process.returncode}:\n{log.read_text()[-3000:]}")
    return Cost(wall_seconds, usage.ru_utime + usage.ru_stime, max(samples))


def median_cost(run: Callable[[], Cost], repeats: int) -> Cost:
    costs = [run() for _ in range(repeats)]
    return Cost(
        statistics.median(cost.wall_seconds for cost in costs),
        statistics.median(cost.cpu_seconds for cost in costs),
        statistics.median_high(cost.peak_bytes for cost in costs),
    )
