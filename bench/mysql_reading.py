"""The MySQL source into a black hole, beside MariaDB's own tools."""

import os
import shutil

from engines import BLACKHOLE, install, widen_command
from harness.mysql import MySql
from harness.server import LOOPBACK
from measure import Cost, measure
from parts import Findings, Run, Target, running, runs, server_folder, short
from replication import MARIADB_FLAGS, MOST_ORDERS, NEW_ORDERS, TABLES

ROWS_PER_INSERT = 100
INSERTS = """BEGIN NOT ATOMIC FOR i IN 0 .. {count} - 1 DO
  INSERT INTO orders SELECT id + {orders}, customer_id, product_id, quantity, amount, status, created_at
  FROM orders WHERE id > i * {size} AND id <= (i + 1) * {size};
END FOR; END"""
UPDATES = """BEGIN NOT ATOMIC FOR i IN 1 .. {count} DO
  UPDATE orders SET status = 'paid' WHERE id = i;
END FOR; END"""


class Reading:
    def __init__(self, run: Run, mysql: MySql) -> None:
        self.run, self.mysql = run, mysql
        self.rows: list[list[str]] = []
        self.targets: list[Target] = []
        self.is_right = True
        self.login = ["--no-defaults", f"--host={LOOPBACK}", f"--port={mysql.port}", "--user=root"]

    def time_widen(self, changes: int) -> Cost:
        """Each run starts from the state that the case before has left."""
        folder = self.run.folder
        state, before = folder / "state", folder / "before"
        state.mkdir(mode=0o700, exist_ok=True)
        shutil.rmtree(before, ignore_errors=True)
        shutil.copytree(state, before)
        sql = f"{self.mysql.catalog()}CREATE TABLE copy WITH ({BLACKHOLE}) AS SELECT * FROM shop.orders;"

        def once() -> Cost:
            shutil.rmtree(state)
            shutil.copytree(before, state)
            os.sync()  # or widen's first commit would wait for the copy
            cost = measure([*widen_command(sql, folder), "--until-caught-up"], folder)
            self.is_right &= f" {changes:,} changes read" in (folder / "output.log").read_text()
            return cost

        return self.run.time("widen", once)

    def compare(self, case: str, changes: int, tool: list[str], wanted: float) -> None:
        command = ["sh", "-c", 'exec "$@" > /dev/null', "sh", tool[0], *self.login, *tool[1:]]
        theirs = self.run.time(tool[0], lambda: measure(command, self.run.folder))
        ours = self.time_widen(changes)
        ratio, name = theirs.wall_seconds / ours.wall_seconds, f"`{tool[0]} {tool[1]}`"
        self.rows.append([case, *ours.cells()[:2], name, *theirs.cells()[:2], f"{ratio:.2f}"])
        self.targets.append(
            Target(f"{case}, against {name}", f"{wanted:g}x", f"{ratio:.2f}x", ratio >= wanted)
        )

    def catch_up(self, case: str, changes: int, statement: str) -> None:
        file = self.mysql("FLUSH BINARY LOGS; SHOW MASTER STATUS")[0][0]
        self.mysql(statement)
        self.compare(case, changes, ["mariadb-binlog", "--verbose", "--read-from-remote-server", file], 2)


def mysql_reading(run: Run) -> Findings:
    install("mysql")
    orders = min(run.orders, MOST_ORDERS)
    inserts, updates = orders // ROWS_PER_INSERT, orders // 10
    with running(MySql(server_folder(run), "mariadb", *MARIADB_FLAGS)) as mysql:
        mysql.use_new_database("shop")
        mysql(TABLES.format(keys=100) + NEW_ORDERS.format(keys=100, first=1, last=orders))
        reading = Reading(run, mysql)
        select = ["mariadb", "--quick", "--execute=SELECT * FROM shop.orders"]
        reading.compare(f"a snapshot of {short(orders)} rows", orders, select, 0.8)
        reading.catch_up(
            f"{short(inserts)} transactions of {ROWS_PER_INSERT} inserts",
            inserts * ROWS_PER_INSERT,
            INSERTS.format(count=inserts, orders=orders, size=ROWS_PER_INSERT),
        )
        reading.catch_up(
            f"{short(updates)} transactions of one update", updates, UPDATES.format(count=updates)
        )
    header = [
        "reading",
        "widen's wall s",
        "CPU s",
        "MariaDB's tool",
        "wall s",
        "CPU s",
        "widen's rate / the tool's",
    ]
    return Findings([header, *reading.rows], runs(run.repeats), reading.targets, reading.is_right)
