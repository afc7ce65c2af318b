"""The throughput cases. Each fills in a Run, whose folder is empty at first."""

import contextlib
import functools
import re
import shutil
import subprocess
import urllib.request
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from data import copy_with_late_records, count_lines, input_files
from engines import WORKLOAD, install, run_flink, run_widen
from harness.clickhouse import ClickHouse
from harness.kafka import Kafka
from harness.mysql import MySql, server_binary
from harness.server import Server
from measure import Cost, median_cost, say
from oracle import Oracle

BLACKHOLE = "'connector' = 'blackhole'"
UPSERT_KAFKA = "'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json'"
AnyServer = TypeVar("AnyServer", bound=Server)


@dataclass
class Run:
    """One case at one size."""

    folder: Path
    data: Path
    peers: list[str]
    repeats: int
    events: int = 0
    inputs: list[Path] = field(default_factory=list)
    costs: dict[str, Cost] = field(default_factory=dict)
    is_right: bool = False

    def load(self, pipeline: str) -> str:
        sql = (WORKLOAD / f"{pipeline}.sql").read_text()
        for name in input_files(sql):
            (self.folder / name).symlink_to(self.data / name)
            self.inputs.append(self.folder / name)
            self.events += count_lines(self.data / name)
        return sql

    def time(self, engine: str, run: Callable[[], Cost]) -> None:
        def from_warm_cache() -> Cost:
            # A long run of another engine may have pushed the files out of the page cache.
            subprocess.run(["cat", *self.inputs], stdout=subprocess.DEVNULL, check=True)
            return run()

        if engine == "widen" or engine in self.peers:
            self.costs[engine] = median_cost(from_warm_cache, self.repeats)
            say(f"  {engine}: {self.costs[engine].wall_seconds:.2f} s")

    def check_through_file(self, sql: str, oracle: Oracle) -> None:
        file_target = "'connector' = 'filesystem', 'path' = 'result.csv', 'format' = 'csv'"
        run_widen(sql.replace(BLACKHOLE, file_target), self.folder)
        self.is_right = oracle.agrees_with(self.folder / "result.csv")


@contextlib.contextmanager
def running(server: AnyServer) -> Iterator[AnyServer]:
    try:
        server.start()
        yield server
    finally:
        server.stop()


def server_folder(run: Run) -> Path:
    (run.folder / "server").mkdir()
    return run.folder / "server"


def new_name() -> str:
    return f"orders_{uuid.uuid4().hex[:8]}"


def files_to_blackhole(pipeline: str, run: Run) -> None:
    sql, oracle = run.load(pipeline), Oracle(pipeline, run.folder)
    run.time("widen", lambda: run_widen(sql, run.folder))
    run.time("duckdb", oracle.run)
    run.time("flink", lambda: run_flink(sql, run.folder))
    run.check_through_file(sql, oracle)


def late_rollup(run: Run) -> None:
    sql = run.load("rollup")
    for name in input_files(sql):
        (run.folder / name).unlink()
        copy_with_late_records(run.data / name, run.folder / name)
    run.time("widen", lambda: run_widen(sql, run.folder))
    run.check_through_file(sql, Oracle("rollup", run.data))


def time_into(run: Run, options: Callable[[str], str]) -> str:
    """Times `asof` into a new table each time, and returns the name of the last."""
    sql, names = run.load("asof"), []

    def once() -> Cost:
        names.append(new_name())
        return run_widen(sql.replace(BLACKHOLE, options(names[-1])), run.folder)

    run.time("widen", once)
    return names[-1]


def into_clickhouse(run: Run) -> None:
    install("clickhouse")
    result = run.folder / "result.csv"
    with running(ClickHouse(server_folder(run))) as server:
        table = time_into(
            run, lambda name: f"'connector' = 'clickhouse', {server.options()}, 'table-name' = '{name}'"
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with (
            direct.open(server.url, f"SELECT * FROM {table} FORMAT CSV".encode()) as rows,
            result.open("wb") as file,
        ):
            shutil.copyfileobj(rows, file)
    run.is_right = Oracle("asof", run.folder).agrees_with(result)


def into_mysql(run: Run) -> None:
    install("mysql")
    result = run.folder / "result.csv"
    version = "8.4" if server_binary("8.4") else "mariadb"
    flags = [f"--secure-file-priv={run.folder}", "--innodb-buffer-pool-size=2G"]
    with running(MySql(server_folder(run), version, *flags)) as server:
        server.use_new_database("bench")
        table = time_into(run, server.jdbc_options)
        server(
            f"SELECT * FROM {table} INTO OUTFILE '{result}' CHARACTER SET utf8mb4 FIELDS TERMINATED BY ','"
        )
    run.is_right = Oracle("asof", run.folder).agrees_with(result)


def broker(run: Run) -> contextlib.AbstractContextManager[Kafka]:
    install("kafka")
    return running(Kafka(server_folder(run), java_options=["-Xmx1g"]))


def into_kafka(run: Run) -> None:
    result = run.folder / "result.jsonl"
    with broker(run) as kafka:
        topic = time_into(run, lambda name: f"{UPSERT_KAFKA}, {kafka.options()}, 'topic' = '{name}'")
        with result.open("wb") as file:
            subprocess.run(["kcat", "-Ceq", "-b", kafka.address, "-t", topic], stdout=file, check=True)
    run.is_right = Oracle("asof", run.folder).agrees_with(result)


def fill_topic(kafka: Kafka, file: Path) -> str:
    """Returns the options that read it. Flink takes a PRIMARY KEY on plain JSON only from upsert-kafka."""
    topic = kafka.topic()
    produce = ["kcat", "-P", "-b", kafka.address, "-t", topic]
    options = f"{kafka.options()}, 'topic' = '{topic}', 'scan.bounded.mode' = 'latest-offset'"
    if file.name == "orders.jsonl":
        subprocess.run([*produce, "-l", file], check=True)
        return f"'connector' = 'kafka', {options}, 'scan.startup.mode' = 'earliest-offset', 'format' = 'json'"
    with file.open("rb") as lines:
        keyed_by_first_field = b"".join(line[: line.index(b",")] + b"}\t" + line for line in lines)
    subprocess.run([*produce, "-K", "\t"], input=keyed_by_first_field, check=True)
    return f"{UPSERT_KAFKA}, {options}"


def from_kafka(run: Run) -> None:
    install("flink-kafka")
    with broker(run) as kafka:
        file_options = r"'connector' = 'filesystem', 'path' = '(.*?)', 'format' = 'json'"
        sql = re.sub(file_options, lambda found: fill_topic(kafka, run.data / found[1]), run.load("asof"))
        sql = "SET 'table.local-time-zone' = 'UTC';\n" + sql
        run.check_through_file(sql, Oracle("asof", run.folder))  # first, which warms the broker for both
        run.time("widen", lambda: run_widen(sql, run.folder))
        run.time("flink", lambda: run_flink(sql, run.folder))


CASES: dict[str, Callable[[Run], None]] = {
    **{name: functools.partial(files_to_blackhole, name) for name in ("copy", "asof", "current", "rollup")},
    "late": late_rollup,
    "to-clickhouse": into_clickhouse,
    "from-kafka": from_kafka,
    "to-kafka": into_kafka,
    "to-mysql": into_mysql,
}
