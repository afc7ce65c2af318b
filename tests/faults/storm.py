"""Faults, several at a time. One counts only once it has struck, so widen's own pace sets theirs."""

import contextlib
import itertools
import random
import re
import resource
import signal
import threading
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

AT_ONCE = 4
PATIENCE_SECONDS = 300
UPKEEP_PAUSE_SECONDS = 15
SERVERS = ["source", "target", "kafka", "clickhouse", "redis"]

# (what, to whom): weight. A restart is rare because it takes seconds, and Kafka's takes longest.
WEIGHTS = {
    ("kill", "widen"): 14,
    ("stop", "widen"): 2,
    ("fill_disk", "widen"): 4,
    ("restart", "source"): 1.5,
    ("restart", "target"): 2.5,
    ("restart", "kafka"): 0.8,
    ("restart", "clickhouse"): 2,
    ("restart", "redis"): 4,
    **{("cut", server): 6 for server in SERVERS},
    **{("stall", server): 3 for server in SERVERS},
    **{("lose_reply", server): 6 for server in SERVERS if server != "source"},
}


def schedule(seed, count):
    """Every kind once, and then kinds by their weights. Each is (what, to whom, a seed for its details)."""
    chance = random.Random(seed)
    kinds = chance.sample(list(WEIGHTS), len(WEIGHTS))
    kinds += chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=count)
    return [(*kind, chance.random()) for kind in kinds[:count]]


class Storm:
    """Keeps widen running. It may exit only when a fault makes it."""

    def __init__(self, widen, shop):
        self._widen, self._shop = widen, shop
        self._running = widen.start(shop.sql())
        self._locks = {name: threading.Lock() for name in [*SERVERS, "widen"]}
        self._is_over = threading.Event()
        self._lifecycle, self._restarting = threading.Lock(), set()
        self.struck, self.crashes, self.commands = Counter(), Counter(), Counter()
        self.peak_memory = 0

    def inflict(self, faults):
        with ThreadPoolExecutor(AT_ONCE) as pool:
            pending = [pool.submit(self._inflict, *fault) for fault in faults]
            try:
                while pending:
                    done, pending = wait(pending, 0.2, FIRST_EXCEPTION)
                    self.struck.update(fault.result() for fault in done)
                    self.watch()
            except BaseException:
                self._is_over.set()
                pool.shutdown(cancel_futures=True)
                raise

    @contextlib.contextmanager
    def upkeep(self):
        """While the `with` lasts, `verify` and `rebuild` take turns. Neither may see a difference."""
        done = threading.Event()

        def take_turns():
            for is_spared, command in itertools.cycle(
                itertools.product([True, False], ["verify", "rebuild"])
            ):
                if done.wait(UPKEEP_PAUSE_SECONDS) or self._is_over.is_set():
                    return
                self._hand_over(command, is_spared)

        with ThreadPoolExecutor(1) as pool:
            turns = pool.submit(take_turns)
            try:
                yield
            finally:
                done.set()
            turns.result()

    def _hand_over(self, command, is_spared):
        """Few commands would end between two kills. One that is spared meets only the other faults."""
        with self._locks["widen"]:
            served_by = self._running
            served_by.wait_for_log("caught up", PATIENCE_SECONDS)  # else the command may take the run's place
            asked = self._widen.spawn(command, self._widen.file, "--state", self._widen.state)
            asked.wait_for_log("handed to", PATIENCE_SECONDS)
            if is_spared:
                asked.process.wait(PATIENCE_SECONDS)
        code = asked.process.wait(PATIENCE_SECONDS)
        if code != 0:
            is_cut_short = code == 1 and served_by.process.wait(60) is not None
            assert is_cut_short, f"{command} exited {code}:\n{asked.stdout}{asked.stderr}"
        self.commands[command, "done" if code == 0 else "cut short"] += 1

    def watch(self):
        """Also starts a server again that has crashed by itself, which ClickHouse's library rarely does."""
        with self._lifecycle:
            for name, server in self._shop.servers.items():
                if name not in self._restarting and server.process.poll() is not None:
                    self.crashes[name] += 1
                    server.restart()
        if self._locks["widen"].acquire(blocking=False):
            try:
                self._require_running()
                self.peak_memory = max(self.peak_memory, self._running.memory())
            finally:
                self._locks["widen"].release()

    def _require_running(self):
        if (code := self._running.process.poll()) is not None:
            raise RuntimeError(f"widen exited {code} by itself:\n{self._running.stderr[-3000:]}")

    def _inflict(self, what, whom, seed):
        with self._locks[whom]:
            getattr(self, f"_{what}")(whom, random.Random(seed))
        return what, whom

    def _await(self, has_struck, whom):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not has_struck(0.2) and not self._is_over.is_set():
            assert time.monotonic() < deadline, (
                f"widen no longer uses {whom}:\n{self._running.stderr[-3000:]}"
            )

    def _kill(self, _, chance):
        time.sleep(chance.uniform(0, 2))
        self._require_running()
        self._running.kill()
        self._running = self._widen.start()

    def _stop(self, _, chance):
        time.sleep(chance.uniform(1, 2))
        self._running.process.send_signal(signal.SIGTERM)
        code, log = self._running.process.wait(PATIENCE_SECONDS), self._running.stderr
        assert code == 0 or (code == 1 and "stopped before" in log), f"exit {code}:\n{log}"
        self._running = self._widen.start()

    def _fill_disk(self, _, chance):
        """Limits the size of widen's files, ever more tightly, so that a write fails half-way."""
        process, pages = self._running.process, self._widen.state / "data.mdb"
        limit = chance.uniform(0.5, 1) * (pages.stat().st_size if pages.exists() else 0)

        def has_struck(seconds):
            nonlocal limit
            room_for_log = len(self._running.stderr) + 16384
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (max(int(limit), room_for_log), -1))
            limit /= 2
            time.sleep(seconds)
            return process.poll() is not None

        self._require_running()
        self._await(has_struck, "the disk")
        log = self._running.stderr
        assert process.returncode == 1 and re.search("File too large|disk", log[-600:]), log
        self._running = self._widen.start()

    def _restart(self, whom, chance):
        with self._lifecycle:
            self._restarting.add(whom)
        self._shop.servers[whom].stop(cleanly=chance.random() < 0.3)
        time.sleep(chance.uniform(0, 1))
        self._shop.servers[whom].start()
        self._restarting.remove(whom)

    def _cut(self, whom, chance):
        """Some cuts come in a row, so that they strike the next connection while it is being set up."""
        for _ in range(chance.choice([1, 1, 2])):
            link = self._shop.links[whom]
            self._await(
                link.cut(chance.randrange(8), chance.random(), resets=chance.random() < 0.5).wait, whom
            )

    def _stall(self, whom, chance):
        link = self._shop.links[whom]
        try:
            self._await(link.stall().wait, whom)
            time.sleep(chance.choice([0.2, 0.5, 1, 3]))
        finally:
            link.release()

    def _lose_reply(self, whom, _):
        self._await(self._shop.links[whom].lose_reply().wait, whom)
