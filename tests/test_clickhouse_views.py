"""'join-at' = 'query'. The view must equal the stored form, which other tests compare with SQLite."""

import random

import pytest

from harness import same_rows
from harness.changes import Changes
from harness.checks import QueryError

UTC = "SET 'table.local-time-zone' = 'UTC';\n"
AT_QUERY = "WITH ('join-at' = 'query')"


class Shop:
    """Few keys and few times, so that misses, ties and overlaps are common."""

    def __init__(self, widen):
        versioned = ["id INT", "price DECIMAL(8, 2)", "at TIMESTAMP(3)", "WATERMARK FOR at AS at"]
        orders = [
            "id INT",
            "customer INT",
            "product BIGINT",
            "n INT",
            "amount DECIMAL(9, 3)",
            "t TIMESTAMP(3)",
        ]
        self.orders = Changes(widen, orders, name="orders")
        self.customers = Changes(
            widen,
            ["id INT", "city STRING", "region INT", "rate DOUBLE", "since TIMESTAMP(0)"],
            name="customers",
        )
        self.regions = Changes(widen, ["id INT", "name STRING NOT NULL"], name="regions")
        self.products = Changes(widen, versioned, name="products")
        self.early = Changes(widen, versioned, name="early", options=", 'versions.before-first' = 'first'")
        self.tiers = Changes(widen, ["customer INT", "a DATE", "b DATE", "tier INT"], "customer, a", "tiers")
        tables = self.orders, self.customers, self.regions, self.products, self.early, self.tiers
        self.sql = UTC + "".join(table.sql for table in tables)

    def change(self, chance):
        def maybe(value):
            return None if chance.random() < 0.1 else value

        def key():
            return chance.randrange(8)

        def day():
            return f"2024-01-{chance.randrange(1, 12):02}"

        def time():
            return f"{day()} 00:00:00"

        def money():
            return f"{chance.randrange(-999, 9999) / 100:.2f}"

        for _ in range(150):
            values = key(), key(), chance.choice([-7, -2, 1, 2, 3]), money() + "5", time()
            self.orders.put((chance.randrange(300), *map(maybe, values)))
        for _ in range(7):
            city = chance.choice(["Bonn", "Ulm", "", "it's `<b>\\"])
            self.customers.put((key(), *map(maybe, (city, key(), chance.uniform(0.1, 2), time()))))
            self.regions.put((key(), chance.choice(["north", "south"])))
            for table in self.products, self.early:
                table.put((key(), maybe(money()), time()), (key(), money(), time()))
            self.tiers.put(*[(key(), day(), maybe(day()), chance.randrange(100)) for _ in range(3)])
        for table in self.orders, self.customers, self.regions, self.products, self.early:
            table.delete((key(),))
        self.tiers.delete((key(), day()))


CUSTOMERS = "customers c ON c.id = o.customer"
PRODUCTS = "products FOR SYSTEM_TIME AS OF o.t p ON p.id = o.product"
TIERS = "tiers z ON z.customer = o.customer AND"
DAY = "CAST(o.t AS DATE)"

JOINED = f"FROM orders o LEFT JOIN {CUSTOMERS}"

QUERIES = {
    "left": f"o.*, c.* {JOINED}",
    "inner": f"o.id, r.name FROM orders o JOIN {CUSTOMERS} JOIN regions r ON r.id = c.region",
    "snowflake": f"o.id, r.name {JOINED} LEFT JOIN regions r ON r.id = COALESCE(c.region, 1)",
    "conditions": f"""o.id, c.city {JOINED} AND c.city <> 'Ulm' AND c.since < o.t AND o.n > 0
        WHERE o.id % 3 > 0 AND (c.region > 2 OR c.region IS NULL OR o.n = 1)""",
    "anti": f"o.id {JOINED} WHERE c.id IS NULL",
    "misses": f"""o.id, COALESCE(UPPER(c.city), 'no''ne`\\') AS city, c.id IS NULL AS missed, 7 AS seven,
        COALESCE(c.since, TIMESTAMP '9999-12-31 00:00:00') AS since, COALESCE(c.rate, 0.1E0) AS rate,
        COALESCE(CAST(c.since AS DATE), DATE '9999-12-31') AS d {JOINED}""",
    "as_of": f"o.id, p.*, COALESCE(p.price * 2, -1) AS twice FROM orders o LEFT JOIN {PRODUCTS}",
    "as_of_inner": f"o.id, p.price, p.id AS product FROM orders o JOIN {PRODUCTS} WHERE p.price > 30",
    "as_of_on": f"o.id, p.price FROM orders o LEFT JOIN {PRODUCTS} AND p.price > 30",
    "as_of_first": f"o.id, p.price FROM orders o LEFT JOIN {PRODUCTS.replace('products', 'early')}",
    "as_of_mixed": f"""o.id, p.price {JOINED}
        LEFT JOIN products FOR SYSTEM_TIME AS OF GREATEST(o.t, c.since) p ON p.id = o.n + c.region""",
    "ranges": f"o.id, z.tier FROM orders o LEFT JOIN {TIERS} {DAY} >= z.a AND ({DAY} < z.b OR z.b IS NULL)",
    "between": f"o.id, z.tier FROM orders o JOIN {TIERS} o.t BETWEEN z.a AND z.b",
    "no_key": """o.id, z.tier FROM orders o
        LEFT JOIN (SELECT * FROM tiers WHERE customer = 3) z ON o.t > z.a AND o.t <= z.b""",
    "daily": f"o.id, z.tier FROM orders o LEFT JOIN {TIERS} z.a = {DAY}",
    "rollups": f"""o.customer, o.total, c.city, s.n
        FROM (SELECT customer, SUM(amount) AS total FROM orders GROUP BY customer) o LEFT JOIN {CUSTOMERS}
        LEFT JOIN (SELECT region, COUNT(*) AS n FROM customers GROUP BY region) s ON s.region = c.region""",
    "latest": f"""product, id, city FROM (SELECT o.product, o.id, c.city,
        ROW_NUMBER() OVER (PARTITION BY o.product ORDER BY o.t DESC) AS rn {JOINED} WHERE o.n > 0)
        WHERE rn = 1 AND id % 4 > 0""",
    "constant": f"""id, city FROM (SELECT o.id, o.n, c.city, 3 AS three {JOINED})
        WHERE three IN (n, -n)""",
    "numbers": f"""o.id, CAST(p.price * o.n - o.amount AS DECIMAL(14, 2)) AS discount, p.price / o.n AS each,
        ROUND(o.amount * p.price, 2) AS rounded, c.region / o.n AS cut, -ABS(o.n - c.region) AS gap,
        CAST(o.amount + p.price AS INT) AS whole, o.amount * c.rate / c.rate AS inexact,
        IF(c.region > 0, o.n / c.region, 0) AS guarded, o.product * c.region * o.product AS big
        {JOINED} LEFT JOIN {PRODUCTS}""",
    "choices": f"""o.id, CASE WHEN c.region > o.n THEN c.city WHEN o.n < 0 THEN NULL ELSE 'low' END AS label,
        c.city || CAST(o.n AS STRING) AS text, CONCAT_WS('/', c.city, CAST(o.n AS STRING)) AS path,
        o.n IN (c.region, 2) AS listed, o.n IS DISTINCT FROM c.region AS differs,
        NULLIF(o.n, c.region) AS other, LEAST(o.n, c.region) AS least, COALESCE(c.since, o.t) AS t,
        (o.n > c.region) IS NOT TRUE AS low {JOINED}""",
}


def both_forms(queries):
    forms = {"stored": "", "view": AT_QUERY}
    return "".join(
        f"CREATE TABLE dw.{form}_{name} {options} AS SELECT {query};\n"
        for name, query in queries.items()
        for form, options in forms.items()
    )


def test_the_view_has_the_rows_of_the_stored_form(widen, clickhouse):
    shop, chance = Shop(widen), random.Random(1)
    for settings in ("join_use_nulls = 0", "join_use_nulls = 1, join_default_strictness = 'ANY', final = 1"):
        shop.change(chance)
        widen.catch_up(shop.sql + clickhouse.catalog() + both_forms(QUERIES))
        for name in QUERIES:
            stored = clickhouse(f"SELECT * FROM stored_{name}")
            assert stored, name
            same_rows(clickhouse(f"SELECT * FROM view_{name} SETTINGS {settings}"), stored)
    for name in QUERIES:
        assert clickhouse(f"DESCRIBE view_{name}") == clickhouse(f"DESCRIBE stored_{name}")
    # A filter that the server moved below the join would revive older versions.
    for name, where in [("as_of", "price < 50"), ("as_of_inner", "price < 50"), ("between", "tier < 50")]:
        same_rows(*(clickhouse(f"SELECT * FROM {form}_{name} WHERE {where}") for form in ("view", "stored")))


def one_order(widen):
    shop = Shop(widen)
    shop.orders.put((1, 1, 1, 2, "1.000", "2024-01-05 00:00:00"))
    shop.customers.put((1, "Bonn", 1))
    return shop


def test_a_dimension_change_writes_no_fact(widen, clickhouse):
    shop = one_order(widen)
    create = f"""CREATE TABLE dw.wide WITH ('join-at' = 'query', 'order-by' = 'n') AS
                 SELECT o.id, o.n, c.city AS `it's ``<b>` FROM orders o LEFT JOIN {CUSTOMERS};"""
    widen.catch_up(shop.sql + clickhouse.catalog() + create)
    facts = clickhouse("SELECT * FROM _widen_wide")
    shop.customers.put((1, "Ulm"))
    widen.catch_up()
    assert clickhouse(r"SELECT id, n, `it's \`<b>` FROM wide") == [[1, 2, "Ulm"]]
    assert clickhouse("SELECT * FROM _widen_wide") == facts and "Bonn" not in facts[0]


def test_a_version_that_fails_withholds_its_facts(widen, clickhouse):
    shop = one_order(widen)
    shop.orders.put((2, 1, 1, 2, "1.000", "2024-01-02 00:00:00"))
    shop.products.put((1, "4.00", "2024-01-01 00:00:00"), (1, "0.00", "2024-01-03 00:00:00"))
    query = {"wide": f"o.id, 1 / p.price AS x FROM orders o LEFT JOIN {PRODUCTS}"}
    assert (
        "division by zero"
        in widen.catch_up(shop.sql + clickhouse.catalog() + both_forms(query), exits=1).stderr
    )
    for form in ("stored", "view"):
        same_rows(clickhouse(f"SELECT * FROM {form}_wide"), [(2, 0.25)])
    shop.products.put((1, "2.00", "2024-01-03 00:00:00"))
    widen.catch_up()
    same_rows(clickhouse("SELECT * FROM view_wide"), [(1, 0.5), (2, 0.25)])


@pytest.mark.parametrize(
    "value", ["o.n * c.region", "CAST(o.n + c.region AS DECIMAL(4, 0))", "o.n / (c.region - 2000000000)"]
)
def test_an_overflow_in_the_view_is_an_error(widen, clickhouse, value):
    shop = one_order(widen)
    shop.customers.put((1, "Bonn", 2_000_000_000))
    create = f"CREATE TABLE dw.wide {AT_QUERY} AS SELECT o.id, {value} AS x FROM orders o JOIN {CUSTOMERS};"
    widen.run(shop.sql + clickhouse.catalog() + create)
    with pytest.raises(QueryError, match=r"widen: (the result overflows|division by zero)"):
        clickhouse("SELECT * FROM wide")


def test_a_log_keeps_equal_rows_and_a_lookup_is_stored(widen, clickhouse):
    shop = one_order(widen)
    shop.regions.put((1, "north"))
    widen.append("log.jsonl", [{"k": 1}, {"k": 1}, {"k": 2}])
    widen.catch_up(f"""{shop.sql}{clickhouse.catalog()}
        CREATE TABLE log (k INT, now AS PROCTIME())
        WITH ('connector' = 'filesystem', 'path' = 'log.jsonl', 'format' = 'json');
        CREATE TABLE dw.wide {AT_QUERY} AS SELECT c.city, r.name FROM log l
        LEFT JOIN customers FOR SYSTEM_TIME AS OF l.now c ON c.id = l.k
        LEFT JOIN regions r ON r.id = c.region;""")
    shop.customers.put((1, "Ulm", 1))
    shop.regions.put((1, "south"))
    widen.catch_up()
    same_rows(clickhouse("SELECT * FROM wide"), [("Bonn", "south"), ("Bonn", "south"), (None, None)])


def test_keys_meet_as_in_mysql(widen, clickhouse, mariadb):
    mariadb("""CREATE TABLE d (code VARCHAR(8) PRIMARY KEY, u BIGINT UNSIGNED NOT NULL);
               CREATE TABLE e (u BIGINT UNSIGNED PRIMARY KEY, x INT UNSIGNED);
               CREATE TABLE f (id INT PRIMARY KEY, code VARCHAR(8), t DATETIME(6));
               INSERT INTO d VALUES ('abc', 18446744073709551615);
               INSERT INTO e SELECT u, 4294967295 FROM d;
               INSERT INTO f VALUES (1, 'ABC ', '2000-01-01'), (2, 'abd', '2000-01-01'),
                                    (3, 'abc', '2200-01-01')""")
    query = """f.id, d.code, d.u, e.x, e.x - f.id AS y FROM shop.f f
               LEFT JOIN shop.d FOR SYSTEM_TIME AS OF f.t d ON d.code = f.code
               LEFT JOIN shop.e e ON e.u = d.u"""
    widen.catch_up(mariadb.catalog() + clickhouse.catalog() + both_forms({"wide": query}))
    mariadb("UPDATE d SET code = 'ABC'")
    widen.catch_up()
    assert clickhouse("SELECT code FROM view_wide ORDER BY id") == [["abc"], [None], ["ABC"]]
    same_rows(clickhouse("SELECT * FROM view_wide"), clickhouse("SELECT * FROM stored_wide"))
    assert clickhouse("DESCRIBE view_wide") == clickhouse("DESCRIBE stored_wide")


FIRST_IN_CITY = f"SELECT c.city, ROW_NUMBER() OVER (PARTITION BY c.city ORDER BY o.t) AS rn {JOINED}"
DOUBLING = "(SELECT id, x + x AS x FROM " * 40 + f"(SELECT o.id, o.n + c.region AS x {JOINED})" + ")" * 40


@pytest.mark.parametrize(
    ("options", "query", "words"),
    [
        ("", f"c.city, COUNT(*) AS n {JOINED} GROUP BY c.city", "Do that in a subquery"),
        ("", f"* FROM ({FIRST_IN_CITY}) WHERE rn = 1", "a dimension decides which"),
        ("", f"o.id, REPEAT(c.city, o.n) AS x {JOINED}", "cannot compute REPEAT of (STRING, INT)"),
        ("", f"o.id, CAST(COALESCE(c.city, 'x') AS INT) AS x {JOINED}", "without a match in customers"),
        ("", f"* FROM {DOUBLING}", "too large"),
        (", 'order-by' = 'city'", f"o.id, c.city {JOINED}", "from the facts alone"),
        (", 'table-name' = 'mine'", f"o.id, c.city {JOINED}", "your own table"),
    ],
    ids=["rollup", "rank", "function", "miss", "size", "order", "own"],
)
def test_what_a_view_cannot_do_is_refused(widen, clickhouse, options, query, words):
    clickhouse("CREATE TABLE mine (id Int32) ENGINE = Memory")
    create = f"CREATE TABLE dw.wide WITH ('join-at' = 'query'{options}) AS SELECT {query};"
    assert words in widen.check(Shop(widen).sql + clickhouse.catalog() + create, exits=2).stderr
