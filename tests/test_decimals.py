"""Random decimal arithmetic, up to 38 digits, against exact fractions."""

import json
import math
import operator
import random
import re
from fractions import Fraction

import pytest

OPERATIONS = {
    "a + b": operator.add,
    "a - b": operator.sub,
    "a * b": operator.mul,
    "a / b": operator.truediv,
    "a % b": lambda a, b: a - math.trunc(a / b) * b,
}


def random_type(rng):
    precision = rng.choice([rng.randint(1, 38), 18, 19, 38, 38])
    return precision, rng.choice([0, rng.randint(0, precision), rng.randint(0, precision), precision])


def random_text(rng, precision, scale):
    limit = 10 ** rng.choice([precision, rng.randint(1, precision)])
    digits = str(rng.choice([limit - 1, limit // 2, rng.randrange(1, limit)])).zfill(scale + 1)
    return rng.choice(["", "-"]) + digits[: len(digits) - scale] + "." + digits[len(digits) - scale :]


def rounded(value, type_name):
    """Half away from zero; None if the type cannot hold it."""
    precision, scale = map(int, re.findall(r"\d+", type_name))
    size = math.floor(abs(value) * 10**scale + Fraction(1, 2))
    return Fraction(size if value > 0 else -size, 10**scale) if size < 10**precision else None


@pytest.mark.parametrize("seed", range(12))
def test_results_are_exact_or_fail(widen, seed):
    rng = random.Random(seed)
    sql, cases = "", []
    for n in range(4):
        left, right = random_type(rng), random_type(rng)
        rows = [{"a": random_text(rng, *left), "b": random_text(rng, *right)} for _ in range(60)]
        widen.append(f"{n}.json", rows)
        sql += f"""CREATE TABLE t{n} (a DECIMAL{left}, b DECIMAL{right})
                   WITH ('connector' = 'filesystem', 'path' = '{n}.json', 'format' = 'json');"""
        for expression, operation in OPERATIONS.items():
            name = f"r{len(cases)}"
            cases.append((name, rows, operation))
            # The second branch gives the type even where every row of the first fails.
            sql += f"""CREATE TABLE {name}
                WITH ('connector' = 'filesystem', 'path' = '{name}.json', 'format' = 'json') AS
                SELECT CAST(a AS STRING) a, CAST(b AS STRING) b, CAST({expression} AS STRING) v FROM t{n}
                UNION ALL SELECT DISTINCT '', '', TYPEOF({expression}) FROM t{n};"""
    widen.file.write_text(sql)
    code = widen.spawn("run", widen.file).process.wait(60)

    overflows = 0
    for name, rows, operation in cases:
        results = [json.loads(line) for line in (widen.folder / f"{name}.json").read_text().splitlines()]
        [type_name] = [row["v"] for row in results if not row["a"]]
        got = {(Fraction(row["a"]), Fraction(row["b"])): Fraction(row["v"]) for row in results if row["a"]}
        for row in rows:
            operands = Fraction(row["a"]), Fraction(row["b"])
            expected = rounded(operation(*operands), type_name)
            overflows += expected is None
            assert got.get(operands) == expected, (operation, row, type_name)
    assert code == (1 if overflows else 0)
