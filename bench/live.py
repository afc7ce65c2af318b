"""A running pipeline whose output is awaited."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

from engines import widen_command

PATIENCE_SECONDS = 600


class Live:
    """Its log and the rows of its `print` targets are one stream of lines, each with its time of arrival."""

    def __init__(self, sql: str, folder: Path) -> None:
        self.folder = folder
        self.process = subprocess.Popen(
            widen_command(sql, folder), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.arriving: SimpleQueue[tuple[float, str]] = SimpleQueue()
        self.lines: list[tuple[float, str]] = []
        Thread(target=self.listen, daemon=True).start()

    def __enter__(self) -> "Live":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder / "state", ignore_errors=True)

    def listen(self) -> None:
        for line in self.process.stdout or []:
            self.arriving.put((time.perf_counter(), line))
        self.arriving.put((0, ""))

    def time_of(self, words: str, patience: float = 0) -> float | None:
        """When the first line with these words came, if it has."""
        deadline, checked = time.perf_counter() + patience, 0
        while True:
            for arrival, line in self.lines[checked:]:
                if words in line:
                    return arrival
                if not line:
                    log = "".join(line for _, line in self.lines[-20:])
                    sys.exit(f"widen ended before it wrote {words!r}:\n{log}")
            checked = len(self.lines)
            try:
                self.lines.append(self.arriving.get(timeout=max(0, deadline - time.perf_counter())))
            except Empty:
                return None

    def wait_for(self, words: str) -> float:
        return self.time_of(words, PATIENCE_SECONDS) or sys.exit(f"widen did not write {words!r}")

    def append(self, name: str, line: str) -> float:
        """Adds to an input file, and returns the time."""
        start = time.perf_counter()
        with (self.folder / name).open("a") as file:
            file.write(line + "\n")
        return start
