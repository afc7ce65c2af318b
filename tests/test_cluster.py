"""Members share the facts through Kafka, and the targets stay right whatever happens to them."""

import json
import random
import shutil
import signal
import sqlite3
import threading
import uuid

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions

from harness import LOOPBACK, ROOT, eventually, free_port, same_rows, sqlite_target
from harness.mysql import PASSWORD
from harness.page import Page

SESSION = "'properties.session.timeout.ms' = '6000'"
UPSERTS = "'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json'"
JOINED = "FROM orders o LEFT JOIN customers c ON c.id = o.customer_id"
QUERIES = {
    "wide": f"SELECT o.id, o.amount, c.city {JOINED}",
    "cities": f"SELECT c.city, SUM(o.amount) AS total, COUNT(DISTINCT o.customer_id) AS n "
    f"{JOINED} GROUP BY c.city",
    "overall": "SELECT COUNT(*) AS n, MAX(amount) AS most FROM orders",
    "copied": "SELECT id, city FROM customers",
}


class Cluster:
    def __init__(self, widen, sql):
        self.widen, self.name, self.members = widen, uuid.uuid4().hex[:8], {}
        widen.file.write_text(sql)

    def spawn(self, member):
        folder = self.widen.folder / member
        return self.widen.spawn(
            "run", self.widen.file, "--cluster", self.name, "--state", folder, "--http", "0"
        )

    def start(self, member):
        running = self.spawn(member)
        self.members[member] = (running, Page(running))
        return running

    def wait_for_shares(self, *sizes):
        """Until the members run that many partitions each, in any order."""

        def check():
            shown = [page.status() for _, page in self.members.values()]
            assert sorted(len(status["partitions"] or []) for status in shown) == sorted(sizes)
            assert not any(status["tasks"] for status in shown)

        eventually(check, 90)

    def end(self, member, how):
        running = self.members.pop(member)[0]
        how(running)
        return running


def tables(kafka, orders, customers):
    return (
        "CREATE TABLE orders (id INT PRIMARY KEY NOT ENFORCED, customer_id INT, amount INT) "
        f"WITH ({UPSERTS}, {kafka.options()}, 'topic' = '{orders}', {SESSION});"
        "CREATE TABLE customers (id INT PRIMARY KEY NOT ENFORCED, city STRING) "
        f"WITH ({UPSERTS}, {kafka.options()}, 'topic' = '{customers}');"
    )


class Traffic:
    """Changes orders and customers until it is stopped, in Kafka and in SQLite alike."""

    def __init__(self, kafka, orders, customers):
        self.oracle = sqlite3.connect(":memory:", check_same_thread=False)
        self.oracle.execute("CREATE TABLE orders (id PRIMARY KEY, customer_id, amount)")
        self.oracle.execute("CREATE TABLE customers (id PRIMARY KEY, city)")
        self._producer = Producer({"bootstrap.servers": kafka.address, "enable.idempotence": True})
        self._topics, self._done = {"orders": orders, "customers": customers}, threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self):
        dice, count = random.Random(7), 0
        while not self._done.wait(0.01):
            count += 1
            order = {
                "id": dice.randrange(50 + count),
                "customer_id": dice.randrange(30),
                "amount": dice.randrange(999),
            }
            self._change("orders", order, dice.random() < 0.2)
            if count % 10 == 0:
                self._change(
                    "customers",
                    {"id": dice.randrange(30), "city": dice.choice("abcdefgh")},
                    dice.random() < 0.2,
                )

    def _change(self, table, row, deletes):
        self._producer.produce(
            self._topics[table], None if deletes else json.dumps(row), json.dumps({"id": row["id"]})
        )
        self.oracle.execute(f"DELETE FROM {table} WHERE id = {row['id']}")
        if not deletes:
            self.oracle.execute(f"INSERT INTO {table} VALUES {tuple(row.values())}")

    def stop(self):
        self._done.set()
        self._thread.join()
        assert self._producer.flush(60) == 0


def test_members_come_die_lose_their_disk_and_pause(widen, kafka, clickhouse):
    orders, customers = kafka.topic(partitions=6), kafka.topic()
    targets = "".join(
        f"CREATE TABLE dw.{name} WITH ('order-by' = 'city, id') AS {query};"
        if name == "wide"
        else f"CREATE TABLE dw.{name} AS {query};"
        for name, query in QUERIES.items()
    )
    cluster = Cluster(widen, tables(kafka, orders, customers) + clickhouse.catalog() + targets)
    traffic = Traffic(kafka, orders, customers)
    try:
        cluster.start("a")
        cluster.start("b")
        cluster.wait_for_shares(3, 3)
        cluster.start("c")
        cluster.wait_for_shares(2, 2, 2)

        cluster.end("a", lambda running: running.kill())
        cluster.wait_for_shares(3, 3)
        cluster.start("a")
        cluster.end("b", lambda running: running.kill())
        shutil.rmtree(widen.folder / "b")
        cluster.start("b")
        cluster.wait_for_shares(2, 2, 2)

        paused = cluster.members.pop("c")
        paused[0].process.send_signal(signal.SIGSTOP)
        cluster.wait_for_shares(3, 3)
        paused[0].process.send_signal(signal.SIGCONT)
        cluster.members["c"] = paused
        cluster.wait_for_shares(2, 2, 2)
    finally:
        traffic.stop()
    for name, query in QUERIES.items():
        eventually(
            lambda n=name, q=query: same_rows(clickhouse(f"SELECT * FROM {n}"), traffic.oracle.execute(q)), 90
        )
    for running, _ in cluster.members.values():
        running.stop()


def test_facts_and_history_outlive_every_disk_and_the_topics(widen, kafka, clickhouse):
    clicks, prices = kafka.topic(partitions=2), kafka.topic()
    options = f"'connector' = 'kafka', 'format' = 'json', {kafka.options()}"
    cluster = Cluster(
        widen,
        f"CREATE TABLE clicks (product INT, at TIMESTAMP(0)) WITH ({options}, 'topic' = '{clicks}');"
        "CREATE TABLE prices (id INT PRIMARY KEY NOT ENFORCED, price INT, at TIMESTAMP(0), "
        "WATERMARK FOR at AS at)"
        f"WITH ({options}, 'topic' = '{prices}'); {clickhouse.catalog()} CREATE TABLE dw.priced AS "
        "SELECT DAYOFMONTH(c.at) AS d, p.price FROM clicks c "
        "JOIN prices FOR SYSTEM_TIME AS OF c.at p ON p.id = c.product",
    )

    def price(amount, day):
        kafka.produce(prices, [json.dumps({"id": 1, "price": amount, "at": f"2025-01-0{day} 00:00:00"})])

    def click(day, partition):
        kafka.produce(clicks, [json.dumps({"product": 1, "at": f"2025-01-0{day} 12:00:00"})], partition)

    def shows(*rows):
        eventually(lambda: same_rows(clickhouse("SELECT * FROM priced"), rows), 60)

    price(10, 1)
    price(30, 5)
    click(3, 0)
    click(3, 1)
    cluster.start("a")
    shows((3, 10), (3, 10))
    cluster.end("a", lambda running: running.stop())
    returned = cluster.start("a")
    cluster.wait_for_shares(2)
    assert returned.stderr.count("restored") == 2
    assert "from offset 0 " not in returned.stderr
    cluster.end("a", lambda running: running.stop())
    assert (
        "belongs to a member"
        in widen.command("verify", widen.file, "--state", widen.folder / "a", exits=2).stderr
    )

    shutil.rmtree(widen.folder / "a")
    kafka.expire(clicks, 1)
    kafka.expire(prices, 2)
    price(20, 2)
    click(1, 0)
    cluster.start("b")
    shows((3, 20), (3, 20), (1, 10))
    cluster.end("b", lambda running: running.stop())

    original = widen.file.read_text()
    widen.file.write_text(original + " WHERE p.price > 0")
    assert "runs other queries" in cluster.spawn("b").wait(2).stderr
    widen.file.write_text(original)
    admin = kafka.admin()
    admin.create_partitions([NewPartitions(clicks, 3)])[clicks].result()
    eventually(lambda: len(admin.list_topics(clicks, timeout=10).topics[clicks].partitions) == 3)
    assert "keys have moved" in cluster.spawn("b").wait(1).stderr


def test_a_key_change_reaches_the_partition_of_the_old_key(widen, kafka):
    facts, output = kafka.topic(partitions=2), kafka.topic()
    cluster = Cluster(
        widen,
        "CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED) WITH ('connector' = 'kafka', 'format' "
        "= 'canal-json',"
        f"{kafka.options()}, 'topic' = '{facts}');"
        f"CREATE TABLE copy WITH ({UPSERTS}, {kafka.options()}, 'topic' = '{output}') AS SELECT * FROM t",
    )

    def keys():
        return sorted(json.loads(key)["id"] for key, value in dict(kafka.consume(output)).items() if value)

    kafka.produce(facts, [json.dumps({"type": "INSERT", "data": [{"id": "1"}]})], 0)
    member = cluster.start("a")
    eventually(lambda: keys() == [1], 60)
    kafka.produce(facts, [json.dumps({"type": "UPDATE", "data": [{"id": "2"}], "old": [{"id": "1"}]})], 1)
    eventually(lambda: keys() == [2], 60)
    member.stop()


def test_mysql_reaches_a_cluster_as_the_example_says(widen, mariadb, kafka, clickhouse):
    mariadb((ROOT / "examples/live/shop.sql").read_text())
    widen.env |= {"MYSQL_HOST": LOOPBACK, "MYSQL_PORT": str(mariadb.port), "MYSQL_USER": "widen"}
    widen.env |= {"MYSQL_PASSWORD": PASSWORD, "KAFKA": kafka.address, "CLICKHOUSE_URL": clickhouse.url}
    names = {"shop": mariadb.database, "dw": clickhouse.database}
    names |= {"shop.orders": kafka.topic(partitions=2), "shop.customers": kafka.topic()}

    def example(file):
        sql = (ROOT / "examples/cluster" / file).read_text()
        for name, own in names.items():
            sql = sql.replace(f"= '{name}'", f"= '{own}'")
        return sql

    widen.start(example("to-kafka.sql")).wait_for_log("caught up")
    Cluster(widen, example("wide.sql")).start("a")
    mariadb("UPDATE customers SET city = 'Lisbon'")
    eventually(
        lambda: same_rows(clickhouse("SELECT * FROM city_totals"), [("Lisbon", 105.5), (None, 32)]), 60
    )


BLACKHOLE = "WITH ('connector' = 'blackhole') AS"


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        (f"CREATE TABLE t {sqlite_target('t')} AS SELECT * FROM orders", "could overwrite newer rows"),
        (
            f"CREATE TABLE t {BLACKHOLE} SELECT id FROM orders UNION ALL SELECT id FROM customers",
            "both orders and",
        ),
        (
            f"CREATE TABLE t (PRIMARY KEY (amount) NOT ENFORCED) {BLACKHOLE} SELECT * FROM orders",
            "one row for each key",
        ),
        (
            f"CREATE TABLE t {BLACKHOLE} SELECT a.id FROM orders a JOIN orders b ON b.id = a.amount",
            "needed whole",
        ),
        (
            f"CREATE TABLE t WITH ('connector' = 'clickhouse', 'url' = 'http://{LOOPBACK}:{free_port()}', "
            "'table-name' = 't', 'join-at' = 'query') AS "
            "SELECT o.id FROM orders o JOIN customers c ON c.id = o.amount",
            "behind one view",
        ),
        (f"SET 'verify.interval' = '1 h'; CREATE TABLE t {BLACKHOLE} SELECT * FROM orders", "only a part"),
        (
            "CREATE TABLE f (id INT) WITH ('connector' = 'filesystem', 'path' = 'f.csv', 'format' = 'csv');"
            f"CREATE TABLE t {BLACKHOLE} SELECT * FROM f",
            "outside Kafka",
        ),
    ],
)
def test_what_cannot_be_shared_out_is_refused(widen, kafka, statement, reason):
    refusal = Cluster(widen, tables(kafka, "orders", "customers") + statement).spawn("a").wait(2).stderr
    assert "a cluster cannot share this out" in refusal
    assert reason in refusal
