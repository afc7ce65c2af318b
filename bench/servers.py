"""`asof` from and into servers."""

import contextlib
import re
import shutil
import subprocess
import urllib.request
from collections.abc import Callable
from pathlib import Path

from engines import BLACKHOLE, install, run_flink, run_widen
from harness.clickhouse import ClickHouse
from harness.kafka import Kafka
from harness.mysql import MySql, server_binary
from measure import Cost
from oracle import Oracle
from parts import Findings, Run, new_name, running, runs, server_folder, short
from throughput import Race

UPSERT_KAFKA = "'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json'"
MOST_ROWS_FOR_SLOW_SERVERS = 2_000_000  # the server sets the pace, which does not change with the size


def time_into(run: Run, options: Callable[[str], str]) -> tuple[Cost, str]:
    """Times `asof` into a new table each time, and returns the name of the last too."""
    sql, names = run.load("asof"), []

    def once() -> Cost:
        names.append(new_name())
        return run_widen(sql.replace(BLACKHOLE, options(names[-1])), run.folder)

    return run.time("widen", once), names[-1]


def written(case: str, run: Run, cost: Cost, result: Path) -> Findings:
    """`result` has the rows that were read back."""
    header = ["case", "rows written", "wall s", "widen's CPU s", "peak MB", "rows/s"]
    row = [f"`{case}`", short(run.orders), *cost.cells(), f"{run.orders / cost.wall_seconds:,.0f}"]
    is_right = Oracle.of("asof", run.data).agrees_with(result)
    return Findings([header, row], runs(run.repeats), is_right=is_right)


def download(server: ClickHouse, table: str, folder: Path) -> Path:
    result = folder / "result.csv"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with (
        direct.open(server.url, f"SELECT * FROM {table} FORMAT CSV".encode()) as rows,
        result.open("wb") as file,
    ):
        shutil.copyfileobj(rows, file)
    return result


def into_clickhouse(run: Run) -> Findings:
    install("clickhouse")
    with running(ClickHouse(server_folder(run))) as server:
        cost, table = time_into(
            run, lambda name: f"'connector' = 'clickhouse', {server.options()}, 'table-name' = '{name}'"
        )
        result = download(server, table, run.folder)
    return written("to-clickhouse", run, cost, result)


def into_mysql(run: Run) -> Findings:
    run.orders = min(run.orders, MOST_ROWS_FOR_SLOW_SERVERS)
    install("mysql")
    result = run.folder / "result.csv"
    version = "8.4" if server_binary("8.4") else "mariadb"
    flags = [f"--secure-file-priv={run.folder}", "--innodb-buffer-pool-size=2G"]
    with running(MySql(server_folder(run), version, *flags)) as server:
        server.use_new_database("bench")
        cost, table = time_into(run, server.jdbc_options)
        server(
            f"SELECT * FROM {table} INTO OUTFILE '{result}' CHARACTER SET utf8mb4 FIELDS TERMINATED BY ','"
        )
    return written("to-mysql", run, cost, result)


def broker(run: Run) -> contextlib.AbstractContextManager[Kafka]:
    install("kafka")
    return running(Kafka(server_folder(run), java_options=["-Xmx1g"]))


def into_kafka(run: Run) -> Findings:
    run.orders = min(run.orders, MOST_ROWS_FOR_SLOW_SERVERS)
    result = run.folder / "result.jsonl"
    with broker(run) as kafka:
        cost, topic = time_into(run, lambda name: f"{UPSERT_KAFKA}, {kafka.options()}, 'topic' = '{name}'")
        with result.open("wb") as file:
            subprocess.run(["kcat", "-Ceq", "-b", kafka.address, "-t", topic], stdout=file, check=True)
    return written("to-kafka", run, cost, result)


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


def from_kafka(run: Run) -> Findings:
    install("flink-kafka")
    with broker(run) as kafka:
        file_options = r"'connector' = 'filesystem', 'path' = '(.*?)', 'format' = 'json'"
        sql = re.sub(file_options, lambda found: fill_topic(kafka, run.data / found[1]), run.load("asof"))
        sql = "SET 'table.local-time-zone' = 'UTC';\n" + sql
        # First, which warms the broker for both engines.
        is_right = Oracle.of("asof", run.data).agrees_with_pipeline(sql, run.folder)
        race = Race(run, {"widen": run.time("widen", lambda: run_widen(sql, run.folder))})
        if "flink" in run.peers:
            race.costs["flink"] = run.time("flink", lambda: run_flink(sql, run.folder))
    return race.findings("from-kafka", is_right)
