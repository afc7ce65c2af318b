"""Redis as people run it: logins, a cluster, sentinels, restarts and stalls."""

import os
import re
import signal

import pytest

from harness import LOOPBACK, Widen, eventually, free_port, same_rows
from harness.products import REFRESHED, add_orders, add_versions, joining, layout_of, publishing
from harness.redis import Cluster, Redis, sentinel_for


class RoundTrip:
    """One live pipeline publishes prices, and another joins them to an order for each version."""

    def __init__(self, widen, publisher, options):
        self._widen, self._publisher, self.versions = widen, publisher, []
        add_versions(publisher)
        add_orders(widen)
        self.publishing = publisher.start(publishing(options, live=True))
        self.joining = widen.start(joining(options + REFRESHED, live=True))

    def add(self, keys, at):
        versions = [(key, len(self.versions) + i, at) for i, key in enumerate(keys)]
        self.versions += versions
        add_versions(self._publisher, *versions)
        add_orders(self._widen, *((price, key, at) for key, price, at in versions))

    def arrives(self):
        wanted = [(price, price) for _, price, _ in self.versions]
        eventually(lambda: same_rows(self._widen.rows("SELECT * FROM wide"), wanted))


@pytest.fixture
def round_trip(widen):
    (widen.folder / "publisher").mkdir()
    publisher = Widen(widen.folder / "publisher")
    yield lambda options: RoundTrip(widen, publisher, options)
    publisher.close()


@pytest.mark.parametrize(
    ("option", "more_commands"),
    [("", ""), (", 'versions.retention' = '0 s'", "+eval +time +zcount +zremrangebyrank +pexpire")],
)
def test_an_acl_user_with_the_documented_commands_in_another_database(
    widen, start_redis, round_trip, option, more_commands
):
    redis = start_redis(Redis(widen.folder / "redis", password="of-admin"))
    commands = f"+select +multi +exec +del +hset +zadd +zrange +zrevrange +hgetall {more_commands}"
    redis("ACL", "SETUSER", "app", "on", ">p@ss:word", "~dim_data:*", "~versions:*", *commands.split())
    redis.url = f"redis://app:p%40ss:word@{LOOPBACK}:{redis.port}/3"
    trip = round_trip(redis.options("products") + option)
    for at in (1000, 2000):
        trip.add(range(3), at)
        trip.arrives()
    eventually(lambda: f"db3:keys={6 if option else 9}," in redis("INFO", "keyspace"))
    assert redis.contents() == {}


@pytest.mark.parametrize(
    ("login", "words"),
    [
        ("", "asks for a password"),
        (", 'password' = 'wrong-s3cret'", "refuses the login"),
        (", 'password' = 'right-s3cret', 'database' = '99'", "out of range"),
        (", 'username' = 'blind', 'password' = 'right-s3cret'", "NOPERM"),
    ],
)
def test_a_wrong_login_fails_at_once(widen, start_redis, login, words):
    redis = start_redis(Redis(widen.folder / "redis", password="right-s3cret"))
    redis("ACL", "SETUSER", "blind", "on", ">right-s3cret", "+@all", "~other:*")
    add_orders(widen, (1, 7, 1000))
    add_versions(widen, (7, 10, 1000))
    options = redis.options("products") + login
    for command, sql in ((widen.check, joining), (widen.run, joining), (widen.run, publishing)):
        errors = command(sql(options), exits=1).stderr
        assert words in errors
        assert "s3cret" not in errors


def test_a_restart_in_mid_run(widen, start_redis, round_trip):
    redis = start_redis(Redis(widen.folder / "redis", "--appendonly", "yes"))
    trip = round_trip(redis.options("products") + ", 'versions.retention' = '1 d'")
    trip.add(range(300), 1000)
    trip.arrives()
    redis.stop(cleanly=True)
    trip.add(range(200, 400), 2000)
    for running in (trip.publishing, trip.joining):
        running.wait_for_log("waiting for")
    redis.start()
    trip.arrives()
    assert redis.contents() == layout_of(trip.versions)


def test_a_server_that_is_still_loading_is_not_taken_for_empty(widen, redis):
    redis.put("products", 7, 1000, price=10)
    redis("MSET", *(word for i in range(3000) for word in (i, os.urandom(512).hex())))
    redis("SAVE")
    redis.flags = ["--key-load-delay", 20_000, "--loading-process-events-interval-bytes", 1024]
    redis.ping = lambda: redis("INFO")
    redis.restart()
    add_orders(widen, (1, 7, 1000))
    running = widen.start(joining(redis.options("products")))
    running.wait_for_log("LOADING")
    eventually(lambda: not re.search(r"errorstat_LOADING:count=[1-4]\b", redis("INFO", "errorstats")))
    redis("CONFIG", "SET", "key-load-delay", 0)
    running.wait()
    same_rows(widen.rows("SELECT * FROM wide"), [(1, 10)])
    assert "caught up" not in running.stderr.split("is back")[0]


def test_a_stalled_server_is_not_taken_for_a_miss(widen, redis):
    redis.put("products", 7, 1000, price=10)
    redis.put("products", 8, 1000, price=20)
    add_orders(widen, (1, 7, 1000))
    # At processing time nothing is repaired, so a NULL would stay.
    running = widen.start(joining(redis.options("products") + ", 'timeout' = '200 ms'", "o.now", live=True))
    eventually(lambda: same_rows(widen.rows("SELECT * FROM wide"), [(1, 10)]))
    redis.process.send_signal(signal.SIGSTOP)
    add_orders(widen, (2, 8, 1000), (3, 7, 1000))
    running.wait_for_log("no answer within 'timeout'")
    eventually(lambda: same_rows(widen.rows("SELECT * FROM wide"), [(1, 10), (3, 10)]))
    redis.process.send_signal(signal.SIGCONT)
    eventually(lambda: same_rows(widen.rows("SELECT * FROM wide"), [(1, 10), (2, 20), (3, 10)]))


def test_a_cluster_while_slots_move_and_one_is_unserved(widen, start_redis, round_trip):
    cluster = Cluster(widen.folder, start_redis)
    for node in cluster.nodes:
        node("ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all", "-cluster")
    options = cluster.options("products") + ", 'username' = 'app', 'password' = 'pw'"
    add_versions(widen, *((key, 1, 1000) for key in range(50)))
    assert "+cluster|slots" in widen.run(publishing(options), exits=1).stderr
    for node in cluster.nodes:
        node("ACL", "SETUSER", "app", "+cluster|slots")

    trip = round_trip(options)
    trip.add(range(200), 1000)
    trip.arrives()

    ends = [cluster.begin_move(key) for key in ("dim_data:products:7", "versions:products:8:1000")]
    ends += [cluster.begin_move(key) for key in ("dim_data:products:200", "versions:products:9:2000")]
    trip.add(range(201), 2000)
    trip.arrives()
    for end in ends:
        end()
    trip.add(range(201), 3000)
    trip.arrives()
    assert cluster.contents() == layout_of(trip.versions)
    errors = "".join(node("INFO", "errorstats") for node in cluster.nodes)
    assert "errorstat_ASK" in errors
    assert "errorstat_MOVED" in errors
    assert "waiting for" not in trip.publishing.stderr + trip.joining.stderr

    cluster.nodes[0]("CLUSTER", "DELSLOTS", 0)
    trip.add(range(201), 4000)
    trip.publishing.wait_for_log("CLUSTERDOWN")
    cluster.nodes[0]("CLUSTER", "ADDSLOTS", 0)
    trip.arrives()

    # With a hash tag all keys are in one slot. Half of them have moved when they are pruned.
    for node in cluster.nodes:
        node("FLUSHALL")
    trip.publishing.kill()
    trip.joining.kill()
    latest = publishing(cluster.options("products") + ", 'mode' = 'latest', 'key-prefix' = '{tag}'")
    widen.run(latest)
    end = cluster.begin_move("{tag}")
    add_versions(widen, *((key, 2, 2000) for key in range(50)))
    widen.run(latest)
    end()
    assert cluster.contents() == layout_of(((key, 2, 2000) for key in range(50)), "{tag}")


def test_a_sentinel_failover(widen, start_redis, round_trip):
    old = start_redis(Redis(widen.folder / "old", "--repl-diskless-sync-delay", 0))
    new = start_redis(Redis(widen.folder / "new", "--replicaof", LOOPBACK, old.port))
    eventually(lambda: "master_link_status:up" in new("INFO", "replication"))
    sentinel = start_redis(sentinel_for(old, widen.folder / "sentinel", "of-sentinel"))
    options = sentinel.options("products").replace("//", f"//{LOOPBACK}:{free_port()},")
    trip = round_trip(options + ", 'master.name' = 'main', 'sentinels.password' = 'of-sentinel'")
    trip.add(range(10), 1000)
    trip.arrives()
    eventually(lambda: new.contents() == layout_of(trip.versions))

    eventually(lambda: sentinel("SENTINEL", "FAILOVER", "main"))
    eventually(lambda: sentinel("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")[1] == str(new.port))
    assert old("ROLE")[0] == "master", "it still takes writes, which will be lost"
    trip.add(range(20), 2000)
    trip.arrives()
    assert new.contents() == layout_of(trip.versions)


@pytest.mark.parametrize(
    ("error", "cause", "cure"),
    [
        ("READONLY", "REPLICAOF {host} {port}", "REPLICAOF NO ONE"),
        ("OOM", "CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"),
    ],
    ids=["replica", "full"],
)
def test_a_server_that_takes_no_writes_is_waited_for(widen, redis, error, cause, cure):
    redis(*cause.format(host=LOOPBACK, port=free_port()).split())
    add_versions(widen, (7, 10, 1000))
    running = widen.start(publishing(redis.options("products")))
    running.wait_for_log(error)
    redis(*cure.split())
    running.wait()
    assert redis.contents() == layout_of([(7, 10, 1000)])
