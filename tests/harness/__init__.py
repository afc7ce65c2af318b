"""Runs the widen binary against real servers on loopback. conftest.py makes fixtures of these."""

from harness.checks import eventually, same_rows
from harness.server import CACHE, LOOPBACK, ROOT, free_port, require
from harness.widen import Widen, sqlite_target

__all__ = [
    "CACHE",
    "LOOPBACK",
    "ROOT",
    "Widen",
    "eventually",
    "free_port",
    "require",
    "same_rows",
    "sqlite_target",
]
