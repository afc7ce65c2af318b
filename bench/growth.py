"""How time and memory grow with the input, and what a start costs."""

import subprocess

from engines import run_widen, widen_command
from measure import Cost, measure
from parts import Findings, Run, Target, runs, short

PIPELINES = ["copy", "asof", "current", "rollup"]
TINY_ORDERS = 100
TINY_RUNS = 11


def whole_run(run: Run, sql: str) -> Cost:
    return run.time("widen", lambda: run_widen(sql, run.folder))


def scaling(run: Run) -> Findings:
    sizes = [run.orders // 10, run.orders]
    table = [["case", *(f"wall s at {short(size)}" for size in sizes), "times as long"]]
    ratios = {}
    for pipeline in PIPELINES:
        small, large = (whole_run(one, one.load(pipeline)).wall_seconds for one in map(run.resized, sizes))
        ratios[pipeline] = large / small
        table.append([f"`{pipeline}`", f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"])
    worst = max(ratios, key=ratios.__getitem__)
    what = f"Ten times the input, from {short(sizes[0])} orders"
    target = Target(what, "12 times as long", f"{ratios[worst]:.1f} times (`{worst}`)", ratios[worst] <= 12)
    return Findings(table, runs(run.repeats), [target])


def memory(run: Run) -> Findings:
    """The same dimensions, with the first fifth of the orders and with all."""
    few = run.orders // 5
    table = [["case", *(f"peak MB at {short(n)} facts" for n in (few, run.orders)), "bytes a further fact"]]
    targets = []
    for pipeline in ("asof", "current"):
        one = run.resized(run.orders)
        sql = one.load(pipeline)
        with (one.folder / "few.jsonl").open("wb") as file:
            subprocess.run(["head", f"-{few}", one.folder / "orders.jsonl"], stdout=file, check=True)
        small, large = (
            whole_run(one, text).peak_bytes for text in (sql.replace("orders.jsonl", "few.jsonl"), sql)
        )
        each = (large - small) / (run.orders - few)
        table.append([f"`{pipeline}`", f"{small / 1e6:,.0f}", f"{large / 1e6:,.0f}", f"{each:.0f}"])
        targets.append(
            Target(f"Memory for a further fact in `{pipeline}`", "48 bytes", f"{each:.0f} bytes", each <= 48)
        )
    return Findings(table, runs(run.repeats), targets)


def restart_seconds(run: Run, pipeline: str) -> float:
    command = widen_command(run.load(pipeline), run.folder)
    measure(command, run.folder)
    return run.time("restart", lambda: measure(command, run.folder)).wall_seconds


def starts(run: Run) -> Findings:
    tiny = run.resized(TINY_ORDERS)
    tiny.repeats = TINY_RUNS
    start = whole_run(tiny, tiny.load("asof")).wall_seconds
    restarts = {name: restart_seconds(run.resized(run.orders), name) for name in ("asof", "current")}
    table = [
        ["whole run", "wall ms"],
        [f"`asof` on {TINY_ORDERS} orders, with new state", f"{start * 1000:.0f}"],
        *(
            [f"`{name}` again, with {short(run.orders)} facts stored", f"{s * 1000:,.0f}"]
            for name, s in restarts.items()
        ),
    ]
    longest = max(restarts.values())
    targets = [
        Target("Start on a tiny input", "50 ms", f"{start * 1000:.0f} ms", start <= 0.05),
        Target(f"Restart with {short(run.orders)} facts", "2 s", f"{longest:.2f} s", longest <= 2),
    ]
    return Findings(table, f"{runs(run.repeats)} (the tiny input: {runs(TINY_RUNS)})", targets)
