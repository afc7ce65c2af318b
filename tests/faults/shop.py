"""A shop on five servers: its pipeline, its endless changes, and the batch answer of each query.

Keys move on as time passes, and old rows are seldom touched. So a row that was lost or doubled stays wrong,
instead of being mended by the next change.
"""

import contextlib
import json
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pymysql
from confluent_kafka import Producer

from faults.link import Link
from harness import LOOPBACK, same_rows, sqlite_target
from harness.checks import QueryError
from harness.clickhouse import ClickHouse
from harness.kafka import Kafka
from harness.mysql import MySql, server_binary
from harness.products import IN_UTC, clock
from harness.redis import Redis
from harness.tls import self_signed

TICK_SECONDS = 0.2
EPOCH_MILLIS = 1_700_000_000_000
KAFKA_PRODUCE, KAFKA_END_TRANSACTION = b"\0\0", b"\0\x1a"

WIDE = """
SELECT o.id, o.customer, o.product, o.quantity, c.city, r.region, t.discount, {price} AS price
FROM {shop}orders o
LEFT JOIN {shop}customers c ON c.id = o.customer
LEFT JOIN cities r ON r.id = c.city
LEFT JOIN tiers t ON t.id = c.tier
{prices}"""
PRICE_THEN = "(SELECT price FROM prices p WHERE p.product = o.product AND p.at <= o.at ORDER BY at DESC)"

# Each runs unchanged in widen and, for the batch answer, in SQLite.
QUERIES = {
    "clickhouse_wide": "SELECT * FROM wide",
    "clickhouse_regions": "SELECT region, COUNT(*) AS n, SUM(price) AS total FROM wide GROUP BY region",
    "embedded_wide": "SELECT id, city, price FROM wide WHERE price IS NOT NULL",
    "mysql_customers": "SELECT customer, SUM(quantity * price) AS total, MAX(discount) AS discount, "
    "COUNT(DISTINCT product) AS products FROM wide GROUP BY customer",
    "mysql_visits": "SELECT * FROM visits",
    "kafka_products": "SELECT product, COUNT(*) AS n, MIN(city) AS city FROM wide GROUP BY product",
    "kafka_visits": "SELECT * FROM visits",
    "redis_cities": "SELECT city, COUNT(*) AS n, SUM(quantity) AS total FROM wide GROUP BY city",
    "redis_prices": "SELECT product, price, at FROM prices",
}


class Shop:
    """`servers` and `links` are by name. The test's own clients go past the links."""

    def __init__(self, widen, seed, stack):
        self._widen, self._seed, self._tick, self._visits = widen, seed, 0, 0
        self.servers, self.links = {}, {}
        makers = [self._kafka, self._source, self._target, self._clickhouse, self._redis]
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda make: self._add(make, stack), makers))
        self._topics = {
            name: self.servers["kafka"].topic(2)
            for name in ["prices", "visits", "kafka_products", "kafka_visits"]
        }
        address = self.servers["kafka"].address
        self._producer = Producer({"bootstrap.servers": address, "enable.idempotence": True, "log_level": 0})

    def _add(self, make, stack):
        name = make.__name__[1:]
        (self._widen.folder / name).mkdir()
        self.servers[name], self.links[name] = make(self._widen.folder / name)
        stack.callback(self.servers[name].stop)
        stack.enter_context(self.links[name])
        self.servers[name].start()

    def _source(self, folder):
        self._certificate, key = self_signed(folder)
        version = "8.4" if server_binary("8.4") else "mariadb"
        flags = [f"--ssl-cert={self._certificate}", f"--ssl-key={key}", "--performance-schema=OFF"]
        server = MySql(folder, version, *flags)
        server.use_new_database("shop")
        server(
            "CREATE TABLE orders (id INT PRIMARY KEY, customer INT, product INT, quantity INT, "
            "at DATETIME(3));"
            "CREATE TABLE customers (id INT PRIMARY KEY, city INT, tier INT)"
        )
        return server, Link(server.port)

    def _target(self, folder):
        server = MySql(folder, "mariadb")
        server.use_new_database("crm")
        server(
            "CREATE TABLE cities (id INT PRIMARY KEY, region INT);"
            "CREATE TABLE mysql_visits (id INT, page INT)"
        )
        return server, Link(server.port, lambda request: request.endswith(b"\x03COMMIT"))

    def _kafka(self, folder):
        server = Kafka(folder)
        link = Link(
            server.relayed_port, lambda request: request[4:6] in (KAFKA_PRODUCE, KAFKA_END_TRANSACTION)
        )
        server.advertise_relay(link.port)
        return server, link

    def _clickhouse(self, folder):
        server = ClickHouse(folder)
        return server, Link(server.port, lambda request: b"INSERT INTO" in request)

    def _redis(self, folder):
        server = Redis(folder, "--appendonly", "yes", "--appendfsync", "no")
        return server, Link(server.port, lambda request: b"EXEC" in request or b"ZADD" in request)

    def sql(self):
        def linked(name, options):
            server, link = self.servers[name], self.links[name]
            return options.replace(f":{server.port}", f":{link.port}").replace(
                f"'{server.port}'", f"'{link.port}'"
            )

        def kafka(topic, connector="kafka"):
            key = "'key.format' = 'json', " if connector == "upsert-kafka" else ""
            return (
                f"'connector' = '{connector}', 'topic' = '{self._topics[topic]}', {key}"
                "'value.format' = 'json', "
                f"'properties.bootstrap.servers' = '{LOOPBACK}:{self.links['kafka'].port}'"
            )

        def mysql(table):
            return linked("target", self.servers["target"].jdbc_options(table))

        def redis(table):
            return linked("redis", self.servers["redis"].options(table)) + ", 'timeout' = '2 s'"

        def clickhouse(table):
            options = linked("clickhouse", self.servers["clickhouse"].options())
            return f"'connector' = 'clickhouse', {options}, 'table-name' = '{table}'"

        targets = {
            "clickhouse_wide": clickhouse("clickhouse_wide") + ", 'order-by' = 'city'",
            "clickhouse_regions": clickhouse("clickhouse_regions"),
            "mysql_customers": mysql("mysql_customers"),
            "mysql_visits": mysql("mysql_visits"),
            "kafka_products": kafka("kafka_products", "upsert-kafka"),
            "kafka_visits": kafka("kafka_visits"),
            "redis_cities": redis("redis_cities"),
            "redis_prices": redis("redis_prices"),
        }
        clauses = {name: f"WITH ({options})" for name, options in targets.items()}
        clauses["embedded_wide"] = sqlite_target("embedded_wide")
        as_of = "LEFT JOIN prices FOR SYSTEM_TIME AS OF o.at p ON p.product = o.product"
        key, refreshed = "INT PRIMARY KEY NOT ENFORCED", "'lookup.refresh-interval' = '500 ms'"
        source = linked("source", self.servers["source"].options())
        return f"""{IN_UTC}
            CREATE CATALOG shop WITH ('type' = 'mysql-cdc', {source}, 'ssl-ca' = '{self._certificate}');
            CREATE TABLE prices (product {key}, price INT, at TIMESTAMP(3), WATERMARK FOR at AS at)
              WITH ({kafka("prices")});
            CREATE TABLE visits (id INT, page INT) WITH ({kafka("visits")});
            CREATE TABLE cities (id {key}, region INT) WITH ({mysql("cities")}, {refreshed});
            CREATE TABLE tiers (id {key}, discount INT) WITH ({redis("tiers")}, {refreshed});
            CREATE VIEW wide AS {WIDE.format(shop="shop.", price="p.price", prices=as_of)};
        """ + "".join(f"CREATE TABLE {name} {clauses[name]} AS {query};\n" for name, query in QUERIES.items())

    @contextlib.contextmanager
    def changing(self):
        """Changes every source, for as long as the `with` lasts. A change that a server misses is skipped."""
        done = threading.Event()

        def keep_changing(change):
            chance = random.Random(f"{self._seed} {self._tick} {change.__name__}")
            connections = {}
            while not done.wait(TICK_SECONDS):
                try:
                    change(chance, connections)
                except (pymysql.Error, QueryError):
                    connections.clear()

        with ThreadPoolExecutor() as pool:
            changes = [self._change_orders, self._change_topics, self._change_lookups]
            threads = [pool.submit(keep_changing, change) for change in changes]
            try:
                yield
            finally:
                done.set()
            for thread in threads:
                thread.result()
        assert self._producer.flush(120) == 0

    def _recent(self, chance, ticks_per_key):
        newest = self._tick // ticks_per_key
        return chance.randint(0 if chance.random() < 0.02 else max(0, newest - 5), newest + 1)

    def _moment(self, chance):
        return clock(EPOCH_MILLIS + 1000 * (self._tick + chance.randint(-60, 10)))

    def _execute(self, connections, server, statements):
        if server not in connections:
            connections[server] = self.servers[server].connect()
        with connections[server].cursor() as cursor:
            cursor.execute(statements)

    def _change_orders(self, chance, connections):
        def recent(ticks_per_key):
            return self._recent(chance, ticks_per_key)

        self._tick += 1
        moment, order = self._moment(chance), 2 * recent(1)
        orders = ", ".join(
            f"({2 * self._tick + i}, {recent(10)}, {recent(20)}, {chance.randint(1, 9)}, '{moment}')"
            for i in range(2)
        )
        other = chance.choice(
            [
                f"UPDATE orders SET quantity = quantity + 1, customer = {recent(10)} WHERE id = {order}",
                f"UPDATE orders SET product = {recent(20)}, at = '{moment}' WHERE id = {order}",
                f"UPDATE orders SET id = -id WHERE id = {order + 1}",
                f"DELETE FROM orders WHERE id = {order}",
                f"DELETE FROM customers WHERE id = {recent(10)}",
                *[f"REPLACE INTO customers VALUES ({recent(10)}, {recent(50)}, {recent(70)})"] * 3,
            ]
        )
        self._execute(connections, "source", f"BEGIN; INSERT INTO orders VALUES {orders}; {other}; COMMIT")

    def _change_topics(self, chance, _):
        self._visits += 1
        self._producer.produce(
            self._topics["visits"], json.dumps({"id": self._visits, "page": chance.randrange(9)})
        )
        if chance.random() < 0.3:
            product = self._recent(chance, 20)
            price = {"product": product, "price": chance.randrange(100), "at": self._moment(chance)}
            self._producer.produce(self._topics["prices"], json.dumps(price), str(product))

    def _change_lookups(self, chance, connections):
        city, value = self._recent(chance, 50), chance.randrange(20)
        choice = chance.random()
        if choice < 0.1:
            self.servers["redis"].put(
                "tiers", self._recent(chance, 70), chance.randrange(1 << 40), discount=value
            )
        elif choice < 0.2:
            self._execute(connections, "target", f"REPLACE INTO cities VALUES ({city}, {city // 5 + value})")
        elif choice < 0.22:
            self._execute(connections, "target", f"DELETE FROM cities WHERE id = {city}")

    def _messages(self, topic):
        messages = self.servers["kafka"].consume(self._topics[topic])
        return [(key, value and list(json.loads(value).values())) for key, value in messages]

    def _versions(self, table):
        """The (key, hash) of each version in Redis, oldest first for each key."""
        contents = self.servers["redis"].contents()
        return [
            (member.rsplit(":", 1)[0], contents.get(f"versions:{table}:{member}", {}))
            for name, members in contents.items()
            if name.startswith(f"dim_data:{table}:")
            for member in members
        ]

    def answers(self):
        """The batch answer of each query, over what the sources hold now."""
        tables = {
            "orders (id INT, customer INT, product INT, quantity INT, at TEXT)": self.servers["source"](
                "SELECT id, customer, product, quantity, at FROM orders"
            ),
            "customers (id INT PRIMARY KEY, city INT, tier INT)": self.servers["source"](
                "SELECT * FROM customers"
            ),
            "cities (id INT PRIMARY KEY, region INT)": self.servers["target"]("SELECT * FROM cities"),
            "tiers (id INT PRIMARY KEY, discount INT)": [
                (k, row["discount"]) for k, row in self._versions("tiers")
            ],
            "prices (product INT, price INT, at TEXT, PRIMARY KEY (product, at))": [
                row for _, row in self._messages("prices")
            ],
            "visits (id INT, page INT)": [row for _, row in self._messages("visits")],
        }
        with contextlib.closing(sqlite3.connect(":memory:")) as batch:
            for table, rows in tables.items():
                batch.execute(f"CREATE TABLE {table}")
                for row in rows:
                    batch.execute(
                        f"REPLACE INTO {table.split()[0]} VALUES ({', '.join('?' * len(row))})", row
                    )
            batch.execute(f"CREATE TABLE wide AS {WIDE.format(shop='', price=PRICE_THEN, prices='')}")
            return {name: batch.execute(query).fetchall() for name, query in QUERIES.items()}

    def compare(self, name, wanted):
        """Asserts that a target holds these rows."""
        query, kind = f"SELECT * FROM {name}", name.split("_")[0]
        if name == "kafka_products":
            rows = filter(None, dict(self._messages(name)).values())
        elif kind == "kafka":
            rows = [row for _, row in self._messages(name)]
        elif kind == "redis":
            columns = ["city", "n", "total"] if name == "redis_cities" else ["product", "price", "at"]
            rows = [map(row.get, columns) for _, row in self._versions(name) if "_deleted" not in row]
        else:
            reader = {"embedded": self._widen.rows, "mysql": self.servers["target"]} | self.servers
            rows = reader[kind](query)
        try:
            same_rows(rows, wanted)
        except AssertionError as error:
            raise AssertionError(f"{name}: {error}") from None
