"""The databases of the 'jdbc' target, alike: `target` gives a WITH clause, `run` runs a statement."""

from harness.widen import sqlite_target


class SqliteTarget:
    def __init__(self, widen):
        self.target, self.run = sqlite_target, widen.rows

    def tables(self):
        return [name for (name,) in self.run("SELECT name FROM sqlite_master WHERE type = 'table'")]


class MySqlTarget:
    def __init__(self, server):
        self.target, self.run = lambda table: f"WITH ({server.jdbc_options(table)})", server

    def tables(self):
        return [name for (name,) in self.run("SHOW TABLES")]
