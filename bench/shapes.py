"""One pipeline, with other keys, rows, formats, targets and commands. Each is compared with the plain one."""

import shutil
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from engines import BLACKHOLE, ask_duckdb, run_widen, widen_command
from measure import Cost, measure, say
from oracle import Oracle
from parts import Findings, Run, Target, runs, short

MOST_TIMES_SLOWER = 3
COMMANDS = [["check"], ["lookup", "customer", "1"], ["backup", "copy"]]
# A column's type in widen, and its value in DuckDB for the number `n`.
Columns = dict[str, tuple[str, str]]
ORDER: Columns = {
    "quantity": ("INT", "(1 + hash(n) % 5)::INT"),
    "amount": ("DECIMAL(12, 2)", "((hash(n + 1) % 250000)::DECIMAL(12) * 0.01)::DECIMAL(12, 2)"),
    "status": ("STRING", "['created', 'paid', 'shipped', 'cancelled'][1 + (hash(n + 2) % 4)::INT]"),
    "placed": ("TIMESTAMP(0)", "TIMESTAMP '2025-01-01' + to_seconds(n // 4)"),
}
DIMENSION: Columns = {"name": ("STRING", "'Name of ' || n"), "grade": ("INT", "(n % 100)::INT")}
FACTS_FOR_A_ROW = {"customer": 20, "product": 50}

UNIFORM = "(hash(n, {rows}) % {rows})::BIGINT"
ZIPF = "floor(pow({rows}, hash(n, {rows}) / 2 ** 64))::BIGINT * 7919 % {rows}"
BY_CUSTOMER = "SELECT customer_name, {} FROM ({{joined}}) j WHERE product_grade > 0 GROUP BY customer_name"
LATEST_OF_CUSTOMER = """SELECT id, customer_id, product_name, amount_0 FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY placed_0 DESC, id DESC) AS n
  FROM ({joined}) j
) r WHERE n = 1"""
ENVELOPES = {
    "json": "r.*",
    "csv": "r.*",
    "debezium-json": "NULL AS before, r AS after, 'c' AS op, 1735689600000 AS ts_ms",
    "canal-json": "[r] AS data, NULL AS old, 'INSERT' AS type, 1735689600000 AS es",
    "maxwell-json": "r AS data, 'insert' AS type, 1735689600 AS ts",
}


@dataclass(frozen=True)
class Shape:
    """Orders, joined to the current rows of customers and products."""

    key: Columns = field(default_factory=lambda: {"id": ("BIGINT", "n")})
    picks: tuple[str, str] = (UNIFORM, ZIPF)
    """The number of an order's customer, and of its product."""
    copies: int = 1
    """Of the columns in ORDER. There are as many times fewer orders."""
    writes: int = 1
    """Of each order, far apart. There are as many times fewer orders."""
    format: str = "json"
    target: str = BLACKHOLE
    query: str = "{joined}"


def to_file(file_format: str) -> Shape:
    return Shape(target=f"'connector' = 'filesystem', 'path' = 'out/rows.txt', 'format' = '{file_format}'")


PLAIN = "Plain: JSON, counters as keys"
SHAPES = {
    PLAIN: Shape(),
    "Only uniform keys": Shape(picks=(UNIFORM, UNIFORM)),
    "One key for all": Shape(picks=("1", "1")),
    "Random 63-bit keys": Shape(key={"id": ("BIGINT", "(hash(n) >> 1)::BIGINT")}),
    "String keys": Shape(key={"id": ("STRING", "'key-' || n")}),
    "Compound keys": Shape(key={"area": ("STRING", "'area-' || n % 16"), "id": ("BIGINT", "n // 16")}),
    "UUID keys": Shape(key={"id": ("STRING", "md5(n::TEXT)::UUID::TEXT")}),
    "100 columns": Shape(copies=24),
    "Nine updates in ten changes": Shape(writes=10),
    "Then `SUM` and `COUNT`": Shape(query=BY_CUSTOMER.format("SUM(amount_0) AS total, COUNT(*) AS orders")),
    "Then `MIN` and `MAX`": Shape(query=BY_CUSTOMER.format("MIN(amount_0) AS low, MAX(placed_0) AS latest")),
    "Then `ROW_NUMBER`": Shape(query=LATEST_OF_CUSTOMER),
    **{f"From `{name}`": Shape(format=name) for name in ENVELOPES if name != "json"},
    **{f"Into a `{name}` file": to_file(name) for name in ("json", "csv", "debezium-json")},
    "Into `print`": Shape(target="'connector' = 'print'"),
    "Into SQLite": Shape(
        target="'connector' = 'jdbc', 'url' = 'jdbc:sqlite:out/rows.db', 'table-name' = 'wide'"
    ),
}


@dataclass
class Table:
    name: str
    key: list[str]
    columns: Columns
    query: str
    """Of its changes, in DuckDB, with their number `i`."""


def of_number(columns: Columns, number: str, prefix: str = "", suffix: str = "") -> Columns:
    """The columns for another number than `n`."""
    return {
        prefix + name + suffix: (type_name, f"[{value} FOR n IN [{number}]][1]")
        for name, (type_name, value) in columns.items()
    }


def table(name: str, key: Columns, others: Columns, rows: int) -> Table:
    values = ", ".join(f"{value} AS {column}" for column, (_, value) in (key | others).items())
    return Table(
        name,
        list(key),
        key | others,
        f"SELECT i, {values} FROM (SELECT range AS i, i AS n FROM range({rows}))",
    )


def tables_of(shape: Shape, changes: int) -> list[Table]:
    orders, columns, dimensions = changes // shape.writes, Columns(), []
    number = "n" if shape.writes == 1 else f"n * 1000003 % {orders}"
    for (name, facts), pick in zip(FACTS_FOR_A_ROW.items(), shape.picks, strict=True):
        rows = max(2, changes // facts)
        columns |= of_number(shape.key, f"[{pick.format(rows=rows)} FOR n IN [{number}]][1]", f"{name}_")
        dimensions.append(table(name, shape.key, DIMENSION, rows))
    for copy in range(shape.copies):
        columns |= of_number(ORDER, f"n + {copy}", suffix=f"_{copy}")
    return [table("orders", of_number(shape.key, number), columns, changes), *dimensions]


def prepare(shape: Shape, changes: int, folder: Path) -> tuple[str, Oracle]:
    """Writes the input files."""
    sql, tables = "", tables_of(shape, changes)
    for one in tables:
        kind = "FORMAT csv, HEADER false" if shape.format == "csv" else "FORMAT json"
        rows = f"SELECT {ENVELOPES[shape.format]} FROM (SELECT * EXCLUDE (i) FROM ({one.query})) r"
        ask_duckdb(f"COPY ({rows}) TO '{one.name}.in' ({kind})", folder)
        columns = "".join(f"{name} {type_name}, " for name, (type_name, _) in one.columns.items())
        options = f"'connector' = 'filesystem', 'path' = '{one.name}.in', 'format' = '{shape.format}'"
        key = f"PRIMARY KEY ({', '.join(one.key)}) NOT ENFORCED"
        sql += f"CREATE TABLE {one.name} ({columns}{key}) WITH ({options});\n"

    wanted = "".join(
        f", {name}.{column} AS {name}_{column}" for name in FACTS_FOR_A_ROW for column in DIMENSION
    )
    query = f"SELECT o.*{wanted} FROM orders o"
    for name in FACTS_FOR_A_ROW:
        query += f" LEFT JOIN {name} ON " + " AND ".join(
            f"{name}.{part} = o.{name}_{part}" for part in shape.key
        )
    query = shape.query.format(joined=query)
    first_to_last = {"orders": changes - changes // shape.writes}
    final_rows = ", ".join(
        f"{one.name} AS (SELECT * EXCLUDE (i) FROM ({one.query}) WHERE i >= {first_to_last.get(one.name, 0)})"
        for one in tables
    )
    return f"{sql}CREATE TABLE wide WITH ({BLACKHOLE}) AS {query};", Oracle(
        f"\nWITH {final_rows} {query}", folder
    )


def size_of(*files: Path) -> int:
    return sum(file.stat().st_size for file in files)


def time_shape(run: Run, shape: Shape, sql: str) -> tuple[Cost, int]:
    """Returns the cost, and the bytes read and written."""
    output = run.folder / "out"

    def once() -> Cost:
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()
        return run_widen(sql.replace(BLACKHOLE, shape.target), run.folder)

    cost = run.time("widen", once)
    return cost, size_of(*run.inputs, *output.iterdir(), run.folder / "output.log")


def time_commands(run: Run, sql: str) -> dict[str, Cost]:
    """On the state that a run has left."""
    widen, _, file, *state = widen_command(sql, run.folder)
    measure([widen, "run", file, *state], run.folder)

    def once(name: str, *arguments: str) -> Cost:
        shutil.rmtree(run.folder / "copy", ignore_errors=True)
        return measure([widen, name, file, *arguments, *state], run.folder)

    return {f"`widen {command[0]}`": run.time(command[0], partial(once, *command)) for command in COMMANDS}


def findings(results: dict[str, tuple[Cost, int]], method: str, is_right: bool) -> Findings:
    rates = {name: size / cost.wall_seconds for name, (cost, size) in results.items()}
    slower = {name: rates[PLAIN] / rate for name, rate in rates.items()}
    header = ["shape", "MB", "wall s", "CPU s", "peak MB", "time for a byte"]
    rows = [
        [name, f"{size / 1e6:,.0f}", *cost.cells(), f"{slower[name]:.1f}"]
        for name, (cost, size) in results.items()
    ]
    too_slow = [name for name in slower if slower[name] > MOST_TIMES_SLOWER]
    named = too_slow or [max(slower, key=slower.__getitem__)]
    target = Target(
        "Time for a byte, with other keys, rows, formats and commands",
        f"{MOST_TIMES_SLOWER} times",
        "; ".join(f"{name}: {slower[name]:.1f} times" for name in named),
        not too_slow,
    )
    return Findings([header, *rows], method, [target], is_right)


def shapes(run: Run) -> Findings:
    changes, is_right = run.orders // 10, True
    results: dict[str, tuple[Cost, int]] = {}
    commands: dict[str, Cost] = {}
    for name, shape in SHAPES.items():
        say(f" {name}")
        one = run.resized(changes)
        sql, oracle = prepare(shape, changes // shape.copies, one.folder)
        one.inputs = list(one.folder.glob("*.in"))
        results[name] = time_shape(one, shape, sql)
        if shape.target == BLACKHOLE:
            is_right &= oracle.agrees_with_pipeline(sql, one.folder)
        if name == PLAIN:
            commands = time_commands(one, sql)
        shutil.rmtree(one.folder)
    results |= {name: (cost, results[PLAIN][1]) for name, cost in commands.items()}
    return findings(results, f"{short(changes)} changes, {runs(run.repeats)}", is_right)
