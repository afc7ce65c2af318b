"""Reads tests/expressions/*.txt, whose README describes the format."""

import json
import re
from dataclasses import dataclass, field

from harness.server import ROOT

FOLDER = ROOT / "tests/expressions"


@dataclass
class CaseFile:
    name: str
    zone: str = "UTC"
    inputs: dict = field(default_factory=dict)  # "name TYPE": values
    cases: dict = field(default_factory=dict)  # expression: expected result

    def source_table(self):
        columns = ", ".join(["n_ INT", *self.inputs])
        options = f"'connector' = 'filesystem', 'path' = '{self.name}.json', 'format' = 'json'"
        return f"CREATE TABLE input ({columns}) WITH ({options})"

    def source_rows(self):
        names = ["n_", *(declaration.split()[0] for declaration in self.inputs)]
        rows = enumerate(zip(*self.inputs.values(), strict=True))
        members = (zip(names, [str(n), *map(as_json, row)], strict=True) for n, row in rows)
        return "".join(
            "{" + ", ".join(f'"{name}": {value}' for name, value in row) + "}\n" for row in members
        )


def as_json(value):
    if value in ("NULL", "TRUE", "FALSE"):
        return value.lower()
    if value.startswith("{") or re.fullmatch(r"-?[\d.]+(E-?\d+)?", value):
        return value
    return json.dumps(value[1:-1] if value.startswith("'") else value)


def read(path):
    file = CaseFile(path.stem)
    for head, body in re.findall(r"^([^#\s].*)\n(?:  (.*))?", path.read_text(), re.MULTILINE):
        if head.startswith("zone "):
            file.zone = head.removeprefix("zone ")
        elif head.startswith("input "):
            file.inputs[head.removeprefix("input ")] = body.split(" | ")
        else:
            file.cases[head] = body
    return file
