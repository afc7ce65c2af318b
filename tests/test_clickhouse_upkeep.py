"""verify, rebuild and schema changes, on what is special to ClickHouse."""

import re
import shutil
import threading

import pytest

from harness import eventually, same_rows
from harness.changes import FOLLOWED, Changes
from test_clickhouse import VALUES, VERSIONED, copy

FORMS = pytest.mark.parametrize("form", ["write", "query"])
WIDE = "SELECT o.*, c.city FROM orders o LEFT JOIN customers c ON c.id = o.customer"


def verify(widen, *args, exits=0):
    return widen.command("verify", widen.file, "--state", widen.state, *args, exits=exits).stdout


def start_rebuild(widen, sql):
    widen.file.write_text(sql)
    return widen.spawn("rebuild", widen.file, "--state", widen.state)


def named_rows(report):
    return sorted(re.findall(r"(missing|extra|different): \w+ = (\d+)", report))


class Shop:
    def __init__(self, widen, clickhouse, orders=20, options=""):
        self.orders = Changes(widen, ["id INT", "customer INT", "n INT"], name="orders", options=options)
        self.customers = Changes(widen, ["id INT", "city STRING"], name="customers", options=options)
        self.orders.put(*[(i, i % 2, i % 5) for i in range(orders)])
        self.customers.put((0, "Bonn"), (1, "it's `<b>\\"))
        self._head = self.orders.sql + self.customers.sql + clickhouse.catalog()

    def sql(self, options, query=WIDE):
        return f"{self._head}CREATE TABLE dw.wide WITH ({options}) AS {query};"


@pytest.mark.parametrize("shape", ["'order-by' = 'id'", "'order-by' = 'n', 'partition-by' = 'customer'"])
def test_verify_finds_exactly_the_damaged_rows_and_mends_them(widen, clickhouse, shape):
    widen.catch_up(Shop(widen, clickhouse).sql(shape))
    right = clickhouse("SELECT * FROM wide")
    assert "no differences" in verify(widen)
    insert = "INSERT INTO _widen_wide (id, customer, n, city, _widen_version, _widen_deleted) VALUES"
    clickhouse("DELETE FROM _widen_wide WHERE id = 1")
    clickhouse("ALTER TABLE _widen_wide UPDATE city = NULL WHERE id = 2 SETTINGS mutations_sync = 1")
    clickhouse(f"""{insert} (3, 1, 3, '', 1000000, 1), (77, 0, 0, 'Ulm', 0, 0),
                            (4, 0, 4, 'Ulm', 18446744073709551615, 0), (6, 0, 9, 'Bonn', 5, 0)""")
    moved = "extra" if "partition" in shape else "different"
    wrong = [("missing", "1"), ("different", "2"), ("missing", "3"), ("different", "4"), ("extra", "77")]
    assert named_rows(verify(widen, exits=3)) == sorted([*wrong, (moved, "6")])
    untouched = "SELECT * FROM _widen_wide WHERE id BETWEEN 7 AND 19"
    before = clickhouse(untouched)
    verify(widen, "--repair")
    same_rows(clickhouse("SELECT * FROM wide"), right)
    same_rows(clickhouse(untouched), before)
    verify(widen)
    widen.catch_up()


def test_verify_mends_each_table_of_a_view(widen, clickhouse):
    widen.catch_up(Shop(widen, clickhouse).sql("'join-at' = 'query'"))
    right = clickhouse("SELECT * FROM wide")
    clickhouse("DELETE FROM _widen_wide WHERE id = 7")
    clickhouse(
        "ALTER TABLE _widenDim1_wide UPDATE city = 'x' WHERE city = 'Bonn' SETTINGS mutations_sync = 1"
    )
    assert named_rows(verify(widen, exits=3)) == [("different", "0"), ("missing", "7")]
    verify(widen, "--repair")
    same_rows(clickhouse("SELECT * FROM wide"), right)


@FORMS
@pytest.mark.parametrize("damage", ["DROP TABLE _widen_wide", "ALTER TABLE _widen_wide DROP COLUMN n"])
def test_repair_restores_what_was_dropped(widen, clickhouse, form, damage):
    widen.catch_up(Shop(widen, clickhouse).sql(f"'join-at' = '{form}'"))
    right = clickhouse("SELECT * FROM wide")
    clickhouse(damage)
    verify(widen, exits=3)
    verify(widen, "--repair")
    same_rows(clickhouse("SELECT * FROM wide"), right)


def test_every_type_reads_back_as_it_was_written(widen, clickhouse):
    values = [*VALUES, ("BYTES", "bytes", ""), ("TIMESTAMP_LTZ(3)", "2024-10-27 02:30:00.001", "")]
    src = Changes(widen, ["id INT", *(f"c{i} STRING" for i in range(len(values)))])
    src.put((1, *(text for _, text, _ in values)), (2,))
    casts = ", ".join(f"CAST(c{i} AS {sql_type}) AS `c'{i}``<`" for i, (sql_type, _, _) in enumerate(values))
    zone = "SET 'table.local-time-zone' = 'Europe/Berlin';"
    widen.catch_up(zone + copy(src, clickhouse, query=f"SELECT id, {casts} FROM src"))
    assert "wide: 2 rows, no differences" in verify(widen)


@pytest.mark.parametrize("command", [["verify", "--repair"], ["rebuild"]])
@pytest.mark.parametrize("is_users", [False, True])
def test_older_state_takes_a_table_over(widen, clickhouse, command, is_users):
    if is_users:
        clickhouse(f"CREATE TABLE wide (id UInt16, city LowCardinality(String), {VERSIONED} ORDER BY id")
    src = Changes(widen, ["id INT", "city STRING"])
    src.put((1, "a"), (2, "a"))
    widen.catch_up(copy(src, clickhouse))
    shutil.copytree(widen.state, widen.folder / "backup")
    for city in "bcd":
        src.put((1, city))
        widen.catch_up()
    src.delete((2,))
    shutil.rmtree(widen.state)
    (widen.folder / "backup").rename(widen.state)
    assert "`widen verify --repair` or `widen rebuild`" in widen.catch_up(exits=1).stderr
    widen.command(command[0], widen.file, "--state", widen.state, *command[1:])
    src.put((1, "e"))
    widen.catch_up()
    assert clickhouse(f"SELECT id, city FROM wide {'FINAL' * is_users}") == [[1, "e"]]


class Reader(threading.Thread):
    """Runs a query again and again inside a `with`, and keeps each answer that differs from the last."""

    def __init__(self, clickhouse, query):
        super().__init__()
        self._ask, self._ended, self.answers = lambda: clickhouse(query), threading.Event(), []

    def run(self):
        for is_last in iter(self._ended.is_set, None):
            try:
                answer = self._ask()
            except Exception as error:
                answer = repr(error)
            if self.answers[-1:] != [answer]:
                self.answers.append(answer)
            if is_last:
                return

    def __enter__(self):
        self.start()
        eventually(lambda: bool(self.answers))
        return self

    def __exit__(self, *_):
        self._ended.set()
        self.join()


TOTALS = "SELECT toInt32(count()), toInt32(sum(n)), toInt32(countIf(city = 'BONN')) FROM wide"
CHANGED = WIDE.replace("c.city", "UPPER(c.city) AS city") + " WHERE o.n > 0"


@pytest.mark.parametrize(
    ("old", "new"), [("write", "write"), ("write", "query"), ("query", "query"), ("query", "write")]
)
def test_a_reader_sees_all_old_rows_and_then_all_new(widen, clickhouse, old, new):
    shop = Shop(widen, clickhouse, 50_000, FOLLOWED)
    running = widen.start(shop.sql(f"'join-at' = '{old}'"))
    running.wait_for_log("caught up")
    with Reader(clickhouse, TOTALS) as reader:
        start_rebuild(widen, shop.sql(f"'join-at' = '{new}', 'order-by' = 'n'", CHANGED)).wait()
    assert reader.answers == [[[50_000, 100_000, 0]], [[40_000, 100_000, 20_000]]]
    shop.customers.put((1, "bonn"))
    eventually(lambda: clickhouse(TOTALS) == [[40_000, 100_000, 40_000]])
    running.stop()
    tables = ["wide", "_widen_wide", *["_widenDim1_wide"] * (new == "query")]
    same_rows(clickhouse("SHOW TABLES"), [[name] for name in tables])


@FORMS
def test_a_rebuild_that_is_killed_shows_nothing_partial(widen, clickhouse, form):
    shop = Shop(widen, clickhouse, 50_000)
    widen.catch_up(shop.sql(f"'join-at' = '{form}'"))
    changed = shop.sql(f"'join-at' = '{form}', 'order-by' = 'n'", CHANGED)
    with Reader(clickhouse, TOTALS) as reader:
        for sign in ("startsWith(name, '_widenNext')", "name = '_widen_wide' AND sorting_key = 'n, id'"):
            rebuild = start_rebuild(widen, changed)
            query = f"SELECT 1 FROM system.tables WHERE database = currentDatabase() AND {sign}"
            eventually(lambda query=query: bool(clickhouse(query)))
            rebuild.kill()
        widen.catch_up()
    assert reader.answers == [[[50_000, 100_000, 0]], [[40_000, 100_000, 20_000]]]
    assert clickhouse("SHOW TABLES LIKE '%Next%'") == []


def test_the_grants_that_check_asks_for_are_enough_for_a_rebuild(widen, clickhouse):
    shop = Shop(widen, clickhouse)
    options = "'join-at' = 'query', 'username' = 'limited', "
    options += "'database-name' = 'granted', 'table-name' = 'rebuilt'"
    widen.catch_up(shop.sql(options))
    start_rebuild(widen, shop.sql(options, CHANGED)).wait()
    assert clickhouse(TOTALS.replace("wide", "granted.rebuilt")) == [[16, 40, 8]]


ALTERS = [
    "ALTER TABLE orders ADD channel VARCHAR(8) NOT NULL DEFAULT 'web' AFTER id",
    "ALTER TABLE customers ADD `it's ``<b>` INT DEFAULT 7",
    "ALTER TABLE orders MODIFY channel VARCHAR(99) DEFAULT 'app'",
    "ALTER TABLE orders CHANGE a b INT, CHANGE b a INT",
    "ALTER TABLE customers CHANGE city town VARCHAR(9), ADD city INT",
    "ALTER TABLE orders MODIFY id BIGINT, MODIFY amount DECIMAL(24, 4)",
    "ALTER TABLE customers MODIFY k BIGINT",
    "ALTER TABLE customers MODIFY k BIGINT UNSIGNED",
    "ALTER TABLE orders CHANGE id number BIGINT",
    "ALTER TABLE orders DROP b",
    "ALTER TABLE orders ADD b DATE",
]


@FORMS
def test_columns_follow_mysql_and_no_data_is_dropped(widen, clickhouse, mariadb, form):
    mariadb("""CREATE TABLE customers (k INT PRIMARY KEY, city VARCHAR(9));
               CREATE TABLE orders (id INT PRIMARY KEY, customer INT, amount DECIMAL(5, 2), a INT, b INT);
               INSERT INTO customers VALUES (1, 'Bonn');
               INSERT INTO orders VALUES (1, 1, 1.50, 10, 20), (2, 9, 2.50, 30, 40), (3, 1, 0, 0, 0)""")
    query = "SELECT o.*, c.* FROM {0}orders o LEFT JOIN {0}customers c ON c.k = o.customer"
    create = f"CREATE TABLE dw.wide WITH ('join-at' = '{form}') AS {query.format('shop.')};"
    running = widen.start(mariadb.catalog() + clickhouse.catalog() + create)
    for statement in ["DO 0", *ALTERS]:
        mariadb(f"{statement}; UPDATE orders SET amount = amount + 1 WHERE a = 0")
        eventually(lambda: same_rows(clickhouse("SELECT * FROM wide"), mariadb(query.format(""))))
    running.stop()
    names = [column[0] for column in clickhouse("DESCRIBE wide")]
    assert names == ["number", "channel", "customer", "amount", "a", "b", "k", "town", "it's `<b>", "city"]
    assert clickhouse("SELECT _widen_old1_b FROM _widen_wide FINAL WHERE number = 1") == [[10]]
    verify(widen)


def test_a_users_table_gets_new_columns_but_is_not_renamed(widen, clickhouse, mariadb):
    mariadb("CREATE TABLE t (id INT PRIMARY KEY, a INT); INSERT INTO t VALUES (1, 5)")
    clickhouse(f"CREATE TABLE mine (id Int32, a Nullable(Int32), {VERSIONED} ORDER BY id")
    create = "CREATE TABLE dw.mine AS SELECT * FROM shop.t;"
    widen.catch_up(mariadb.catalog() + clickhouse.catalog() + create)
    mariadb("ALTER TABLE t ADD b INT DEFAULT 7")
    widen.catch_up()
    mariadb("ALTER TABLE t CHANGE a c INT; INSERT INTO t VALUES (2, 6, 8)")
    clickhouse(re.search("ALTER TABLE .*;", widen.catch_up(exits=1).stderr)[0])
    widen.catch_up()
    same_rows(clickhouse("SELECT id, c, b FROM mine FINAL"), [(1, 5, 7), (2, 6, 8)])
