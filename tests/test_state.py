"""The state folder: older formats, damage, privacy and growth."""

import json
import random
import shutil
import stat
import subprocess
from pathlib import Path

import pytest

from harness import eventually, same_rows, sqlite_target
from harness.changes import FOLLOWED, Changes
from harness.products import clock
from states import servers, shop

FIXTURES = sorted(Path(shop.__file__).parent.glob("format-*.tar.xz"))
SERVER_FIXTURES = sorted(Path(shop.__file__).parent.glob("servers-*.tar.xz"))


def unpack(widen, fixture):
    subprocess.run(["tar", "-xf", fixture, "-C", widen.folder], check=True)


def assert_results(widen, wanted):
    for name, rows in shop.results(widen).items():
        assert wanted[name], f"{name} tests nothing"
        try:
            same_rows(rows, wanted[name])
        except AssertionError as error:
            raise AssertionError(f"{name}: {error}") from None


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.name)
def test_a_folder_of_each_format_goes_on_with_its_history(widen, fixture):
    unpack(widen, fixture)
    undelivered = shop.answers(widen.folder)
    shop.add_input(widen.folder, 3)
    wanted = shop.answers(widen.folder)
    # From here on only the state knows the earlier input. The last turn waits outside.
    for table in shop.TABLES:
        (widen.folder / table / "1.jsonl").unlink()
        (widen.folder / table / "3.jsonl").rename(widen.folder / f"{table}.later")
    with pytest.raises(AssertionError):
        assert_results(widen, undelivered)
    assert "division by zero" in widen.catch_up(exits=1).stderr
    assert_results(widen, undelivered)

    for table in shop.TABLES:
        (widen.folder / f"{table}.later").rename(widen.folder / table / "3.jsonl")
    widen.catch_up()
    assert_results(widen, wanted)
    found = widen.command("lookup", widen.file, "products", 3, "--state", widen.state).stdout
    versions = [list(json.loads(line).values()) for line in found.splitlines()]
    same_rows([[*row[:2], *row[3:]] for row in versions], [row for row in wanted["history"] if row[0] == 3])


@pytest.mark.parametrize("fixture", SERVER_FIXTURES, ids=lambda path: path.name)
def test_tables_and_keys_of_each_format_are_written_on(widen, mariadb, redis, fixture):
    unpack(widen, fixture)
    pipeline = servers.Pipeline(widen, mariadb, redis)
    pipeline.restore_servers()
    pipeline.assert_results(2)
    pipeline.add_input(3)
    assert "6 changes read" in widen.catch_up().stderr
    pipeline.assert_results(3)


@pytest.fixture
def small(widen):
    """A pipeline that has run, and has more input waiting. The result checks its target."""
    facts, names = (
        Changes(widen, ["id INT", "k INT", "note STRING"]),
        Changes(widen, ["id INT", "name STRING"], name="d"),
    )
    facts.put(*((i, i % 50, f"note {i}") for i in range(3000)))
    names.put(*((i, "old") for i in range(50)))
    query = "SELECT f.id, note, name FROM src f JOIN d ON d.id = f.k"
    widen.catch_up(f"{facts.sql}{names.sql}CREATE TABLE t {sqlite_target('t')} AS {query};")
    names.put(*((i, "new") for i in range(50)))
    return lambda name: same_rows(
        widen.rows("SELECT * FROM t"), [(i, f"note {i}", name) for i in range(3000)]
    )


def test_a_flipped_byte_is_named_or_harmless(widen, small):
    data, target = widen.state / "data.mdb", widen.folder / "out.db"
    whole, rows = data.read_bytes(), target.read_bytes()
    shutil.copytree(widen.state, widen.folder / "whole")
    chance, named = random.Random(1), 0
    # Half of the places are among the first bytes of a page, where its header and its directory lie.
    for reach in [48, 4096] * 20:
        place = chance.randrange(len(whole) // 4096) * 4096 + chance.randrange(reach)
        shutil.rmtree(widen.state)
        shutil.copytree(widen.folder / "whole", widen.state)
        for leftover in widen.folder.glob("out.db-*"):
            leftover.unlink()
        target.write_bytes(rows)
        data.write_bytes(
            whole[:place] + bytes([whole[place] ^ 1 << chance.randrange(8)]) + whole[place + 1 :]
        )
        running = widen.start(None, "--until-caught-up")
        code = running.process.wait(60)
        assert code == 0 or (code == 1 and "is damaged" in running.stderr), (place, code, running.stderr)
        small("new" if code == 0 else "old")
        named += code
    assert named >= 5


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: subprocess.run(["truncate", "-s", "50000", state / "data.mdb"], check=True),
        lambda state: subprocess.run(["truncate", "-s", "8192", state / "data.mdb"], check=True),
        lambda state: (state / "data.mdb").write_bytes(b""),
        lambda state: (state / "data.mdb").unlink(),
        lambda state: (state / "FORMAT").unlink(),
        lambda state: (state / "FORMAT").write_text("widen state format \x01\n"),
    ],
    ids=["cut", "cut to its header", "emptied", "no data", "no FORMAT", "garbled FORMAT"],
)
def test_a_cut_or_missing_file_is_named(widen, small, damage):
    damage(widen.state)
    assert f"{widen.state} is damaged" in widen.catch_up(exits=1).stderr
    assert widen.command("lookup", widen.file, "d", 1, "--state", widen.state, exits=1).stdout == ""
    small("old")


def test_a_newer_format_is_refused_and_left_alone(widen, small):
    (widen.state / "FORMAT").write_text("widen state format 99\n")
    before = (widen.state / "data.mdb").read_bytes()
    assert "has format 99" in widen.catch_up(exits=1).stderr
    assert (widen.state / "data.mdb").read_bytes() == before
    small("old")


@pytest.mark.parametrize("exists", [False, True])
def test_the_folder_is_private(widen, exists):
    if exists:
        widen.state.mkdir(0o755)
    src = Changes(widen, ["id INT"], options=", 'debezium-json.ignore-parse-errors' = 'true'")
    src.put((1,), ("private",))
    widen.catch_up(f"{src.sql}CREATE TABLE t {sqlite_target('t')} AS SELECT * FROM src;")
    files = list(widen.state.iterdir())
    assert len(files) >= 3
    for path in [widen.state, *files]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


GROWTH = {
    "rollup of a join": (
        "SELECT name, MAX(v) AS top, COUNT(DISTINCT note) AS notes "
        "FROM src f JOIN d ON d.id = f.k GROUP BY name",
        lambda turn: [(f"name {turn} {i}", turn, 4) for i in range(500)],
    ),
    "join on keys that are never seen again": (
        "SELECT MIN(v) AS top, COUNT(*) AS n FROM src f "
        "LEFT JOIN (SELECT name, COUNT(*) AS n FROM d GROUP BY name) g ON g.name = f.note WHERE g.n IS NULL",
        lambda turn: [(turn, 2000)],
    ),
    "range join and first rows": (
        "SELECT MIN(name) AS name, MIN(v) AS top "
        "FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY note ORDER BY v) AS r "
        "FROM src) f JOIN d ON d.kind = f.k AND f.v >= d.since AND f.v < d.since + 1 WHERE r = 1",
        lambda turn: [(f"name {turn} 0", turn)],
    ),
    "windows that move on": (
        "SELECT MIN(top) AS top, COUNT(*) AS n FROM (SELECT window_start, window_end, note, MAX(v) AS top "
        "FROM TABLE(HOP(TABLE src, DESCRIPTOR(at), INTERVAL '1' MINUTE, INTERVAL '2' MINUTE)) "
        "GROUP BY window_start, window_end, note)",
        lambda turn: [(turn, 4000)],
    ),
}


@pytest.mark.parametrize(("query", "answer"), GROWTH.values(), ids=GROWTH)
def test_endless_updates_to_the_same_keys_need_no_more_disk_or_memory(widen, query, answer):
    facts = Changes(widen, ["id INT", "k INT", "v INT", "note STRING", "at TIMESTAMP(3)"], options=FOLLOWED)
    names = Changes(widen, ["id INT", "name STRING", "kind INT", "since INT"], name="d", options=FOLLOWED)
    running = widen.start(f"{facts.sql}{names.sql}CREATE TABLE t {sqlite_target('t')} AS {query};")
    sizes, turns = [], 30
    for turn in range(turns):
        names.put(*((i, f"name {turn} {i}", i, turn) for i in range(500)))
        at = clock(turn * 3_600_000)
        facts.put(*((i, (i + turn) % 500, turn, f"{turn} {i} {'x' * 400}", at) for i in range(2000)))
        eventually(lambda turn=turn: same_rows(widen.rows("SELECT * FROM t"), answer(turn)), pause=0.01)
        sizes.append(((widen.state / "data.mdb").stat().st_size, running.memory()))
    # The second half brings at least 12 MB of values that were never seen before.
    (disk_before, memory_before), (disk, memory) = sizes[turns // 2], sizes[-1]
    assert disk - disk_before < 4e6
    assert memory - memory_before < 6e6
