"""Runs a pipeline on each engine. `folder` holds the input files."""

import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path

from harness.clickhouse import LIBRARY
from harness.server import CACHE, ROOT
from harness.widen import BINARY
from measure import Command, Cost, measure

WORKLOAD = ROOT / "bench/workload"
DUCKDB = CACHE / "bench/bin/duckdb"
BLACKHOLE = "'connector' = 'blackhole'"
FLINK_JARS = CACHE / "flink/pyflink/lib"

# The fastest of those tried. G1 and a parallelism of 2 were both slower on two cores.
FLINK_JAVA_OPTIONS = ["-Xms8g", "-Xmx8g", "-XX:+UseParallelGC"]
FLINK_SETTINGS = [
    "parallelism.default=1",
    "pipeline.object-reuse=true",
    "state.backend.type=hashmap",
    "table.exec.sink.upsert-materialize=NONE",  # safe at a parallelism of 1
]


@functools.cache
def install(part: str) -> None:
    subprocess.run([ROOT / "scripts/install", part], check=True, stdout=sys.stderr)


def widen_command(sql: str, folder: Path) -> Command:
    (folder / "pipeline.sql").write_text(sql)
    return [BINARY, "run", folder / "pipeline.sql", "--state", folder / "state"]


def run_widen(sql: str, folder: Path) -> Cost:
    cost = measure(widen_command(sql, folder), folder)
    shutil.rmtree(folder / "state")
    return cost


def run_flink(sql: str, folder: Path) -> Cost:
    install("flink")
    (folder / "pipeline.sql").write_text(sql)
    class_path = f"{FLINK_JARS}/*:{CACHE}/flink-kafka/*:{folder}"
    subprocess.run(["javac", "-cp", class_path, "-d", folder, ROOT / "bench/RunOnFlink.java"], check=True)
    java = ["java", *FLINK_JAVA_OPTIONS, f"-Djava.io.tmpdir={folder}", "-cp", class_path, "RunOnFlink"]
    return measure([*java, *FLINK_SETTINGS, "pipeline.sql"], folder)


def run_clickhouse(pipeline: str, folder: Path) -> Cost:
    """It builds every column of the batch query's rows, and stores none."""
    install("clickhouse")
    query = (WORKLOAD / f"clickhouse/{pipeline}.sql").read_text()
    count = folder / "count"
    count.unlink(missing_ok=True)
    statement = f"SELECT count() FROM ({query}) WHERE NOT ignore(*) INTO OUTFILE '{count}'"
    cost = measure([sys.executable, ROOT / "bench/clickhouse_local.py", LIBRARY, statement], folder)
    if not count.exists() or not count.read_text():
        sys.exit(f"ClickHouse failed:\n{(folder / 'output.log').read_text()[-3000:]}")
    return cost


def duckdb_command(statements: str) -> Command:
    install("duckdb")
    return [DUCKDB, "-bail", "-init", "/dev/null", "-json", "-c", statements]


def ask_duckdb(statements: str, folder: Path) -> list[dict[str, str]]:
    done = subprocess.run(duckdb_command(statements), cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"DuckDB failed: {done.stderr}")
    return list(json.loads(done.stdout or "[]"))
