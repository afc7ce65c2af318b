"""Packs state folders of the binary WIDEN, with input and targets, as format-N.tar.xz and servers-N.tar.xz.

usage, in tests/: WIDEN=... python -m states
"""

import contextlib
import sqlite3
import tarfile
import tempfile
from pathlib import Path

from harness import Widen, eventually
from harness.mysql import MySql
from harness.redis import Redis
from states import servers, shop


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


def pack(widen, kind, parts):
    """An archive that exists is left as it is: only the release that brought a format may write it."""
    version = (widen.state / "FORMAT").read_text().split()[-1]
    path = Path(__file__).with_name(f"{kind}-{version}.tar.xz")
    with contextlib.suppress(FileExistsError), tarfile.open(path, "x:xz") as archive:
        for part in ["state/FORMAT", "state/data.mdb", *parts]:
            archive.add(widen.folder / part, part, filter=without_owner)


def with_files(widen):
    shop.add_input(widen.folder, 1)
    widen.catch_up(shop.pipeline(), exits=1)  # a row is withheld
    leave_steps_undelivered(widen)
    pack(widen, "format", ["p.sql", "out.db", "hourly.csv", *shop.TABLES])


def with_servers(widen):
    mariadb, redis = MySql(widen.folder, "mariadb"), Redis(widen.folder / "redis")
    try:
        redis.start()
        mariadb.use_new_database("shop")
        mariadb(servers.USERS_TABLE)
        pipeline = servers.Pipeline(widen, mariadb, redis)
        for turn in (1, 2):
            pipeline.add_input(turn)
            widen.catch_up()
        pipeline.assert_results(2)
        pack(widen, "servers", ["shops.jsonl", "visits.jsonl", *pipeline.save_servers()])
    finally:
        mariadb.stop()
        redis.stop()


for make in (with_files, with_servers):
    with tempfile.TemporaryDirectory() as name, contextlib.closing(Widen(Path(name))) as runner:
        make(runner)
