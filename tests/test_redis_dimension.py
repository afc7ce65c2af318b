"""Joining keys that other programs wrote to Redis, and the cache in front of them."""

import json
import re
import time

import pytest

from harness import eventually, same_rows, sqlite_target
from harness.products import REFRESHED, add_orders, file_table, joining


def shows(widen, *rows):
    eventually(lambda: same_rows(widen.rows("SELECT * FROM wide"), rows))


@pytest.mark.parametrize(
    ("as_of", "prices"),
    [
        ("o.at", [None, 10, 10, None, 30, 30, 5, None, None, None]),
        (None, [30, 30, 30, 30, 30, 30, None, None, None, None]),
        ("o.now", [30, 30, 30, 30, 30, 30, None, None, None, None]),
    ],
)
def test_each_form_of_join(widen, redis, as_of, prices):
    redis.put("products", 7, 1000, price=10, unknown="field")
    redis.put("products", 7, 2000, _deleted=1, price=99)
    redis.put("products", 7, 3000, price=30, _deleted=0)
    redis("ZADD", "dim_data:products:7", 1500, "7:1500", 4000, "7:4000")  # without hashes
    redis.put("products", 8, 0, price=5)
    redis.put("products", 8, 2000, _deleted=1)
    orders = [(7, at) for at in (999, 1000, 1999, 2000, 3000, 5000)] + [(8, -1), (8, 2000), (9, 0), (None, 0)]
    add_orders(widen, *((i, *order) for i, order in enumerate(orders)))
    widen.run(joining(redis.options("products"), as_of))
    shows(widen, *enumerate(prices))


def test_separators_in_keys_and_empty_against_null(widen, redis):
    redis.put("t", "a\\:b:c", 1, v="first")
    redis.put("t", "a:b\\:c", 1, v="")
    redis.put("t", "a\\\\:b", 1, other="x")
    redis.put("t", ":", 1, v="both empty")
    keys = [("a:b", "c"), ("a", "b:c"), ("a\\", "b"), ("", ""), ("a", "b"), ("", None)]
    widen.append("facts.jsonl", [{"a": a, "b": b} for a, b in keys])
    widen.run(
        file_table("facts", "a STRING, b STRING")
        + "CREATE TABLE d (a STRING, b STRING, v STRING, PRIMARY KEY (a, b) NOT ENFORCED) "
        + f"WITH ({redis.options('t')});"
        + f"CREATE TABLE wide {sqlite_target('wide')} AS "
        + "SELECT d.* FROM facts f JOIN d ON d.b = f.b AND d.a = f.a;"
    )
    shows(widen, ("a:b", "c", "first"), ("a", "b:c", ""), ("a\\", "b", None), ("", "", "both empty"))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (["HSET", "versions:products:7:1000", "price", "ten"], "'ten' as INT"),
        (["HSET", "versions:products:7:1000", "price", ""], "'' as INT"),
        (["HSET", "versions:products:7:1000", "_deleted", "maybe"], "neither 1 nor 0"),
        (["SET", "versions:products:7:1000", "text"], "not a hash"),
        (["SET", "dim_data:products:7", "text"], "not a sorted set"),
        (["ZADD", "dim_data:products:7", "inf", "7:1000"], "epoch milliseconds"),
    ],
)
def test_what_cannot_be_read_is_a_bad_record(widen, redis, damage, words):
    redis.put("products", 7, 1000, price=10)
    redis.put("products", 8, 1000, price=20)
    redis(*damage)
    add_orders(widen, (1, 7, 1000), (2, 8, 1000))
    errors = widen.run(joining(redis.options("products")), exits=1).stderr
    assert words in errors
    assert damage[1] in errors
    widen.run(joining(redis.options("products") + ", 'errors.dead-letter' = 'dead.jsonl'"))
    shows(widen, (1, None), (2, 20))
    assert words in str(list(json.loads((widen.folder / "dead.jsonl").read_text()).values()))


def test_the_refresh_repairs_misses_changes_and_late_versions_and_remembers_pruned_ones(widen, redis):
    redis.put("products", 7, 1000, price=10)
    redis.put("products", 9, 1000, price=90)
    add_orders(widen, (1, 7, 1000), (2, 7, 2000), (3, 7, 3000), (4, 8, 1000), (5, 9, 1000))
    widen.start(joining(redis.options("products") + REFRESHED + ", 'lookup.cache' = 'NONE'", live=True))
    shows(widen, (1, 10), (2, 10), (3, 10), (4, None), (5, 90))
    redis("DEL", "dim_data:products:9", "versions:products:9:1000")
    redis.put("products", 7, 3000, _deleted=1)
    redis.put("products", 7, 2000, price=20)
    redis.put("products", 7, 1000, price=11)
    redis.put("products", 8, 500, price=80)
    shows(widen, (1, 11), (2, 20), (3, None), (4, 80), (5, 90))


def test_at_processing_time_old_facts_stay_and_new_ones_get_the_new_row(widen, redis):
    redis.put("products", 7, 1000, price=10)
    add_orders(widen, (1, 7, 0), (2, 8, 0))
    sql = joining(redis.options("products"), "o.now")
    widen.catch_up(sql)
    redis.put("products", 7, 2000, price=20)
    redis.put("products", 8, 2000, price=80)
    add_orders(widen, (3, 7, 0), (4, 8, 0))
    widen.catch_up(sql)
    shows(widen, (1, 10), (2, None), (3, 20), (4, 80))


def test_each_key_is_fetched_once_in_few_round_trips(widen, redis):
    for key in range(0, 200, 2):
        redis.put("products", key, 0, price=key)
    add_orders(widen, *((i, i % 2000, 0) for i in range(40_000)))
    redis("CONFIG", "RESETSTAT")
    widen.run(joining(redis.options("products")))
    assert (redis.calls("zrange"), redis.calls("hgetall")) == (2000, 100)
    assert int(re.search(r"total_reads_processed:(\d+)", redis("INFO", "stats"))[1]) < 100
    same_rows(widen.rows("SELECT count(*), count(price) FROM wide"), [(40_000, 2000)])


@pytest.mark.parametrize(("most", "is_fetched_again"), [(1000, False), (10, True)])
def test_the_cache_is_bounded(widen, redis, most, is_fetched_again):
    for key in range(100):
        redis.put("products", key, 0, price=key)
    options = f"{redis.options('products')}, 'lookup.partial-cache.max-rows' = '{most}'"
    add_orders(widen)
    widen.start(joining(options, "o.now", live=True))
    for end in (200, 400):
        add_orders(widen, *((i, i % 200, 0) for i in range(end - 200, end)))
        shows(widen, *((i, i % 200 if i % 200 < 100 else None) for i in range(end)))
    fetched_again = redis.calls("zrevrange") - 200
    assert fetched_again >= 190 if is_fetched_again else fetched_again == 0


def test_the_refresh_keeps_to_its_rate_and_is_shown(widen, redis):
    add_orders(widen, *((i, i, 0) for i in range(300)))
    sql = joining(redis.options("products") + ", 'lookup.refresh-rate' = '300'")
    widen.catch_up(sql)
    began = time.monotonic()
    assert "300 read again" in widen.catch_up(sql).stderr
    assert time.monotonic() - began >= 0.9
    assert redis.calls("zrange") == 600
