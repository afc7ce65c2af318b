"""`verify`, `rebuild` and schema changes on Redis targets."""

import shutil

import pytest

from harness import eventually
from harness.products import add_versions, file_table, layout_of, publishing
from harness.redis import Cluster
from harness.values import OF_EVERY_TYPE, cast_to_types

VERSIONS = [(1, 10, 1000), (1, 11, 2000), (2, 20, 1000), (3, 30, 1000), (4, 40, 1000)]


def upkeep(widen, *command, exits=0):
    return widen.command(*command, widen.file, "--state", widen.state, exits=exits)


def test_every_type_is_read_back_as_it_was_written(widen, redis):
    texts = {f"c{i}": text for i, (_, text) in enumerate(OF_EVERY_TYPE)}
    widen.append("src.jsonl", [{"id": "a:\\*", **texts}, {"id": ""}])
    src = file_table("src", "id STRING PRIMARY KEY NOT ENFORCED, " + ", ".join(f"{c} STRING" for c in texts))
    zone = "SET 'table.local-time-zone' = 'Europe/Berlin';"
    widen.catch_up(f"{zone}{src}CREATE TABLE t WITH ({redis.options('t')}) AS {cast_to_types()};")
    before = redis.contents()
    upkeep(widen, "verify")
    assert redis("HDEL", "versions:t:a\\:\\\\*:0", *texts) == len(texts)
    upkeep(widen, "verify", exits=3)
    upkeep(widen, "verify", "--repair")
    assert redis.contents() == before


@pytest.mark.parametrize("command", [["verify", "--repair"], ["rebuild"]], ids=" ".join)
@pytest.mark.parametrize("is_cluster", [False, True], ids=["alone", "cluster"])
def test_damage_is_mended_and_versions_of_others_stay(widen, start_redis, redis, command, is_cluster):
    redis = Cluster(widen.folder, start_redis) if is_cluster else redis
    add_versions(widen, *VERSIONS)
    widen.catch_up(publishing(redis.options("products")))
    redis.put("products", 9, 1000, price=90)
    upkeep(widen, "verify")
    wanted = redis.contents()
    redis("HSET", "versions:products:1:1000", "price", "wrong")
    redis("DEL", "versions:products:2:1000")
    redis("DEL", "dim_data:products:3")
    redis("HSET", "versions:products:4:1000", "_deleted", "1")
    upkeep(widen, "verify", exits=3)
    upkeep(widen, *command)
    assert redis.contents() == wanted
    upkeep(widen, "verify")


@pytest.mark.parametrize("mode", ["versions", "latest"])
@pytest.mark.parametrize("loses_state", [False, True])
@pytest.mark.parametrize("command", [["verify", "--repair"], ["rebuild"]], ids=" ".join)
def test_a_server_that_has_lost_everything_is_filled_again(widen, redis, mode, loses_state, command):
    add_versions(widen, *VERSIONS)
    widen.catch_up(publishing(f"{redis.options('products')}, 'mode' = '{mode}'"))
    redis("FLUSHALL")
    if loses_state:
        shutil.rmtree(widen.state)
    upkeep(widen, *command)
    assert redis.contents() == layout_of(VERSIONS if mode == "versions" else VERSIONS[1:])


def test_every_version_follows_the_columns_of_its_source(widen, redis, mariadb):
    def fields():
        return sorted(sorted(row.items()) for name, row in redis.contents().items() if "versions:" in name)

    mariadb("CREATE TABLE s (id INT PRIMARY KEY, a INT); INSERT INTO s VALUES (1, 10)")
    running = widen.start(
        f"{mariadb.catalog()}CREATE TABLE t WITH ({redis.options('t')}) AS SELECT * FROM shop.s;"
    )
    running.wait_for_log("caught up")
    mariadb("DELETE FROM s; ALTER TABLE s CHANGE a b INT, ADD c INT DEFAULT 7")
    wanted = [[("_deleted", "1")], [("b", "10"), ("c", "7"), ("id", "1")]]
    eventually(lambda: fields() == wanted)
    upkeep(widen, "verify")
