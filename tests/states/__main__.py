"""Packs a state folder of the binary WIDEN, with its input and targets, as format-N.tar.xz.

usage, in tests/: WIDEN=... python -m states
"""

import contextlib
import sqlite3
import tarfile
import tempfile
from pathlib import Path

from harness import Widen, eventually
from states import shop


def leave_steps_undelivered(widen):
    running = widen.start()
    running.wait_for_log("caught up")
    with contextlib.closing(sqlite3.connect(widen.folder / "out.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        before = shop.results(widen)["copied"]
        shop.add_input(widen.folder, 2)
        running.wait_for_log("waiting for copied")
        eventually(lambda: len(shop.results(widen)["hourly"]) == len(shop.answers(widen.folder)["hourly"]))
        running.kill()
        assert shop.results(widen)["copied"] == before


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main():
    with tempfile.TemporaryDirectory() as name, contextlib.closing(Widen(Path(name))) as widen:
        shop.add_input(widen.folder, 1)
        widen.catch_up(shop.pipeline(), exits=1)  # a row is withheld
        leave_steps_undelivered(widen)
        version = (widen.state / "FORMAT").read_text().split()[-1]
        with tarfile.open(Path(__file__).with_name(f"format-{version}.tar.xz"), "x:xz") as archive:
            for part in ["p.sql", "state/FORMAT", "state/data.mdb", "out.db", "hourly.csv", *shop.TABLES]:
                archive.add(widen.folder / part, part, filter=without_owner)


main()
