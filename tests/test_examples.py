"""The examples and the demo give the tables worked out here."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, eventually, same_rows
from harness.widen import BINARY

EXAMPLES = ROOT / "examples"
ANSWERS = {
    "copy": {"* FROM customers": [(1, "retail", "Lisbon"), (2, "trade", "杭州")]},
    "wide": {
        "id, city, total FROM orders_wide": [
            (1, "Lisbon", 60),
            (2, "杭州", 45.5),
            (3, "Lisbon", 30),
            (4, None, 90),
            (5, "杭州", 35),
        ]
    },
    "statistics": {
        "* FROM hours": [
            ("2025-03-01 09:00:00", 2, 2),
            ("2025-03-02 14:00:00", 2, 2),
            ("2025-04-01 08:00:00", 1, 1),
        ],
        "* FROM months": [
            ("2025-03", "Lisbon", 3),
            ("2025-03", "杭州", 1),
            ("2025-03", None, 3),
            ("2025-04", "杭州", 1),
        ],
    },
    "type2": {"id, price FROM orders_priced": [(1, 30), (2, 45.5), (3, 30), (4, 30), (5, 35)]},
    "snapshots": {"id, in_stock FROM orders_stocked": [(1, 12), (2, 4), (3, 10), (4, 10), (5, None)]},
    "deduplicated": {
        "* FROM orders_priced": [(1, 30, 35), (2, 45.5, 45.5), (3, 30, 35), (4, 30, 35), (5, 35, 35)]
    },
    "history": {
        "* FROM product_history": [
            (1, 30, "2025-01-01 00:00:00", "2025-04-01 00:00:00"),
            (1, 35, "2025-04-01 00:00:00", None),
            (2, 45.5, "2025-01-01 00:00:00", None),
        ]
    },
}


@pytest.mark.parametrize(
    "name", sorted({path.stem for path in EXAMPLES.glob("*.sql")} - {"mysql-to-clickhouse"})
)
def test_an_example_on_files(widen, name):
    shutil.copytree(EXAMPLES / "data", widen.folder / "data")
    widen.run((EXAMPLES / f"{name}.sql").read_text())
    for query, rows in ANSWERS[name].items():
        same_rows(widen.rows(f"SELECT {query}", "p.db"), rows)


def test_the_main_job(widen, mysql, clickhouse):
    mysql(
        "CREATE TABLE customers (id INT PRIMARY KEY, city TEXT); INSERT INTO customers VALUES (1, 'Porto');"
        "CREATE TABLE products (id INT PRIMARY KEY, price DECIMAL(6, 2));"
        "INSERT INTO products VALUES (1, 30);"
        "CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, product_id INT, created_at DATETIME);"
        "INSERT INTO orders VALUES (1, 1, 1, NOW() - INTERVAL 1 MINUTE)"
    )
    query = (EXAMPLES / "mysql-to-clickhouse.sql").read_text()
    widen.env |= {
        "MYSQL_HOST": "127.0.0.1",
        "MYSQL_PORT": str(mysql.port),
        "MYSQL_USER": "widen",
        "MYSQL_PASSWORD": "s3cret-pw",
        "CLICKHOUSE_URL": clickhouse.url,
    }
    widen.catch_up(
        query.replace("= 'shop'", f"= '{mysql.database}'").replace("= 'dw'", f"= '{clickhouse.database}'")
    )
    mysql(
        "UPDATE customers SET city = 'Lisbon'; UPDATE products SET price = 35;"
        "INSERT INTO orders VALUES (2, 1, 1, NOW() + INTERVAL 1 MINUTE)"
    )
    widen.catch_up()
    same_rows(
        clickhouse("SELECT id, city, price_at_order FROM orders_wide"), [(1, "Lisbon", 30), (2, "Lisbon", 35)]
    )


def test_the_demo_shows_a_repair():
    shown = subprocess.check_output(
        [ROOT / "scripts/demo"], env=os.environ | {"WIDEN": str(BINARY)}, text=True
    )
    before, after = shown.split("Now a price arrives late")
    assert "Lagos" not in before
    prices = [float(line.split("│")[5]) for line in after.splitlines() if "│ 2025" in line]
    assert prices == [30, 45.5, 25, 25, 35]


def test_the_live_demo_repairs_as_its_guide_says(tmp_path):
    log = tmp_path / "guide"
    with log.open("w") as guide:
        demo = subprocess.Popen(
            [ROOT / "scripts/demo", "--live"], env=os.environ | {"WIDEN": str(BINARY)}, stdout=guide
        )
    try:
        eventually(lambda: "Ctrl-C" in log.read_text(), 120)
        look, *changes = re.findall(r"^  ((?:curl|mariadb|/\S+ verify) .*)", log.read_text(), re.MULTILINE)

        def cities():
            lines = subprocess.run(look, shell=True, capture_output=True, text=True).stdout.splitlines()
            return {line.split("\t")[0] for line in lines}

        eventually(lambda: {"Lisbon", "\\N"} <= cities())
        for change in changes:
            subprocess.run(change, shell=True, check=True)
        eventually(lambda: cities() == {"Lisbon", "Lagos", "Hangzhou", "Bergen", "Porto", "Quito"})
    finally:
        demo.terminate()
    assert demo.wait() == 0
    assert not Path(re.search(r"running (\S+),", log.read_text())[1]).parent.exists()
