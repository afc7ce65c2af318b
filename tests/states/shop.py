"""A pipeline with every kind of operator state, random input for it, and its batch answers by SQLite."""

import contextlib
import json
import random
import sqlite3
from datetime import UTC, datetime, timedelta

from harness import sqlite_target

# name: (columns, primary key, more of the definition, more options)
TABLES = {
    "orders": ("id INT, customer INT, product INT, quantity INT, amount DECIMAL(8, 2), weight DOUBLE, "
               "at TIMESTAMP(0)", "id", "", ""),
    "clicks": ("id INT, customer INT, product INT, at TIMESTAMP(0)", "",
               ", arrived AS PROCTIME(), WATERMARK FOR at AS at", ""),
    "customers": ("id INT, name STRING, region STRING", "id", "", ""),
    "regions": ("code STRING, name STRING", "code", "", ""),
    "products": ("id INT, price DECIMAL(30, 2), at TIMESTAMP(0)", "id", ", WATERMARK FOR at AS at", ""),
    "ranges": ("product INT, starts TIMESTAMP(0), ends TIMESTAMP(0), tax INT", "product, starts", "", ""),
    "daily": ("product INT, dt DATE, stock INT", "product, dt", "", ""),
    "shuffled": ("id INT, version INT, note STRING", "id", "", ", 'order-column' = 'version'"),
}  # fmt: skip

VERSIONS = """CREATE VIEW versions AS SELECT * FROM (
  SELECT id, price, op, at AS valid_from, lead(at) OVER (PARTITION BY id ORDER BY at) AS valid_to
  FROM (SELECT *, max(seq) FROM products_log GROUP BY id, at)) WHERE op <> 'd'"""
LATEST_CLICK = (
    "(SELECT *, ROW_NUMBER() OVER (PARTITION BY product ORDER BY at DESC) AS n FROM clicks) WHERE n = 1"
)
HOURS = "(WITH RECURSIVE h(n) AS (SELECT -24 UNION ALL SELECT n + 1 FROM h WHERE n < 96) \
  SELECT n, datetime('2024-01-01', n || ' hours') AS at FROM h)"

# name: widen's query, then SQLite's if it differs
QUERIES = {
    "copied": ["SELECT id, customer, product, quantity, amount, weight, at FROM orders"],
    "logged": ["SELECT id, product FROM clicks"],
    "snowflake": [
        "SELECT o.id, c.name, r.name AS region FROM orders o JOIN customers c ON c.id = o.customer "
        "LEFT JOIN regions r ON r.code = c.region"
    ],
    "log_joined": ["SELECT k.id, c.name FROM clicks k LEFT JOIN customers c ON c.id = k.customer"],
    "as_of": [
        "SELECT o.id, p.price FROM orders o "
        "LEFT JOIN products FOR SYSTEM_TIME AS OF o.at p ON p.id = o.product",
        "SELECT o.id, p.price FROM orders o LEFT JOIN versions p "
        "ON p.id = o.product AND o.at >= valid_from AND o.at < coalesce(valid_to, 'z')",
    ],
    "by_range": [
        "SELECT o.id, z.tax FROM orders o "
        "LEFT JOIN ranges z ON z.product = o.product AND o.at >= z.starts AND o.at < z.ends"
    ],
    "by_day": [
        "SELECT o.id, d.stock FROM orders o "
        "JOIN daily d ON d.product = o.product AND d.dt = CAST(o.at AS DATE)",
        "SELECT o.id, d.stock FROM orders o JOIN daily d ON d.product = o.product AND d.dt = date(o.at)",
    ],
    "at_arrival": [
        "SELECT k.id, r.name FROM clicks k "
        "JOIN regions FOR SYSTEM_TIME AS OF k.arrived r ON r.code = 'fixed'",
        "SELECT id, iif(turn < 3, 'before', 'after') FROM clicks",
    ],
    "history": [
        "SELECT id, price, valid_from, valid_to FROM products FOR SYSTEM_TIME ALL",
        "SELECT id, price, valid_from, valid_to FROM versions",
    ],
    "rolled_up": [
        "SELECT customer, COUNT(*) AS n, SUM(amount) AS total, SUM(weight) AS weight, MIN(at) AS first_at, "
        "MAX(amount) AS top, COUNT(DISTINCT product) AS products FROM orders GROUP BY customer"
    ],
    "log_rolled_up": ["SELECT product, MIN(at) AS first_at, MAX(customer) AS top "
                      "FROM clicks GROUP BY product"],
    "rollup_joined": [
        "SELECT c.id, t.n FROM customers c "
        "LEFT JOIN (SELECT customer, COUNT(*) AS n FROM orders GROUP BY customer) t ON t.customer = c.id"
    ],
    "hopping": [
        "SELECT window_start, COUNT(*) AS n, MAX(amount) AS top FROM TABLE(HOP(TABLE orders, DESCRIPTOR(at), "
        "INTERVAL '2' HOUR, INTERVAL '6' HOUR)) GROUP BY window_start, window_end",
        f"SELECT h.at, count(*), max(amount) FROM orders o JOIN {HOURS} h "
        "ON h.n % 2 = 0 AND o.at >= h.at AND o.at < datetime(h.at, '+6 hours') GROUP BY 1",
    ],
    "cumulated": [
        "SELECT window_start, window_end, COUNT(DISTINCT customer) AS n FROM TABLE(CUMULATE(TABLE orders, "
        "DESCRIPTOR(at), INTERVAL '6' HOUR, INTERVAL '1' DAY)) GROUP BY window_start, window_end",
        f"SELECT datetime(date(o.at)), h.at, count(DISTINCT customer) FROM orders o JOIN {HOURS} h "
        "ON h.n % 6 = 0 AND h.at > o.at AND h.at <= datetime(date(o.at), '+1 day') GROUP BY 1, 2",
    ],
    "latest": [f"SELECT product, id FROM {LATEST_CLICK}"],
    "cheapest": [
        "SELECT customer, id FROM "
        "(SELECT *, ROW_NUMBER() OVER (PARTITION BY customer ORDER BY amount, id) AS n FROM orders) "
        "WHERE n = 1"
    ],
    "united": ["SELECT id, product FROM orders UNION ALL SELECT id, product FROM clicks"],
    "ordered": [
        "SELECT id, note FROM shuffled",
        "SELECT id, note FROM (SELECT *, max(version) FROM shuffled_log GROUP BY id) WHERE op <> 'd'",
    ],
    "withheld": [
        "SELECT id, 12 / quantity AS share FROM orders",
        "SELECT id, 12 / quantity FROM orders WHERE quantity <> 0",
    ],
}  # fmt: skip

# A plain file cannot take rows back, so each hour is held until the watermark passes.
HELD = """CREATE TABLE hourly WITH ('connector' = 'filesystem', 'path' = 'hourly.csv', 'format' = 'csv') AS
SELECT DATE_FORMAT(window_start, 'dd-HH'), COUNT(*)
FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(at), INTERVAL '1' HOUR))
GROUP BY window_start, window_end;"""
HELD_ANSWER = """SELECT strftime('%d-%H', at) AS hour, count(*) FROM clicks
WHERE hour < (SELECT strftime('%d-%H', max(at)) FROM clicks) GROUP BY 1"""


def pipeline():
    lines = ["SET 'table.local-time-zone' = 'UTC';", "SET 'table.exec.source.idle-timeout' = '1 h';"]
    for name, (columns, key, more, options) in TABLES.items():
        more += f", PRIMARY KEY ({key}) NOT ENFORCED" if key else ""
        options += ", 'debezium-json.decimal-handling' = 'string'" if key else ""
        lines.append(
            f"CREATE TABLE {name} ({columns}{more}) WITH ('connector' = 'filesystem', 'path' = '{name}', "
            f"'format' = '{'debezium-json' if key else 'json'}', "
            f"'source.monitor-interval' = '10 ms'{options});"
        )
    lines += [f"CREATE TABLE {name} {sqlite_target(name)} AS {sql[0]};" for name, sql in QUERIES.items()]
    return "\n".join([*lines, HELD, ""])


def column_names(table):
    return [column.split()[0] for column in TABLES[table][0].split(", ") if " " in column]


def add_input(folder, turn):
    """Turns 1 and 2 are in a fixture. Turn 3 comes after it, and cures the row that was withheld."""
    chance = random.Random(turn)
    below = chance.randrange

    def time(hours):
        return str(datetime(2024, 1, 1) + timedelta(hours=hours))

    def order(key, quantity):
        return key, below(12), below(8), quantity, below(400) / 4, below(80) / 8, time(below(48))

    changes = {
        "orders": [order(below(150), 1 + below(4)) for _ in range(120)],
        "customers": [(below(12), f"née {below(99)}", f"r{below(4)}") for _ in range(8)],
        "regions": [(f"r{below(4)}", f"region {below(99)}") for _ in range(3)],
        "products": [(below(8), below(400) / 4, time(below(48))) for _ in range(25)],
        "ranges": [(below(8), time(at), time(at + 12), below(20)) for at in [0, 12, 24, 36] * 4],
        "daily": [(below(8), time(below(48))[:10], below(50)) for _ in range(10)],
        "shuffled": [
            (below(10), version * 3 + turn, f"turn {turn}") for version in chance.sample(range(99), 20)
        ],
    }
    changes = {name: [(chance.choice("uuuuud"), row) for row in rows] for name, rows in changes.items()}
    changes["orders"].append(("u", order(999, 0 if turn < 3 else 2)))
    changes["regions"].append(("u", ("fixed", "before" if turn < 3 else "after")))
    changes["clicks"] = [
        ("u", (turn * 40 + i, below(12), below(8), time((turn * 40 + i) / 6))) for i in range(40)
    ]
    for name, rows in changes.items():
        records = []
        for op, row in rows:
            image = dict(zip(column_names(name), row, strict=True))
            change = {"op": op, "before" if op == "d" else "after": image}
            if name == "products":
                committed = datetime.fromisoformat(image["at"]).replace(tzinfo=UTC)
                change["source"] = {"ts_ms": int(committed.timestamp() * 1000)}
            records.append(json.dumps(image if name == "clicks" else change) + "\n")
        (folder / name).mkdir(exist_ok=True)
        (folder / name / ".new").write_text("".join(records))
        (folder / name / ".new").rename(folder / name / f"{turn}.jsonl")


def answers(folder):
    """The rows that each target must have, for the input that is in the folder."""
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        for name, (_, key, _, _) in TABLES.items():
            names = column_names(name)
            db.execute(f"CREATE TABLE {name}_log (seq INTEGER PRIMARY KEY, turn, op, {', '.join(names)})")
            for file in sorted((folder / name).iterdir()):
                for record in map(json.loads, file.read_text().splitlines()):
                    image = record.get("after") or record.get("before") or record
                    row = [int(file.stem), record.get("op", "u"), *(image[column] for column in names)]
                    db.execute(f"INSERT INTO {name}_log VALUES (NULL{', ?' * len(row)})", row)
            last = f"SELECT *, max(seq) FROM {name}_log GROUP BY {key or 'seq'}"
            db.execute(f"CREATE TABLE {name} AS SELECT * FROM ({last}) WHERE op <> 'd'")
        db.execute(VERSIONS)
        queries = {name: sql[-1] for name, sql in QUERIES.items()} | {"hourly": HELD_ANSWER}
        return {name: db.execute(query).fetchall() for name, query in queries.items()}


def results(widen):
    hourly = [line.split(",") for line in (widen.folder / "hourly.csv").read_text().split()]
    return {name: widen.rows(f"SELECT * FROM {name}") for name in QUERIES} | {"hourly": hourly}
