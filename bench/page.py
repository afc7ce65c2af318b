"""Keeps each part's last findings in results.json, and writes them into the docs."""

import dataclasses
import json
import re

from chart import bar_chart
from harness.server import ROOT
from parts import Findings, Target

RESULTS = ROOT / "bench/results.json"
PAGES = [ROOT / "docs/performance.md", ROOT / "docs/choosing.md", ROOT / "docs/sizing.md"]
CHART = ROOT / "docs/performance.svg"
CHARTED = ["copy", "asof", "current", "rollup"]
BLOCK = re.compile(r"(<!-- (?:parts: (.*?)|targets) -->\n).*?(<!-- end -->)", re.S)


def markdown(rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def targets_table(targets: list[Target]) -> str:
    rows = [[one.what, one.wanted, one.measured, "met" if one.is_met else "**missed**"] for one in targets]
    return markdown([["what", "target", "measured", "verdict"], *rows])


def parts_table(parts: dict[str, Findings]) -> str:
    """Parts with one header share a table. Below it stands how each was measured."""
    tables: dict[tuple[str, ...], list[list[str]]] = {}
    methods: dict[str, list[str]] = {}
    for name, findings in parts.items():
        tables.setdefault(tuple(findings.table[0]), []).extend(findings.table[1:])
        verdict = "" if findings.is_right else "**The output was wrong.** "
        methods.setdefault(verdict + findings.method, []).append(name)
    lines = [f"`bench/run {' '.join(names)}`: {method}.\n" for method, names in methods.items()]
    return "\n".join([*(markdown([list(header), *rows]) for header, rows in tables.items()), "".join(lines)])


def load_results() -> dict[str, Findings]:
    return {
        name: Findings(**{**fields, "targets": [Target(**target) for target in fields["targets"]]})
        for name, fields in json.loads(RESULTS.read_text()).items()
    }


def record(news: dict[str, Findings], all_parts: list[str]) -> None:
    known = load_results() | news
    results = {name: known[name] for name in all_parts if name in known}
    lines = [f"{json.dumps(name)}: {json.dumps(dataclasses.asdict(one))}" for name, one in results.items()]
    RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")

    def filled(block: re.Match[str]) -> str:
        names = block[2].split() if block[2] else all_parts
        measured = {name: results[name] for name in names if name in results}
        targets = [target for findings in measured.values() for target in findings.targets]
        text = (parts_table(measured) if block[2] else targets_table(targets)) if measured else ""
        if missing := [name for name in names if name not in results]:
            text += f"\nNot measured: `bench/run {' '.join(missing)}`.\n"
        return f"{block[1]}\n{text.strip()}\n\n{block[3]}"

    for page in PAGES:
        page.write_text(BLOCK.sub(filled, page.read_text()))
    CHART.write_text(bar_chart({name: results[name].bars for name in CHARTED if name in results}))
