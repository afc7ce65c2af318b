"""The status page, the metrics, the health check and JSON logs."""

import json
import re
import signal
from datetime import datetime
from functools import partial

import pytest

from harness import eventually, same_rows, sqlite_target
from harness.mysql import PASSWORD, silent_catalog
from harness.page import Page, open_browser, text_of, use_scheme

MARKUP = '<img src=x onerror="document.title=1">\\'
FOLLOWED = "'connector' = 'filesystem', 'format' = 'json', 'source.monitor-interval' = '50 ms'"
SHOP = f"""
CREATE TABLE orders (id INT PRIMARY KEY NOT ENFORCED, customer_id INT, code STRING)
WITH ({FOLLOWED}, 'path' = 'orders.jsonl', 'errors.dead-letter' = 'bad.jsonl');
CREATE TABLE `{MARKUP}` (id INT PRIMARY KEY NOT ENFORCED, city STRING)
WITH ({FOLLOWED}, 'path' = 'customers.jsonl');
CREATE TABLE wide {sqlite_target("wide")} AS
SELECT o.id, CAST(o.code AS INT) AS code, c.city FROM orders o LEFT JOIN `{MARKUP}` c ON c.id = o.customer_id;
"""


@pytest.fixture
def page(widen):
    """Four orders, of which one lacks its customer and one is withheld; and a bad record."""
    widen.append("customers.jsonl", [{"id": 1, "city": "Lisbon"}])
    orders = [(1, 1, "1"), (2, 1, "2"), (3, 2, "3"), (4, 1, "private-code")]
    widen.append("orders.jsonl", [dict(zip(["id", "customer_id", "code"], o, strict=True)) for o in orders])
    widen.append("orders.jsonl", [{"id": "<b>private-record</b>"}])
    page = Page(widen.start(SHOP, "--http", "0"))
    eventually(lambda: page.metric("widen_caught_up") == page.metric("widen_withheld_rows") == 1)
    return page


def test_metrics_count_what_happened(widen, page):
    assert page.metric("widen_source_changes_total", source="orders") == 4
    assert page.metric("widen_source_bad_records_total", source="orders") == 1
    assert page.metric("widen_target_rows_total", target="wide") == 3
    assert page.metric("widen_join_facts", dimension=MARKUP) == 4
    assert page.metric("widen_join_unmatched_facts") == 1
    assert page.metric("widen_state_bytes") >= 4096

    widen.append("customers.jsonl", [{"id": 2, "city": "Lagos"}])
    eventually(lambda: page.metric("widen_join_unmatched_facts") == 0)
    assert page.metric("widen_repaired_rows_total") == 1
    eventually(lambda: page.metric("widen_commit_duration_seconds_bucket", le="+Inf") >= 1)
    assert page.metric("widen_source_changes_total", source=MARKUP) == 2
    for family in page.families():
        assert re.fullmatch("widen_[a-z_]+", family.name)
        assert family.documentation
        assert all(sample.name.endswith("_total") == (family.type == "counter") for sample in family.samples)


def test_rows_are_shown_only_to_this_machine(page):
    eventually(lambda: page.status()["errors"] != [])
    local = page.ask("/api/status", headers={"Host": f"localhost:{page.port}"})[1]
    assert "private-record" in local
    assert "private-code" in local

    proxied = page.ask("/api/status", headers={"X-Forwarded-For": "192.0.2.1"})[1]
    assert [letter["table"] for letter in json.loads(proxied)["dead_letters"]] == ["orders"]
    assert "private" not in proxied + page.ask("/metrics")[1] + page.ask("/healthz")[1]
    for host in ["example.com", "127.0.0.1.example.com", "localhost.example.com:80"]:
        assert page.ask("/api/status", headers={"Host": host})[0] == 403
    assert [page.ask("/", method)[0] for method in ["HEAD", "POST", "DELETE"]] == [200, 405, 405]
    assert page.ask("/p.sql")[0] == 404


def test_the_page_in_a_browser(widen, page):
    with open_browser() as browser:
        browser.get(page.url)

        text = partial(text_of, browser)

        def count(selector):
            return browser.execute_script("return document.querySelectorAll(arguments[0]).length", selector)

        eventually(lambda: "25% of 4 facts have no match" in text(".node.join"))
        assert (text("#condition"), count(".node"), count("#graph path")) == ("live", 4, 3)
        assert MARKUP in text(".node.join")
        assert "<b>private-record</b>" in text("#dead-letters")
        assert "private-code" in text("#alerts")
        assert count("main img, main b") == 0

        widen.append("customers.jsonl", [{"id": 2, "city": "Lagos"}])
        eventually(lambda: "4 facts, all matched" in text(".node.join"))
        eventually(lambda: count(".chart polyline") == 3)

        brightness = {}
        for scheme in ["light", "dark"]:
            use_scheme(browser, scheme)
            style = browser.execute_script(
                "const s = getComputedStyle(document.body); return s.backgroundColor"
            )
            brightness[scheme] = int(re.search(r"\d+", style)[0])
        assert brightness["dark"] < 50 < 200 < brightness["light"]
        fetched = browser.execute_script("return performance.getEntriesByType('resource').map(r => r.name)")
        assert {url.removeprefix(page.url) for url in fetched} == {"page.css", "page.js", "api/status"}
        assert browser.get_log("browser") == []

        widen.close()
        eventually(lambda: text("#condition") == "no answer")


def test_health_fails_while_a_target_is_down(widen, mariadb, clickhouse):
    mariadb("CREATE TABLE t (id INT PRIMARY KEY)")
    sql = mariadb.catalog() + clickhouse.catalog() + "CREATE TABLE dw.t AS SELECT * FROM shop.t;"
    page = Page(widen.start(sql, "--http", "0"))
    eventually(lambda: page.status()["condition"] == "live")
    assert page.ask("/healthz") == (200, "ok\n")

    clickhouse.stop(cleanly=True)
    mariadb("INSERT INTO t VALUES (1)")
    eventually(lambda: page.ask("/healthz")[0] == 503)
    assert "waiting for dw.t" in page.ask("/healthz")[1]
    assert page.metric("widen_healthy") == 0
    assert page.metric("widen_lag_seconds") >= 4
    assert page.metric("widen_target_unconfirmed_bytes") > 0
    assert PASSWORD not in page.ask("/api/status")[1] + page.ask("/metrics")[1]

    clickhouse.start()
    eventually(lambda: page.ask("/healthz")[0] == 200)
    eventually(lambda: same_rows(clickhouse("SELECT * FROM t"), [[1]]))


def test_verify_and_rebuild_show_and_the_counters_go_on(widen, mariadb, clickhouse):
    mariadb("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2)")
    sql = mariadb.catalog() + clickhouse.catalog() + "CREATE TABLE dw.t AS SELECT id, n FROM shop.t;"
    page = Page(widen.start(sql, "--http", "0"))
    eventually(lambda: page.status()["condition"] == "live")
    mariadb("SET sql_log_bin = 0; UPDATE t SET n = 777 WHERE id = 2")

    with open_browser() as browser:
        browser.get(page.url)
        clickhouse.process.send_signal(signal.SIGSTOP)  # so that the verify lasts
        try:
            verifying = widen.spawn("verify", widen.file, "--state", widen.state)
            eventually(lambda: text_of(browser, "#tasks").startswith("verify"))
        finally:
            clickhouse.process.send_signal(signal.SIGCONT)
        verifying.wait(exits=3)
        eventually(lambda: "dw.t: 2 rows, 1 different" in text_of(browser, "#verify"))
        assert "777" in text_of(browser, "#verify")
        assert page.metric("widen_verify_differences") == 2
        assert "should be" not in page.ask("/api/status", headers={"Via": "a proxy"})[1]

        widen.file.write_text(sql.replace("FROM shop.t", "FROM shop.t WHERE n > 1"))
        widen.command("rebuild", widen.file, "--state", widen.state)
        eventually(lambda: "filter by n" in text_of(browser, "#graph"))
    mariadb("INSERT INTO t VALUES (3, 3)")
    eventually(lambda: page.metric("widen_source_changes_total") == 3)
    eventually(lambda: page.metric("widen_target_rows_total", rebuild="false") >= 3)
    assert [node["action"] for node in page.status()["nodes"]] == ["read", "filter", "write"]


def test_the_page_answers_while_a_server_is_awaited_at_the_start(widen):
    running = widen.start(silent_catalog() + "CREATE TABLE t AS SELECT * FROM shop.t;", "--http", ":0")
    page = Page(running)
    eventually(lambda: page.ask("/healthz")[0] == 503)
    status = page.status()
    assert (status["condition"], status["nodes"]) == ("stuck", [])
    assert "MySQL at" in status["outages"][0]["cause"]
    assert PASSWORD not in json.dumps(status)
    running.stop()


def test_a_wrong_or_taken_address_is_an_error(widen, page):
    assert "cannot listen" in widen.run(None, "--http", page.port, exits=1).stderr
    for address in ["", "localhost", "70000", "http://localhost:1"]:
        assert "is not an address" in widen.run(None, "--http", address, exits=2).stderr


def test_every_line_of_a_json_log_is_json(widen):
    widen.append("customers.jsonl", [{"id": 1}])
    (widen.folder / "orders.jsonl").write_bytes(b'{"id": 1, "code": "1"}\n{"id": "\xff\\n"}\n')
    strict = SHOP.replace(", 'errors.dead-letter' = 'bad.jsonl'", "")
    for sql, code, words in [(strict, 1, "bad record in orders"), ('SELECT "', 2, "double quotes")]:
        stderr = widen.catch_up(sql, "--log-format", "json", exits=code).stderr
        lines = [json.loads(line) for line in stderr.splitlines()]
        assert all(datetime.fromisoformat(line["time"]).tzinfo for line in lines)
        assert lines[-1]["level"] == "error"
        assert words in lines[-1]["message"]
