"""Random histories with the dimensions in Redis and MySQL: however they went, the batch answer comes out."""

import random
import time

import pytest

from harness import eventually, same_rows, sqlite_target
from harness.changes import FOLLOWED, Changes
from harness.products import IN_UTC, REFRESHED, clock

KEYS = 12
TIMES = 20

# A snowflake: an order's product as it was then, that version's maker as it is now, and the maker's city,
# which is in MySQL, as is the order's shop.
WIDE = """
SELECT o.id, o.amount, p.price, n.price AS price_now, m.city, c.tax, s.tax AS shop_tax
FROM orders o
LEFT JOIN products FOR SYSTEM_TIME AS OF o.at p ON p.id = o.product
LEFT JOIN products n ON n.id = o.product
LEFT JOIN makers m ON m.id = p.maker
LEFT JOIN cities c ON c.id = m.city
LEFT JOIN cities s ON s.id = o.shop AND s.tax > 2"""
BY_PRICE = """
SELECT p.price, COUNT(*) AS n, SUM(o.amount) AS total FROM orders o
JOIN products FOR SYSTEM_TIME AS OF o.at p ON p.id = o.product
JOIN cities c ON c.id = o.shop GROUP BY p.price"""


class History:
    """Changes the real tables at random, and keeps a plain copy of them."""

    def __init__(self, seed, widen, redis, mysql):
        self.chance, self._redis, self._mysql = random.Random(seed), redis, mysql
        self._orders, self._cities, self._versions = {}, {}, {"products": {}, "makers": {}}
        columns = ["id INT", "product INT", "shop INT", "amount INT", "at TIMESTAMP(3)"]
        self._source = Changes(widen, columns, name="orders", options=FOLLOWED)
        mysql("CREATE TABLE cities (id INT PRIMARY KEY, tax INT)")
        cache = self.chance.choice(["", ", 'lookup.cache' = 'NONE'", ", 'lookup.cache.max-rows' = '2'"])
        key, cache = "id INT PRIMARY KEY NOT ENFORCED", cache + REFRESHED
        self.sql = f"""{IN_UTC}{self._source.sql}
            CREATE TABLE products ({key}, price INT, maker INT) WITH ({redis.options("products")}{cache});
            CREATE TABLE makers ({key}, city INT) WITH ({redis.options("makers")}{cache});
            CREATE TABLE cities ({key}, tax INT) WITH ({mysql.jdbc_options("cities")}{cache});
            CREATE TABLE wide {sqlite_target("wide")} AS {WIDE};
            CREATE TABLE by_price {sqlite_target("by_price")} AS {BY_PRICE};"""

    def change(self):
        changes = [self._change_order, self._add_product, self._add_maker, self._change_city]
        self.chance.choices(changes, [6, 3, 1, 1])[0]()

    def answer(self):
        """The rows of `wide` and of `by_price`."""
        wide, groups = [], {}
        for key, (product, shop, amount, at) in self._orders.items():
            then, now = self._row("products", product, at), self._row("products", product, TIMES)
            city = self._row("makers", then.get("maker"), TIMES).get("city")
            shop_tax = self._cities.get(shop, 0)
            taxes = self._cities.get(city), shop_tax if shop_tax > 2 else None
            wide.append((key, amount, then.get("price"), now.get("price"), city, *taxes))
            if then and shop in self._cities:
                groups.setdefault(then.get("price"), []).append(amount)
        return wide, [(price, len(amounts), sum(amounts)) for price, amounts in groups.items()]

    def _row(self, table, key, at):
        versions = self._versions[table].get(key, {})
        row = versions.get(max((start for start in versions if start <= at), default=None), {})
        return {} if "_deleted" in row else row

    def _reference(self):
        return self.chance.choice([None, *range(KEYS + 1)])

    def _change_order(self):
        key = self.chance.randrange(60)
        if self.chance.random() < 0.2:
            self._orders.pop(key, None)
            self._source.delete([key])
            return
        order = self._reference(), self._reference(), self.chance.randrange(100), self.chance.randrange(TIMES)
        self._orders[key] = order
        self._source.put((key, *order[:3], clock(order[3])))

    def _add_product(self):
        self._add_version("products", price=self.chance.choice([None, 1, 2, 3, 4]), maker=self._reference())

    def _add_maker(self):
        self._add_version("makers", city=self._reference())

    def _add_version(self, table, **values):
        key, at = self.chance.randrange(KEYS), self.chance.randrange(1, TIMES)
        row = {"id": key} | {name: value for name, value in values.items() if value is not None}
        row = {"_deleted": 1} if self.chance.random() < 0.2 else row
        self._versions[table].setdefault(key, {})[at] = row
        self._redis.put(table, key, at, **row)

    def _change_city(self):
        key, tax = self.chance.randrange(KEYS), self.chance.randrange(8)
        if tax == 0:
            self._cities.pop(key, None)
            self._mysql(f"DELETE FROM cities WHERE id = {key}")
        else:
            self._cities[key] = tax
            self._mysql(f"REPLACE INTO cities VALUES ({key}, {tax})")


@pytest.mark.parametrize("seed", range(3))
def test_a_random_history(widen, redis, mariadb, seed):
    history = History(seed, widen, redis, mariadb)

    def is_batch_answer():
        wide, by_price = history.answer()
        same_rows(widen.rows("SELECT * FROM wide"), wide)
        same_rows(widen.rows("SELECT * FROM by_price"), by_price)

    for _ in range(8):
        running = widen.start(history.sql)
        for _ in range(40):
            history.change()
            time.sleep(history.chance.random() * 0.004)
        if history.chance.random() < 0.4:
            eventually(is_batch_answer)
        running.kill()
        for _ in range(history.chance.choice([0, 20])):
            history.change()
        if history.chance.random() < 0.5:
            widen.catch_up()
            is_batch_answer()
    widen.catch_up()
    is_batch_answer()
