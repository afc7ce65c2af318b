"""Runs the SQL cases in cases/*.test through the binary.

A file starts with SQL that all its cases share. A case starts with `== title`, and has steps. Each step
is a line that ends in a colon or stands alone, and its indented text:

    sql:                  the rest of the pipeline. {out NAME} is the WITH clause of a SQLite table
    append FILE:          lines for an input file
    run [EXIT CODE]       runs until caught up, on kept state
    lookup ARGUMENTS:     what `widen lookup` prints
    rows QUERY:           the answer from SQLite, with | between values
    file FILE:            the file's lines, in any order
    says:                 phrases, one a line, on the last command's stderr
    refused:              the same for a run that must exit 2, having written nothing

After its last run, `verify` must find no difference, and `rebuild` must give the same tables.
"""

import re
import shlex
import textwrap
from collections import Counter
from pathlib import Path

import pytest

from harness import same_rows, sqlite_target

READS_CLOCK = re.compile(r"PROCTIME|arrived|LOCALTIMESTAMP")


def tables(widen):
    """The rows of each table, without the hidden key."""
    names = widen.rows(
        "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB '_*'"
    )
    result = {}
    for (name,) in names:
        columns = widen.rows(f"SELECT name FROM pragma_table_info('{name}') WHERE name <> '_row_id'")
        listed = ", ".join(f'"{column}"' for (column,) in columns)
        result[name] = Counter(widen.rows(f'SELECT {listed} FROM "{name}"'))
    return result


def read_cases():
    for path in sorted((Path(__file__).parent / "cases").glob("*.test")):
        shared, *cases = re.split(r"^== ", path.read_text(), flags=re.MULTILINE)
        for case in cases:
            title, body = case.split("\n", 1)
            steps = re.findall(r"^(\w+) ?(.*?):?\n((?:  .*\n)*)", body, flags=re.MULTILINE)
            yield pytest.param(shared, steps, id=f"{path.stem}: {title}")


@pytest.mark.parametrize(("shared", "steps"), list(read_cases()))
def test_case(widen, shared, steps):
    for name in re.findall(r"'path' = '([^']+)'", shared):
        widen.append(name, "")
    last = None
    for verb, argument, indented in steps:
        text = textwrap.dedent(indented)
        lines = text.splitlines()
        if verb == "sql":
            widen.file.write_text(shared + re.sub(r"\{out (\w+)\}", lambda m: sqlite_target(m[1]), text))
        elif verb == "append":
            widen.append(argument, text)
        elif verb == "run":
            last = widen.catch_up(exits=int(argument or 0))
        elif verb == "lookup":
            last = widen.command("lookup", widen.file, *shlex.split(argument), "--state", widen.state)
            assert last.stdout.splitlines() == lines
        elif verb == "rows":
            wanted = [[None if v.strip() == "NULL" else v.strip() for v in line.split("|")] for line in lines]
            same_rows(widen.rows(argument), wanted)
        elif verb == "file":
            assert sorted((widen.folder / argument).read_text().splitlines()) == sorted(lines)
        else:
            assert verb in ("says", "refused")
            if verb == "refused":
                last = widen.run(exits=2)
                assert not (widen.folder / "out.db").exists()
            for phrase in lines:
                assert phrase in last.stderr
    runs = [argument for verb, argument, _ in steps if verb == "run"]
    if (
        runs
        and not runs[-1]
        and not any(READS_CLOCK.search(text) for verb, _, text in steps if verb == "sql")
    ):
        widen.command("verify", widen.file, "--state", widen.state)
        before = tables(widen)
        widen.command("rebuild", widen.file, "--state", widen.state)
        assert tables(widen) == before
