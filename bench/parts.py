"""What a part of the benchmark is given, and what it hands back."""

import contextlib
import subprocess
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from data import generated, input_files
from engines import WORKLOAD
from harness.server import Server
from measure import Cost, median_cost, say

AnyServer = TypeVar("AnyServer", bound=Server)


@dataclass
class Target:
    what: str
    wanted: str
    measured: str
    is_met: bool


@dataclass
class Findings:
    table: list[list[str]]
    """The header, then the rows."""
    method: str
    """The size and the number of runs, as in "10M orders, median of 3 runs"."""
    targets: list[Target] = field(default_factory=list)
    is_right: bool = True
    """Whether widen's output was the right answer."""
    bars: dict[str, float] = field(default_factory=dict)
    """For the chart: each engine's events a second."""


def short(number: int) -> str:
    for unit, suffix in ((1_000_000, "M"), (1000, "k")):
        if number >= unit and number % (unit // 10) == 0:
            return f"{number / unit:g}{suffix}"
    return f"{number:,}"


def runs(count: int) -> str:
    return "one run" if count == 1 else f"median of {count} runs"


@dataclass
class Run:
    folder: Path
    """Empty at first."""
    orders: int
    repeats: int
    peers: dict[str, int]
    """How often to run each."""
    inputs: list[Path] = field(default_factory=list)

    @property
    def data(self) -> Path:
        return generated(self.orders)

    @property
    def method(self) -> str:
        return f"{short(self.orders)} orders, {runs(self.repeats)}"

    def resized(self, orders: int) -> "Run":
        """The same at another size, in a new folder."""
        folder = self.folder / uuid.uuid4().hex[:4]
        folder.mkdir()
        return Run(folder, orders, self.repeats, self.peers)

    def load(self, pipeline: str) -> str:
        """Links the files of a pipeline of the workload into the folder, and returns its SQL."""
        sql = (WORKLOAD / f"{pipeline}.sql").read_text()
        for name in input_files(sql):
            (self.folder / name).symlink_to(self.data / name)
            self.inputs.append(self.folder / name)
        return sql

    def warm_cache(self) -> None:
        """A long run of another engine may have pushed the files out of the page cache."""
        subprocess.run(["cat", "/dev/null", *self.inputs], stdout=subprocess.DEVNULL, check=True)

    def time(self, engine: str, once: Callable[[], Cost]) -> Cost:
        def from_warm_cache() -> Cost:
            self.warm_cache()
            cost = once()
            say(f"  {engine}: {cost.wall_seconds:.2f} s")
            return cost

        return median_cost(from_warm_cache, self.peers.get(engine, self.repeats))


@contextlib.contextmanager
def running(server: AnyServer) -> Iterator[AnyServer]:
    try:
        server.start()
        yield server
    finally:
        server.stop()


def server_folder(run: Run, name: str = "server") -> Path:
    (run.folder / name).mkdir()
    return run.folder / name


def new_name() -> str:
    return f"orders_{uuid.uuid4().hex[:8]}"
