"""`widen verify` finds exactly what differs, and `--repair` mends it."""

import random
import threading

import pytest

from harness import eventually, same_rows, sqlite_target
from harness.changes import FOLLOWED, Changes

SHOP = """
CREATE TABLE customers (id INT PRIMARY KEY, city VARCHAR(20));
CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT, amount DECIMAL(10, 2));
INSERT INTO customers VALUES (1, 'Oslo'), (2, 'Lima');
INSERT INTO orders VALUES (1, 1, 1.00), (2, 2, 2.00), (3, 2, 3.00);
"""
WIDE = "SELECT o.*, c.city FROM {0}orders o LEFT JOIN {0}customers c ON c.id = o.customer_id"
TOTALS = "SELECT customer_id, SUM(amount) AS total FROM {0}orders GROUP BY customer_id"


def shop(server, settings=""):
    server(SHOP)
    return (
        f"{settings}{server.catalog()} CREATE TABLE wide {sqlite_target('wide')} AS {WIDE.format('shop.')};"
        f"CREATE TABLE totals {sqlite_target('totals')} AS {TOTALS.format('shop.')};"
    )


def assert_right(widen, server):
    same_rows(widen.rows("SELECT * FROM wide"), server(WIDE.format("")))
    same_rows(widen.rows("SELECT * FROM totals"), server(TOTALS.format("")))


def verify(widen, *args, exits=0):
    return widen.command("verify", widen.file, "--state", widen.state, *args, exits=exits).stdout


def unlogged(server, statements):
    server(f"SET sql_log_bin = 0; {statements}")


@pytest.fixture(params=["stopped", "running"])
def running(request, widen):
    """Starts a pipeline, and leaves it running or not."""

    def start(sql):
        widen.catch_up(sql)
        if request.param == "running":
            widen.start().wait_for_log("caught up")

    return start


def test_changes_that_bypass_the_binlog_are_found_and_mended(widen, mariadb, running):
    running(shop(mariadb))
    assert "wide: 3 rows, no differences" in verify(widen)
    unlogged(
        mariadb,
        "UPDATE customers SET city = 'Bonn' WHERE id = 2; DELETE FROM orders WHERE id = 1;"
        "INSERT INTO orders VALUES (4, 1, 4.00)",
    )
    before = widen.rows("SELECT * FROM wide")
    report = verify(widen, exits=3)
    assert "shop.orders in the state: 3 rows, 1 missing, 1 extra, 0 different" in report
    assert "wide: 3 rows, 1 missing, 1 extra, 2 different" in report
    assert "different: id = 2: city is 'Lima' and should be 'Bonn'" in report
    assert widen.rows("SELECT * FROM wide") == before

    assert "mended" in verify(widen, "--repair")
    assert_right(widen, mariadb)
    verify(widen)


def test_changes_in_flight_are_no_differences(widen, mariadb):
    run = widen.start(shop(mariadb))
    run.wait_for_log("caught up")
    done = threading.Event()

    def change():
        dice = random.Random(1)
        with mariadb.connect() as connection, connection.cursor() as cursor:
            while not done.wait(0.005):
                cursor.execute(f"REPLACE INTO orders VALUES ({dice.randrange(300)}, {dice.randrange(40)}, 1)")
                cursor.execute(f"DELETE FROM orders WHERE id = {dice.randrange(300)}")
                cursor.execute(f"REPLACE INTO customers VALUES ({dice.randrange(40)}, {dice.randrange(3)})")

    writer = threading.Thread(target=change)
    writer.start()
    try:
        for _ in range(4):
            verify(widen)
    finally:
        done.set()
        writer.join()
    eventually(lambda: assert_right(widen, mariadb))


def test_a_schedule_mends_state_targets_and_lookups_as_of_arrival(widen, mariadb):
    mariadb(SHOP)
    looked_up = (
        "SELECT o.id, c.city FROM (SELECT *, PROCTIME() AS t FROM shop.orders) o "
        "JOIN shop.customers FOR SYSTEM_TIME AS OF o.t c ON c.id = o.customer_id"
    )
    run = widen.start(
        f"SET 'verify.interval' = '300 ms'; {mariadb.catalog()}"
        f"CREATE TABLE wide {sqlite_target('wide')} AS {WIDE.format('shop.')};"
        f"CREATE TABLE looked_up {sqlite_target('looked_up')} AS {looked_up};"
    )
    run.wait_for_log("verify found 0 differences")
    unlogged(mariadb, "UPDATE orders SET amount = 7 WHERE id = 1")
    mariadb("UPDATE customers SET city = 'Bonn' WHERE id = 2")
    widen.rows("DELETE FROM wide WHERE id = 3")
    eventually(lambda: same_rows(widen.rows("SELECT * FROM wide"), mariadb(WIDE.format(""))), 60)
    wanted = [(1, "Oslo"), (2, "Bonn"), (3, "Bonn")]
    eventually(lambda: same_rows(widen.rows("SELECT * FROM looked_up"), wanted), 60)
    run.stop()


def test_as_of_joins_are_checked_against_the_stored_history(widen, mariadb):
    mariadb(SHOP + "CREATE TABLE visits (id INT PRIMARY KEY, customer_id INT, at TIMESTAMP(6))")
    mariadb("INSERT INTO visits VALUES (1, 1, NOW() - INTERVAL 1 DAY), (2, 1, NOW() + INTERVAL 1 DAY)")
    widen.catch_up(
        f"{mariadb.catalog()} CREATE TABLE t {sqlite_target('t')} AS SELECT v.id, c.city FROM shop.visits v "
        "JOIN shop.customers FOR SYSTEM_TIME AS OF v.at c ON c.id = v.customer_id"
    )
    mariadb("UPDATE customers SET city = 'Bonn' WHERE id = 1")
    verify(widen)
    same_rows(widen.rows("SELECT * FROM t"), [(1, "Oslo"), (2, "Bonn")])
    unlogged(mariadb, "UPDATE customers SET city = 'Rome' WHERE id = 1")
    verify(widen, "--repair")
    same_rows(widen.rows("SELECT * FROM t"), [(1, "Oslo"), (2, "Rome")])


def test_rows_that_the_source_only_archives_stay(widen, mariadb):
    mariadb(SHOP)
    widen.catch_up(
        f"CREATE TABLE orders WITH ('connector' = 'mysql-cdc', {mariadb.options()}, 'table-name' = 'orders',"
        f"'deletes.ignore-when' = 'amount < 3'); CREATE TABLE t {sqlite_target('t')} AS SELECT id FROM orders"
    )
    mariadb("DELETE FROM orders WHERE id <> 2")
    verify(widen)
    widen.command("rebuild", widen.file, "--state", widen.state)
    verify(widen, "--repair")
    same_rows(widen.rows("SELECT * FROM t"), [(1,), (2,)])


def log(widen, options=""):
    widen.append("log.jsonl", [{"k": 1, "v": 1}, {"k": 1, "v": 1}, {"k": 2, "v": 5}])
    return (
        "CREATE TABLE log (k INT, v INT) WITH ('connector' = 'filesystem', 'path' = 'log.jsonl', "
        f"'format' = 'json'{options}); CREATE TABLE copy {sqlite_target('copy')} AS SELECT * FROM log;"
        f"CREATE TABLE sums {sqlite_target('sums')} AS SELECT k, SUM(v) AS v FROM log GROUP BY k;"
    )


def test_a_log_is_read_again_and_equal_rows_are_counted(widen, running):
    running(log(widen, FOLLOWED))
    verify(widen)
    widen.rows("UPDATE sums SET v = 0 WHERE k = 2")
    widen.rows("DELETE FROM copy WHERE rowid = (SELECT MIN(rowid) FROM copy)")
    report = verify(widen, exits=3)
    assert "copy: 3 rows, 1 missing, 0 extra, 0 different" in report
    assert "sums: 2 rows, 0 missing, 0 extra, 1 different" in report
    verify(widen, "--repair")
    widen.append("log.jsonl", [{"k": 2, "v": 1}])
    verify(widen)
    same_rows(widen.rows("SELECT k, v FROM copy"), [(1, 1), (1, 1), (2, 5), (2, 1)])
    same_rows(widen.rows("SELECT * FROM sums"), [(1, 2), (2, 6)])


def test_a_pipeline_without_state_is_compared_with_its_files(widen):
    widen.run(log(widen))
    widen.command("verify", widen.file)
    widen.append("log.jsonl", [{"k": 3, "v": 3}])
    assert "missing: k = 3" in widen.command("verify", widen.file, exits=3).stdout
    widen.command("verify", widen.file, "--repair")
    same_rows(widen.rows("SELECT * FROM sums"), [(1, 2), (2, 5), (3, 3)])
    assert not widen.file.with_suffix(".state").exists()


def test_an_expired_topic_is_compared_with_the_state(widen, kafka):
    topic = kafka.topic()
    kafka.produce(topic, [f'{{"k": {k}, "v": 1}}' for k in (1, 1, 2)])
    source = f"WITH ('connector' = 'kafka', {kafka.options()}, 'topic' = '{topic}', 'format' = 'json')"
    widen.catch_up(
        f"CREATE TABLE log (k INT, v INT) {source};"
        f"CREATE TABLE latest (k INT PRIMARY KEY NOT ENFORCED, v INT) {source};"
        f"CREATE TABLE sums {sqlite_target('sums')} AS SELECT k, SUM(v) AS v FROM log GROUP BY k;"
        f"CREATE TABLE copy {sqlite_target('copy')} AS SELECT * FROM latest;"
    )
    kafka.expire(topic, 2)
    report = verify(widen)
    assert "sums is compared with the state" in report
    assert "latest cannot be read in full" in report
    widen.rows("DELETE FROM sums WHERE k = 1")
    verify(widen, exits=3)
    verify(widen, "--repair")
    widen.command("rebuild", widen.file, "--state", widen.state)
    same_rows(widen.rows("SELECT * FROM sums"), [(1, 2), (2, 1)])
    same_rows(widen.rows("SELECT * FROM copy"), [(1, 1), (2, 1)])


def test_a_backup_is_restored_against_a_target_that_has_moved_on(widen, mariadb):
    run = widen.start(shop(mariadb))
    run.wait_for_log("caught up")
    backup = widen.folder / "backup"
    widen.command("backup", widen.file, backup, "--state", widen.state)
    assert "exists" in widen.command("backup", widen.file, backup, "--state", widen.state, exits=2).stderr
    for order in range(4, 7):
        mariadb(f"INSERT INTO orders VALUES ({order}, 1, 1); UPDATE customers SET city = '{order}'")
        eventually(lambda: assert_right(widen, mariadb))
    run.stop()

    mariadb("DELETE FROM orders WHERE id IN (1, 5)")
    widen.state = backup
    assert backup.stat().st_mode & 0o077 == 0
    assert "restored backup" in widen.catch_up(exits=1).stderr
    assert "changes in flight" in verify(widen, exits=3)
    verify(widen, "--repair")
    assert_right(widen, mariadb)
    mariadb("UPDATE customers SET city = 'Bonn'")
    widen.catch_up()
    assert_right(widen, mariadb)


def test_lost_state_is_made_anew(widen):
    source = Changes(widen, ["id INT", "v INT"])
    source.put((1, 1), (2, 2))
    widen.catch_up(f"{source.sql} CREATE TABLE t {sqlite_target('t')} AS SELECT * FROM src")
    source.delete((1,))
    widen.state = widen.folder / "other"
    assert "no state" in widen.command("verify", widen.file, "--state", widen.state, exits=2).stderr
    verify(widen, "--repair")
    source.put((3, 3))
    widen.catch_up()
    same_rows(widen.rows("SELECT * FROM t"), [(2, 2), (3, 3)])
