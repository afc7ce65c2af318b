"""`current` and a rollup from Kafka into ClickHouse, on one member of a cluster and on two."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engines import BLACKHOLE, install
from harness.clickhouse import ClickHouse
from harness.kafka import Kafka
from harness.server import LOOPBACK, free_port
from harness.widen import BINARY
from measure import own_memory, say
from oracle import Oracle
from parts import Findings, Run, Target, new_name, running, server_folder
from servers import broker, download

PARTITIONS = 2
MOST_ORDERS = PARTITIONS * 1_000_000
ROLLUP = f"""CREATE TABLE revenue WITH ({BLACKHOLE}) AS
SELECT shop_id, SUM(amount) AS revenue FROM orders GROUP BY shop_id;"""


class Member:
    def __init__(self, folder: Path, cluster: str, core: int) -> None:
        self.port, self.log = free_port(), folder / f"{cluster}-{core}.log"
        command = ["taskset", "-c", core, BINARY, "run", "cluster.sql", "--cluster", cluster]
        command += ["--state", f"{cluster}-{core}", "--http", self.port]
        with self.log.open("w") as log:
            self.process = subprocess.Popen([str(word) for word in command], cwd=folder, stderr=log)

    def status(self) -> dict[str, Any]:
        if self.process.poll() is not None:
            raise RuntimeError(self.log.read_text())
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{LOOPBACK}:{self.port}/api/status") as answer:
            return dict(json.load(answer))

    def has(self, partitions: int) -> bool:
        """Whether it runs that many, and is level with Kafka and with ClickHouse."""
        status = self.status()
        is_level = status["lag_seconds"] < 1 and not status["tasks"]
        return len(status["partitions"] or []) == partitions and is_level

    def orders_written(self) -> int:
        target = next(one for one in self.status()["targets"] if one["name"] == "orders_current")
        return 0 if target["unconfirmed_bytes"] else int(target["rows_written"])

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 600
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError):  # the page is not up yet
            if condition():
                return
        time.sleep(0.1)
    raise TimeoutError("the cluster makes no progress")


@contextlib.contextmanager
def members(folder: Path, count: int) -> Iterator[list[Member]]:
    name = new_name()
    started = [Member(folder, name, core) for core in sorted(os.sched_getaffinity(0))[:count]]
    try:
        wait_until(lambda: all(member.has(PARTITIONS // count) for member in started))
        yield started
    finally:
        for member in started:
            member.stop()


@dataclass
class Load:
    table: str
    cpu_seconds: float
    bytes_in_memory: int
    takeover_seconds: float = 0
    restored_megabytes: float = 0


def load(run: Run, kafka: Kafka, sql: str, count: int) -> Load:
    """The dimensions are read first, so the cost is that of the orders."""
    topic, table = kafka.topic(PARTITIONS), new_name()
    (run.folder / "cluster.sql").write_text(sql.replace("ORDERS", topic).replace("TARGET", table))
    with members(run.folder, count) as group:
        cpu = sum(member.cpu_seconds() for member in group)
        produce = ["kcat", "-P", "-b", kafka.address, "-t", topic, "-K", "\t", "-l", "keyed.jsonl"]
        subprocess.run(produce, cwd=run.folder, check=True)
        wait_until(lambda: sum(member.orders_written() for member in group) >= run.orders)
        cpu = sum(member.cpu_seconds() for member in group) - cpu
        result = Load(table, cpu, sum(own_memory(member.process.pid) for member in group))
        if count > 1:
            group[1].stop()
            start = time.perf_counter()
            wait_until(lambda: group[0].has(PARTITIONS))
            result.takeover_seconds = time.perf_counter() - start
            result.restored_megabytes = float(
                re.findall(r"restored ([\d.]+) MB", group[0].log.read_text())[-1]
            )
    say(f"  {count} of them: {cpu:.2f} s of CPU")
    return result


def one_against_two(run: Run) -> Findings:
    run.orders = min(run.orders, MOST_ORDERS)
    install("clickhouse")
    with (run.data / "orders.jsonl").open("rb") as lines, (run.folder / "keyed.jsonl").open("wb") as keyed:
        keyed.writelines(line[: line.index(b",")] + b"\t" + line for line in lines)
    with broker(run) as kafka, running(ClickHouse(server_folder(run, "clickhouse"))) as clickhouse:

        def in_topic(file: re.Match[str]) -> str:
            topic = "ORDERS" if file[1] == "orders.jsonl" else kafka.topic()
            if topic != "ORDERS":
                subprocess.run(
                    ["kcat", "-P", "-b", kafka.address, "-t", topic, "-l", run.data / file[1]], check=True
                )
            return f"'connector' = 'kafka', {kafka.options()}, 'topic' = '{topic}'"

        sql = re.sub(r"'connector' = 'filesystem', 'path' = '(.*?)'", in_topic, run.load("current"))
        sql = sql.replace(
            BLACKHOLE, f"'connector' = 'clickhouse', {clickhouse.options()}, 'table-name' = 'TARGET'"
        )
        loads = {
            count: [load(run, kafka, sql + ROLLUP, count) for _ in range(run.repeats)] for count in (1, 2)
        }
        result = download(clickhouse, loads[2][-1].table, run.folder)

    def median(count: int, figure: str) -> float:
        return float(statistics.median(getattr(one, figure) for one in loads[count]))

    header = [
        "members",
        "CPU µs an order",
        "memory MB",
        f"takeover of {run.orders // PARTITIONS:,} facts, s",
        "MB restored",
    ]
    rows = [
        [
            str(count),
            f"{median(count, 'cpu_seconds') / run.orders * 1e6:.2f}",
            f"{median(count, 'bytes_in_memory') / 1e6:,.0f}",
        ]
        for count in loads
    ]
    rows[0] += ["", ""]
    rows[1] += [f"{median(2, 'takeover_seconds'):.1f}", f"{median(2, 'restored_megabytes'):,.0f}"]
    growth = median(2, "cpu_seconds") / median(1, "cpu_seconds") - 1
    target = Target(
        "CPU for each event, two members against one", "at most 25% more", f"{growth:+.0%}", growth <= 0.25
    )
    return Findings([header, *rows], run.method, [target], Oracle.of("current", run.data).agrees_with(result))
