"""Redis alone, as a cluster, and behind a sentinel."""

import shutil

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from harness.checks import QueryError, eventually
from harness.server import LOOPBACK, Server, free_port

# One program is both, and goes by the name that it is started under.
PROGRAM = shutil.which("redis-server") or shutil.which("redis-check-rdb")
SLOTS = 16384


class Keys:
    """Reads and writes the documented layout through `self(*words)`, as another program would."""

    def put(self, table, key, time, **fields):
        self("DEL", f"versions:{table}:{key}:{time}")
        self("HSET", f"versions:{table}:{key}:{time}", *(word for field in fields.items() for word in field))
        self("ZADD", f"dim_data:{table}:{key}", time, f"{key}:{time}")

    def options(self, table):
        return f"'connector' = 'redis', 'url' = '{self.url}', 'table-name' = '{table}'"


class Redis(Server, Keys):
    """Call it with the words of a command. It returns the reply as the server gave it, as text."""

    def __init__(self, folder, *flags, password=None, config=None):
        super().__init__(folder)
        folder.mkdir(exist_ok=True)
        (folder / "redis-server").symlink_to(PROGRAM)
        (folder / "redis.conf").write_text(config or "save ''\n")
        self.flags = [*flags, *(["--requirepass", password] if password else [])]
        self.url = f"redis://{LOOPBACK}:{self.port}"
        self.client = redis.Redis(
            LOOPBACK,
            self.port,
            password=password,
            protocol=2,
            decode_responses=True,
            retry=Retry(NoBackoff(), 1),
        )
        self.client.response_callbacks.clear()

    def command(self):
        place = ["--bind", LOOPBACK, "--port", self.port, "--dir", self.folder]
        return [self.folder / "redis-server", self.folder / "redis.conf", *self.flags, *place]

    def ping(self):
        self("PING")

    def __call__(self, *words):
        try:
            return self.client.execute_command(*words)
        except redis.RedisError as error:
            raise QueryError(f"{words}: {error}") from error

    def contents(self):
        """Every hash as a dict of its fields, and every sorted set as a dict of scores."""
        keys, reads = self("KEYS", "*"), self.client.pipeline(transaction=False)
        for key in keys:
            is_set = "dim_data:" in key
            reads.execute_command(*(["ZRANGE", key, 0, -1, "WITHSCORES"] if is_set else ["HGETALL", key]))
        return {
            key: dict(zip(words[::2], words[1::2], strict=True))
            for key, words in zip(keys, reads.execute(), strict=True)
        }

    def calls(self, command):
        """How often the server has run it."""
        lines = self("INFO", "commandstats").replace(",", "=").splitlines()
        return sum(int(line.split("=")[1]) for line in lines if line.startswith(f"cmdstat_{command}:"))


class Cluster(Keys):
    """Three masters. `start` is given each server, and must start it."""

    def __init__(self, folder, start):
        buses = [free_port() for _ in range(3)]
        self.nodes = [
            start(Redis(folder / f"node-{bus}", "--cluster-enabled", "yes", "--cluster-port", bus))
            for bus in buses
        ]
        self.url = self.nodes[0].url
        for i, node in enumerate(self.nodes):
            node("CLUSTER", "SET-CONFIG-EPOCH", i + 1)
            node("CLUSTER", "ADDSLOTSRANGE", i * SLOTS // 3, (i + 1) * SLOTS // 3 - 1)
        for i, node in enumerate(self.nodes):
            node("CLUSTER", "MEET", LOOPBACK, self.nodes[i - 1].port, buses[i - 1])
        eventually(lambda: all("cluster_state:ok" in node("CLUSTER", "INFO") for node in self.nodes))
        self._client = redis.RedisCluster(LOOPBACK, self.nodes[0].port, protocol=2, decode_responses=True)

    def __call__(self, *words):
        return self._client.execute_command(*words)

    def contents(self):
        return {key: value for node in self.nodes for key, value in node.contents().items()}

    def begin_move(self, key):
        """Starts to move the slot of `key` to the next node, with half its keys. Returns what ends it."""
        slot = self.nodes[0]("CLUSTER", "KEYSLOT", key)
        port = next(
            master[1] for first, last, master in self.nodes[0]("CLUSTER", "SLOTS") if first <= slot <= last
        )
        owner = [node.port for node in self.nodes].index(port)
        old, new, third = (self.nodes[(owner + i) % 3] for i in range(3))
        new("CLUSTER", "SETSLOT", slot, "IMPORTING", old("CLUSTER", "MYID"))
        old("CLUSTER", "SETSLOT", slot, "MIGRATING", new("CLUSTER", "MYID"))

        def move_keys(most):
            if keys := old("CLUSTER", "GETKEYSINSLOT", slot, most):
                old("MIGRATE", LOOPBACK, new.port, "", 0, 30_000, "KEYS", *keys)

        def end():
            move_keys(1_000_000)
            for node in (new, old, third):
                node("CLUSTER", "SETSLOT", slot, "NODE", new("CLUSTER", "MYID"))

        move_keys((old("CLUSTER", "COUNTKEYSINSLOT", slot) + 1) // 2)
        return end


def sentinel_for(master, folder, password):
    """It knows the master as "main"."""
    config = f"sentinel monitor main {LOOPBACK} {master.port} 1\n"
    return Redis(folder, "--sentinel", config=config, password=password)
