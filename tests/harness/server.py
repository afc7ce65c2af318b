"""What all test servers share."""

import os
import socket
import subprocess
import warnings
from pathlib import Path

import pytest

from harness.checks import eventually

LOOPBACK = "127.0.0.1"
ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "widen"

_given_ports = set()


def free_port():
    """Never the same twice: the kernel may offer a port again until its server listens on it."""
    while True:
        with socket.socket() as probe:
            probe.bind((LOOPBACK, 0))
            port = probe.getsockname()[1]
        if port not in _given_ports:
            _given_ports.add(port)
            return port


def require(present, name, *, in_ci=True):
    """Skips the test, with a warning, if a program is missing. In CI that is a failure."""
    if present:
        return
    message = f"{name} is not installed; see scripts/install"
    if in_ci and os.environ.get("CI") == "true":
        pytest.fail(message)
    warnings.warn(f"NOT TESTED: {message}", stacklevel=2)
    pytest.skip(message)


class Server:
    """A process that keeps its port and its data across stop() and start()."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.process = None

    def command(self):
        raise NotImplementedError

    def ping(self):
        """Raises until the server answers."""
        raise NotImplementedError

    def start(self) -> None:
        """Returns once the server answers. Does nothing if it is running."""
        if self.process and self.process.poll() is None:
            return
        log = self.folder / "output.log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                list(map(str, self.command())), stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

        def answers():
            if self.process.poll() is not None:
                raise RuntimeError(f"the server stopped:\n{log.read_text()[-2000:]}")
            self.ping()

        eventually(answers, 120)

    def stop(self, *, cleanly: bool = False) -> None:
        """Crashes the server, or shuts it down."""
        if self.process:
            (self.process.terminate if cleanly else self.process.kill)()
            self.process.wait()
            self.process = None

    def cpu_seconds(self) -> float:
        """What the running process has used."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def restart(self):
        self.stop()
        self.start()
