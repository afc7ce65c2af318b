"""The workload's pipelines from files into `blackhole`, beside the other engines."""

from dataclasses import dataclass, field

from data import copy_with_late_records, count_lines
from engines import run_clickhouse, run_flink, run_widen
from measure import Cost
from oracle import Oracle
from parts import Findings, Run, Target, runs, short

HEADER = ["case", "orders", "engine", "wall s", "CPU s", "peak MB", "events/s", "widen's lead"]
NAMES = {"widen": "widen", "duckdb": "DuckDB", "clickhouse": "ClickHouse", "flink": "Flink"}
LEADS_OVER_FLINK = {"copy": 10, "asof": 20, "current": 20, "rollup": 10}
MOST_ORDERS_OF_FLINK_IN_CURRENT = 2_000_000  # its state takes 5 GB at that size


@dataclass
class Race:
    """The engines on one input."""

    run: Run
    costs: dict[str, Cost] = field(default_factory=dict)

    def lead(self, engine: str) -> float:
        return self.costs[engine].wall_seconds / self.costs["widen"].wall_seconds

    def findings(self, case: str, is_right: bool) -> Findings:
        events = count_lines(*self.run.inputs)
        rates = {NAMES[engine]: events / cost.wall_seconds for engine, cost in self.costs.items()}
        rows = [
            [
                *([f"`{case}`", short(self.run.orders)] if engine == "widen" else ["", ""]),
                "**widen**" if engine == "widen" else NAMES[engine],
                *cost.cells(),
                f"{rates[NAMES[engine]]:,.0f}",
                "" if engine == "widen" else f"{self.lead(engine):.2f} times",
            ]
            for engine, cost in self.costs.items()
        ]
        return Findings([HEADER, *rows], self.method(), is_right=is_right, bars=rates)

    def method(self) -> str:
        counts = {engine: self.run.peers.get(engine, self.run.repeats) for engine in self.costs}
        others = [f"{NAMES[engine]}: {runs(n)}" for engine, n in counts.items() if n != self.run.repeats]
        return runs(self.run.repeats) + (f" ({', '.join(others)})" if others else "")

    def target(self, case: str, peers: list[str], wanted: int) -> list[Target]:
        """Against the fastest of `peers`. There is no verdict unless all of them ran."""
        if not set(peers) <= set(self.costs):
            return []
        lead = min(map(self.lead, peers))
        whom = ("the faster of " if len(peers) > 1 else "") + " and ".join(NAMES[peer] for peer in peers)
        what = f"`{case}` against {whom}, {short(self.run.orders)} orders"
        return [
            Target(what, f"{wanted} times" if wanted > 1 else "level", f"{lead:.2f} times", lead >= wanted)
        ]

    def memory_target(self) -> list[Target]:
        if "flink" not in self.costs:
            return []
        share = self.costs["widen"].peak_bytes / self.costs["flink"].peak_bytes
        what = f"Peak memory on `asof`, {short(self.run.orders)} orders"
        return [Target(what, "25% of Flink's", f"{share:.1%}", share <= 0.25)]


def race(pipeline: str, run: Run, peers: list[str]) -> tuple[Race, Findings]:
    sql, oracle = run.load(pipeline), Oracle.of(pipeline, run.data)
    engines = {
        "widen": lambda: run_widen(sql, run.folder),
        "duckdb": lambda: oracle.run(run.folder),
        "clickhouse": lambda: run_clickhouse(pipeline, run.folder),
        "flink": lambda: run_flink(sql, run.folder),
    }
    chosen = ["widen", *(peer for peer in peers if peer in run.peers)]
    result = Race(run, {engine: run.time(engine, engines[engine]) for engine in chosen})
    return result, result.findings(pipeline, oracle.agrees_with_pipeline(sql, run.folder))


def side_by_side(pipeline: str, run: Run) -> Findings:
    batch_engines = ["duckdb", "clickhouse"] if pipeline == "asof" else ["duckdb"]
    if pipeline == "current" and run.orders > MOST_ORDERS_OF_FLINK_IN_CURRENT and "flink" in run.peers:
        whole, findings = race(pipeline, run, batch_engines)
        with_flink, smaller = race(pipeline, run.resized(MOST_ORDERS_OF_FLINK_IN_CURRENT), ["flink"])
        findings.table += smaller.table[1:]
        findings.method = smaller.method
        findings.is_right &= smaller.is_right
        findings.bars[f"Flink, at {short(with_flink.run.orders)}"] = smaller.bars["Flink"]
    else:
        whole, findings = race(pipeline, run, [*batch_engines, "flink"])
        with_flink = whole
    findings.targets += with_flink.target(pipeline, ["flink"], LEADS_OVER_FLINK[pipeline])
    findings.targets += whole.target(pipeline, batch_engines, 2 if pipeline == "asof" else 1)
    if pipeline == "asof":
        findings.targets += whole.memory_target()
    return findings


def late_rollup(run: Run) -> Findings:
    sql = run.load("rollup")
    for file in run.inputs:
        file.unlink()
        copy_with_late_records(run.data / file.name, file)
    result = Race(run, {"widen": run.time("widen", lambda: run_widen(sql, run.folder))})
    return result.findings("late", Oracle.of("rollup", run.data).agrees_with_pipeline(sql, run.folder))
