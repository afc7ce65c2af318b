"""What it costs to keep a ClickHouse table right: `verify`, `rebuild`, and joining at query time."""

import functools
import json
import shutil
import statistics
import time
from collections.abc import Callable

from engines import BLACKHOLE, install, widen_command
from harness.clickhouse import ClickHouse
from measure import measure, say
from parts import Findings, Run, Target, new_name, running, runs, server_folder, short

MOST_ORDERS_TO_JOIN = 2_000_000
QUERIES = {
    "one order": "SELECT * FROM {} WHERE order_id = 1234",
    "sum by channel": "SELECT channel, sum(amount) FROM {} GROUP BY channel",
    "sum by category and city": "SELECT category, city, sum(amount) FROM {} GROUP BY category, city",
}


def into(server: ClickHouse, table: str, sql: str, options: str = "") -> str:
    return sql.replace(
        BLACKHOLE, f"'connector' = 'clickhouse', {server.options()}, 'table-name' = '{table}'{options}"
    )


def digest(server: ClickHouse, table: str) -> list[int]:
    """The number of rows, and a hash of all their values."""
    return [int(value) for value in server(f"SELECT count(), sum(cityHash64(tuple(*))) FROM {table}")[0]]


def wait_for_merges(server: ClickHouse) -> None:
    """So that each step pays for the merges that it has caused."""
    while server("SELECT 1 FROM system.merges"):
        time.sleep(0.2)


def upkeep(run: Run) -> Findings:
    install("clickhouse")
    sql, is_right = run.load("asof"), True
    steps = {"run": "first load", "verify": "`verify`", "rebuild": "`rebuild`"}
    costs: dict[str, list[tuple[float, float, float, int]]] = {step: [] for step in steps}
    with running(ClickHouse(server_folder(run))) as server:
        for _ in range(run.repeats):
            table = new_name()
            binary, _, *arguments = widen_command(into(server, table, sql), run.folder)
            loaded = None
            for step in steps:
                run.warm_cache()
                before = server.cpu_seconds()
                cost = measure([binary, step, *arguments], run.folder)  # `verify` fails on a difference
                wait_for_merges(server)
                server_seconds = server.cpu_seconds() - before
                costs[step].append((cost.wall_seconds, cost.cpu_seconds, server_seconds, cost.peak_bytes))
                say(f"  {step}: {cost.wall_seconds:.2f} s")
                loaded = loaded or digest(server, table)
            is_right &= digest(server, table) == loaded and loaded[0] == run.orders
            server(f"DROP TABLE {table}, _widen_{table}")
            shutil.rmtree(run.folder / "state")

    medians = {
        step: [statistics.median(column) for column in zip(*costs[step], strict=True)] for step in steps
    }
    rows = [["`asof` into ClickHouse", "wall s", "widen's CPU s", "ClickHouse's CPU s", "peak MB"]]
    targets = []
    for step, (wall, own, others, peak) in medians.items():
        rows.append([steps[step], f"{wall:.1f}", f"{own:.1f}", f"{others:.1f}", f"{peak / 1e6:,.0f}"])
        if step != "run":
            ratio = wall / medians["run"][0]
            what = f"{steps[step]} of {short(run.orders)} rows"
            targets.append(Target(what, "1.5 times the first load", f"{ratio:.2f} times", ratio <= 1.5))
    return Findings(rows, run.method, targets, is_right)


def milliseconds(run: Run, action: Callable[[], object]) -> str:
    def once() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    action()
    return f"{statistics.median(once() for _ in range(run.repeats)) * 1000:,.0f}"


def query_times(run: Run, server: ClickHouse, table: str) -> list[str]:
    return [milliseconds(run, functools.partial(server, query.format(table))) for query in QUERIES.values()]


def storage(table: str) -> str:
    return f"merge('^_widen.*_{table}$')"


def change_best_seller(run: Run, server: ClickHouse, table: str) -> None:
    """As of time, the change is a version in the middle of the month that arrives late."""
    [[key]] = server(f"SELECT product_id FROM {table} GROUP BY product_id ORDER BY count(price) DESC LIMIT 1")
    row = {"product_id": int(key), "name": "New", "price": 1, "updated_at": "2025-01-15 00:00:00"}
    [products] = [file for file in run.inputs if file.name.startswith("products")]
    with products.open("a") as file:
        file.write(json.dumps({"op": "u", "after": row} if ".cdc." in products.name else row) + "\n")


def load_and_change(run: Run, server: ClickHouse, pipeline: str, form: str) -> list[str]:
    table = f"{pipeline}_{form}"
    sql = into(server, table, run.load(pipeline), f", 'join-at' = '{form}'")
    [products] = [file for file in run.inputs if file.name.startswith("products")]
    products.unlink()
    shutil.copy(run.data / products.name, products)
    command = widen_command(sql, run.folder)
    run.warm_cache()
    load = measure(command, run.folder)
    wait_for_merges(server)
    [[size]] = server(f"SELECT sum(total_bytes) FROM system.tables WHERE name LIKE '_widen%{table}'")
    times = query_times(run, server, table)
    change_best_seller(run, server, table)
    [[version]] = server(f"SELECT max(_widen_version) FROM {storage(table)}")
    measure(command, run.folder)
    [[written]] = server(f"SELECT count() FROM {storage(table)} WHERE _widen_version > {version}")
    return [f"{load.wall_seconds:.1f}", f"{int(size) / 1e6:,.0f}", f"{int(written):,}", *times]


def with_dictionaries(run: Run, server: ClickHouse) -> tuple[list[str], str]:
    """`current_query` with dictGet for each join: its query times, and the largest's time to reload."""
    values = []
    for number, key in enumerate(["product_id", "customer_id", "shop_id"], 1):
        source = f"_widenDim{number}_current_query"
        columns = {name: kind for name, kind, *_ in server(f"DESCRIBE {source}") if name[0] != "_"}
        declared = ", ".join(f"{name} {kind}" for name, kind in columns.items())
        rows = f"SELECT _widen_key1, {', '.join(columns)} FROM default.{source} FINAL"
        server(f"""CREATE DICTIONARY d{number} (id UInt64, {declared}) PRIMARY KEY id
                   SOURCE(CLICKHOUSE(QUERY '{rows}')) LAYOUT(HASHED()) LIFETIME(0)""")
        values += [f"dictGet('default.d{number}', '{name}', toUInt64({key})) AS {name}" for name in columns]
    server(f"CREATE VIEW looked_up AS SELECT *, {', '.join(values)} FROM _widen_current_query FINAL")
    reload = milliseconds(run, lambda: server("SYSTEM RELOAD DICTIONARY d2"))
    return query_times(run, server, "looked_up"), reload


def join_at(run: Run) -> Findings:
    install("clickhouse")
    orders, is_right = min(run.orders, MOST_ORDERS_TO_JOIN), True
    header = ["case", "`join-at`", "load s", "MB stored", "rows written for one change"]
    rows = [[*header, *(f"{name}, ms" for name in QUERIES)]]
    with running(ClickHouse(server_folder(run))) as server:
        for pipeline in ("current", "asof"):
            for form in ("write", "query"):
                rows.append(
                    [f"`{pipeline}`", form, *load_and_change(run.resized(orders), server, pipeline, form)]
                )
            is_right &= digest(server, f"{pipeline}_write") == digest(server, f"{pipeline}_query")
        times, reload = with_dictionaries(run, server)
    rows.append(["`current`", "dictionaries, by hand", "", "", f"1, then a reload of {reload} ms", *times])
    return Findings(
        rows, f"{short(orders)} orders, one load, queries: {runs(run.repeats)}", is_right=is_right
    )
