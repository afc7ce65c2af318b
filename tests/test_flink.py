"""Runs the same SQL files on real Flink and on widen. The tables, and their types, must be equal."""

import json
import random
import re
import shutil
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from harness import CACHE, ROOT, Widen, expression_cases, require

JARS = CACHE / "flink/pyflink/lib"
LOOKUPS = {"lookup_inner": "JOIN", "lookup_left": "LEFT JOIN"}
CASE_FILES = [expression_cases.read(path) for path in sorted(expression_cases.FOLDER.glob("*.txt"))]
CASE_FILES = [file for file in CASE_FILES if file.portable_cases()]
TABLES = (ROOT / "tests/flink/tables.sql").read_text()
QUERIES = (ROOT / "tests/flink/queries.sql").read_text()
VIEWS = {name: columns.split(", ") for name, columns in re.findall(r"CREATE VIEW (\w+) \((.*?)\)", QUERIES)}


def pipeline(zone, declarations, outputs):
    """`outputs` are (target, table, expressions). A target gets the type and the text of each."""
    targets, inserts = "", ""
    for target, table, expressions in outputs:
        columns = ", ".join(f"t{i} STRING, v{i} STRING" for i in range(len(expressions)))
        options = f"'connector' = 'filesystem', 'path' = 'out/{target}', 'format' = 'debezium-json'"
        values = ",\n".join(f"TYPEOF({e}), CAST(({e}) AS STRING)" for e in expressions)
        targets += f"CREATE TABLE out_{target} ({columns}) WITH ({options});\n"
        inserts += f"INSERT INTO out_{target} SELECT {values} FROM {table};\n"
    settings = f"SET 'table.local-time-zone' = '{zone}';"
    return f"{settings}\n{declarations}\n{targets}EXECUTE STATEMENT SET BEGIN\n{inserts}END;\n"


def facts(rng, start):
    """Punctual, and on whole half hours, so that many meet the bound of a version or a window."""
    for n in range(150):
        yield {
            "id": n,
            "customer_id": rng.choice([None, *range(14)]),
            "product_id": rng.choice([None, *range(6)]),
            "quantity": rng.randrange(-2, 10),
            "amount": rng.choice([None, *(f"{rng.uniform(0, 99):.2f}" for _ in range(9))]),
            "weight": rng.randrange(100) / 4,
            "status": rng.choice([None, "new", "paid", "void"]),
            "created_at": str(start + timedelta(minutes=30 * n)),
        }


def customer_changes(rng):
    live = {}
    for n in range(80):
        key = rng.randrange(12)
        before = live.pop(key, None)
        if before is None or rng.random() < 0.8:
            live[key] = {
                "id": key,
                "city_id": rng.randrange(5),
                "name": f"n{n}",
                "credit": rng.randrange(4) * 25,
            }
        yield {
            "before": before,
            "after": live.get(key),
            "op": "c" if not before else "u" if key in live else "d",
        }


def prices(rng, start):
    rows = []
    for product in range(5):
        times = [str(start + timedelta(minutes=30 * n)) for n in sorted(rng.sample(range(10, 150), 12))]
        for valid_from, valid_to in zip(times, [*times[1:], None], strict=True):
            price = f"{rng.uniform(1, 60):.2f}"
            rows.append(
                {"product_id": product, "price": price, "valid_from": valid_from, "valid_to": valid_to}
            )
    return sorted(rows, key=lambda row: row["valid_from"])


def write_queries(widen):
    rng, start = random.Random(1), datetime(2024, 2, 28)
    days = [str((start + timedelta(days=n)).date()) for n in range(3)]
    epoch = int(start.replace(tzinfo=UTC).timestamp())
    widen.append("orders.json", facts(rng, start))
    widen.append("customers.json", customer_changes(rng))
    widen.append("cities.json", [{"id": n, "name": f"city {n}"} for n in range(4)])
    widen.append("prices.json", prices(rng, start))
    daily = [{"product_id": p, "dt": day, "price": rng.randrange(50)} for p in range(5) for day in days]
    widen.append("daily_prices.json", daily)
    widen.append("clicks.json", [{"product_id": 1, "millis": (epoch + 3600 * n) * 1000} for n in range(70)])
    outputs = [(view, view, columns) for view, columns in VIEWS.items()]
    widen.append("queries.sql", pipeline("Asia/Shanghai", TABLES + QUERIES, outputs))


def write_lookups(widen, mysql):
    mysql(
        "CREATE TABLE members (id BIGINT PRIMARY KEY, name TEXT, points INT);"
        "INSERT INTO members SELECT seq, CONCAT('m', seq), NULLIF(seq, 3) FROM seq_1_to_9"
    )
    declarations = f"""
        CREATE TABLE visits (id BIGINT, customer_id BIGINT, quantity INT, arrived AS PROCTIME())
        WITH ('connector' = 'filesystem', 'path' = 'orders.json', 'format' = 'json');
        CREATE TABLE members (id BIGINT PRIMARY KEY NOT ENFORCED, name STRING, points INT)
        WITH ({mysql.jdbc_options("members")});"""
    on = "members FOR SYSTEM_TIME AS OF v.arrived m ON m.id = v.customer_id AND m.points > v.quantity"
    outputs = [
        (name, f"visits v {join} {on}", ["v.id", "m.name", "m.points"]) for name, join in LOOKUPS.items()
    ]
    widen.append("lookups.sql", pipeline("UTC", declarations, outputs))


def write_expressions(widen, file):
    widen.append(f"{file.name}.json", file.source_rows())
    outputs = [(file.name, "input", ["n_", *file.portable_cases()])]
    widen.append(f"{file.name}.sql", pipeline(file.zone, file.source_table() + ";", outputs))


@pytest.fixture(scope="module")
def folders(tmp_path_factory, mysql_of):
    """Where Flink and widen each ran all the files."""
    require(JARS.exists(), "Flink", in_ci=shutil.which("micromamba"))
    widen = Widen(tmp_path_factory.mktemp("widen"))
    write_queries(widen)
    write_lookups(widen, mysql_of("mariadb"))
    for file in CASE_FILES:
        write_expressions(widen, file)
    flink = shutil.copytree(widen.folder, tmp_path_factory.mktemp("flink"), dirs_exist_ok=True)
    try:
        for sql in widen.folder.glob("*.sql"):
            widen.command("run", sql)
    finally:
        widen.close()
    # The jobs are tiny, so the JVM's optimising compiler would only cost time.
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{JARS}/*:{CACHE}/flink-jdbc/*"]
    # While its watermark moves, Flink 2.2.0 loses rows of day-long windows that do not start at midnight UTC.
    one_watermark = "pipeline.auto-watermark-interval=365d"
    command = [*java, ROOT / "bench/RunOnFlink.java", one_watermark, *sorted(flink.glob("*.sql"))]
    subprocess.run(command, check=True, timeout=600, stdout=subprocess.DEVNULL)
    return flink, widen.folder


def plain_type(name):
    """widen has one string type, and is more cautious about NOT NULL."""
    return re.sub(r"^(VAR)?CHAR\(\d+\)", "STRING", re.sub(r" NOT NULL| \*ROWTIME\*", "", name))


def final_rows(folder, target):
    """Replays a changelog into rows of (type, text) pairs."""
    rows = Counter()
    for part in (folder / "out" / target).glob("[!.]*"):
        for line in part.read_text().split("\n")[:-1]:
            change = json.loads(line)
            for row, count in (change.get("before"), -1), (change.get("after"), 1):
                if row:
                    rows[tuple((plain_type(row[f"t{i}"]), row[f"v{i}"]) for i in range(len(row) // 2))] += (
                        count
                    )
    assert not -rows, "a row was withdrawn that had not been written"
    assert +rows, "the case is empty, and so shows nothing"
    return +rows


@pytest.mark.parametrize("view", [*VIEWS, *LOOKUPS])
def test_query(folders, view):
    on_flink, on_widen = (final_rows(folder, view) for folder in folders)
    assert on_widen == on_flink


@pytest.mark.parametrize("file", CASE_FILES, ids=lambda file: file.name)
def test_expressions(folders, file):
    def by_expression(folder):
        columns = zip(*sorted(final_rows(folder, file.name).elements()), strict=True)
        return dict(zip(["n_", *file.portable_cases()], columns, strict=True))

    on_flink, on_widen = map(by_expression, folders)
    assert on_widen == on_flink
