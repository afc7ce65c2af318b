"""`scripts/demo --live`: a shop in MariaDB with a trickle of orders, kept as a wide table in ClickHouse."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness.clickhouse import ClickHouse
from harness.mysql import PASSWORD, MySql
from harness.server import LOOPBACK, Server, free_port
from harness.widen import BINARY

HERE = Path(__file__).parent
ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
PAST_ORDERS = """
INSERT INTO orders (customer_id, product_id, quantity, amount, created_at)
SELECT IF(seq % 50 = 0, 6, 1 + seq % 5), p.id, 1 + seq % 4, p.price * (1 + seq % 4),
  NOW() - INTERVAL seq MINUTE
FROM seq_1_to_5000 JOIN products p ON p.id = 1 + seq % 3
"""
GUIDE = """
widen is running {file}, and orders are coming in.

  The status page:  http://{page}

In another terminal, look at the wide table in ClickHouse:

  curl '{olap}' -d 'SELECT city, count(), sum(price_at_order) FROM dw.orders_wide GROUP BY city'

Then change something in MySQL, watch the page, and look again.

  A customer moves. All of their orders are repaired:
  {client} -e "UPDATE customers SET city = 'Porto' WHERE id = 1"

  A missing customer turns up. The orders without a match get their city:
  {client} -e "INSERT INTO customers VALUES (6, 'Late Diner', 'Quito')"

  A price changes. Only later orders get it, so the past is left alone:
  {client} -e "UPDATE products SET price = 35 WHERE id = 1"

  A row changes behind the binlog's back. verify finds it, and with --repair mends it:
  {client} -e "SET sql_log_bin = 0; UPDATE customers SET city = 'Bergen' WHERE id = 5"
  {widen} verify {file} --repair

To follow docs/tutorial.md on these servers:

  export PATH={widen.parent}:$PATH MYSQL_PASSWORD={password}
  export FROM=mysql://widen@{mysql}/shop TO={olap}/tutorial

Ctrl-C stops everything, and deletes the data.
"""


@contextlib.contextmanager
def running(server: Server) -> Iterator[None]:
    try:
        server.start()
        yield
    finally:
        server.stop()


def trade(shop: MySql) -> None:
    for _ in range(random.randint(1, 4)):
        customer, product, quantity = random.randint(1, 5), random.randint(1, 3), random.randint(1, 4)
        shop(
            "INSERT INTO orders (customer_id, product_id, quantity, amount)"
            f" SELECT {customer}, id, {quantity}, price * {quantity} FROM products WHERE id = {product}"
        )
    if random.random() < 0.3:
        shop("UPDATE orders SET status = 'paid' WHERE status = 'new' ORDER BY id DESC LIMIT 2")


def show(folder: Path, stack: contextlib.ExitStack) -> int:
    print("Starting MariaDB and ClickHouse on loopback.", flush=True)
    for name in ("mariadb", "clickhouse"):
        (folder / name).mkdir()
    shop = MySql(folder / "mariadb", "mariadb", "--default-time-zone=+00:00")
    stack.enter_context(running(shop))
    olap = ClickHouse(folder / "clickhouse")
    stack.enter_context(running(olap))
    shop.use_new_database("shop")
    shop((HERE / "shop.sql").read_text() + PAST_ORDERS)

    file = shutil.copy(HERE.parent / "mysql-to-clickhouse.sql", folder / "orders.sql")
    page = f"{LOOPBACK}:{free_port()}"
    login = {"MYSQL_USER": "widen", "MYSQL_PASSWORD": PASSWORD}
    servers = {"MYSQL_HOST": LOOPBACK, "MYSQL_PORT": str(shop.port), "CLICKHOUSE_URL": olap.url}
    widen = stack.enter_context(
        subprocess.Popen([BINARY, "run", file, "--http", page], env=os.environ | login | servers)
    )
    stack.callback(widen.kill)
    client = f"mariadb -h {LOOPBACK} -P {shop.port} -u root shop"
    addresses = {"page": page, "olap": olap.url, "mysql": f"{LOOPBACK}:{shop.port}"}
    print(GUIDE.format(widen=BINARY, file=file, client=client, password=PASSWORD, **addresses), flush=True)
    while widen.poll() is None:
        trade(shop)
        time.sleep(0.25)
    return widen.returncode


def end(*_: object) -> None:
    for ending in ENDINGS:
        signal.signal(ending, signal.SIG_IGN)  # a second Ctrl-C would leave servers behind
    sys.exit(0)


if __name__ == "__main__":
    for ending in ENDINGS:
        signal.signal(ending, end)
    with tempfile.TemporaryDirectory(prefix="widen-demo-") as temporary, contextlib.ExitStack() as cleanup:
        sys.exit(show(Path(temporary), cleanup))
