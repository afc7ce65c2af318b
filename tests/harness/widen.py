"""The binary under test, with a folder for one pipeline."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
from pathlib import Path

from harness.checks import QueryError, eventually
from harness.server import ROOT

BINARY = Path(os.environ.get("WIDEN", ROOT / "build/widen")).resolve()


def sqlite_target(table):
    """The WITH clause of a table that Widen.rows() can read."""
    return f"WITH ('connector' = 'jdbc', 'url' = 'jdbc:sqlite:out.db', 'table-name' = '{table}')"


class Running:
    """A widen process in the background."""

    def __init__(self, command, env, folder, name):
        self._stdout, self._stderr = folder / f"{name}.stdout", folder / f"{name}.stderr"
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            self.process = subprocess.Popen(command, env=env, stdout=stdout, stderr=stderr)

    @property
    def stdout(self):
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_text(errors="replace")

    def memory(self):
        """Resident bytes, without those of mapped files."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) * 1024

    def wait_for_log(self, words, seconds=30):
        eventually(lambda: words in self.stderr, seconds)

    def wait(self, exits=0, timeout=120):
        code = self.process.wait(timeout)
        assert code == exits, f"widen exited {code}, not {exits}"
        return self

    def stop(self):
        """Asks it to end, and expects a clean exit."""
        self.process.send_signal(signal.SIGTERM)
        return self.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()


class Widen:
    """Methods that take `sql` write it to p.sql first; without it they use that file as it is."""

    def __init__(self, folder):
        self.folder = folder
        self.file = folder / "p.sql"
        self.state = folder / "state"
        self.env = dict(os.environ)
        self._started = []

    def spawn(self, *args):
        """Starts any command line. The process ends with the test."""
        command = [BINARY, *map(str, args)]
        self._started.append(Running(command, self.env, self.folder, f"widen-{len(self._started)}"))
        return self._started[-1]

    def command(self, *args, exits=0):
        """Runs any command line to its end. The result has `stdout` and `stderr`."""
        return self.spawn(*args).wait(exits)

    def check(self, sql=None, *args, exits=0):
        return self.command("check", self._pipeline(sql), *args, exits=exits)

    def run(self, sql=None, *args, exits=0):
        """`widen run` with default state, which is thrown away if all sources are finite files."""
        return self.command("run", self._pipeline(sql), *args, exits=exits)

    def catch_up(self, sql=None, *args, exits=0):
        """Runs until caught up, on the state that start() uses too."""
        return self.run(sql, "--state", self.state, "--until-caught-up", *args, exits=exits)

    def start(self, sql=None, *args):
        """Runs in the background."""
        return self.spawn("run", self._pipeline(sql), "--state", self.state, *args)

    def append(self, name, records):
        """Adds to an input file: text as it is, or a line of JSON for each record."""
        text = records if isinstance(records, str) else "".join(json.dumps(r) + "\n" for r in records)
        with (self.folder / name).open("a") as file:
            file.write(text)

    def rows(self, query, database="out.db"):
        """Runs a statement on a SQLite file."""
        with contextlib.closing(sqlite3.connect(self.folder / database, timeout=30)) as db, db:
            try:
                return db.execute(query).fetchall()
            except sqlite3.OperationalError as error:
                raise QueryError(f"{query}: {error}") from error

    def close(self):
        """Kills what still runs, and prints every log, which pytest shows if the test failed."""
        for running in self._started:
            running.kill()
            print(f"--- widen {running.process.args[1:]}\n{running.stderr[-4000:]}")

    def _pipeline(self, sql):
        if sql is not None:
            self.file.write_text(sql)
        return self.file
