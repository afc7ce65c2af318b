"""'kafka' and 'upsert-kafka', against a real broker."""

import json
import random
import shutil
import time

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import NewPartitions

from harness import LOOPBACK, eventually, same_rows, sqlite_target
from harness.kafka import PASSWORD

TO_SQLITE = f"CREATE TABLE t {sqlite_target('t')} AS SELECT * FROM input;"
KEYED = "id INT PRIMARY KEY NOT ENFORCED, name STRING"
JSON = "'connector' = 'kafka', 'format' = 'json'"
UPSERT = "'connector' = 'upsert-kafka', 'key.format' = 'json', 'value.format' = 'json'"


def source(kafka, topic, options=JSON, columns="id INT", name="input"):
    return f"CREATE TABLE {name} ({columns}) WITH ({kafka.options()}, 'topic' = '{topic}', {options});\n"


def target(kafka, topic, options):
    return f"CREATE TABLE o WITH ({kafka.options()}, 'topic' = '{topic}', {options}) AS SELECT * FROM input;"


def followed_file(columns, fmt="json"):
    return f"""CREATE TABLE input ({columns}) WITH ('connector' = 'filesystem', 'path' = 'in.json',
        'format' = '{fmt}', 'source.monitor-interval' = '10 ms');\n"""


def ids(*numbers):
    return [json.dumps({"id": number}) for number in numbers]


def holds(widen, *numbers):
    same_rows(widen.rows("SELECT id FROM t"), [[number] for number in numbers])


def topic_with(kafka, messages, partitions=1):
    topic = kafka.topic(partitions)
    kafka.produce(topic, messages)
    return topic


def test_a_run_goes_on_where_the_last_one_stopped(widen, kafka):
    topic = topic_with(kafka, [*ids(1, 2), None], partitions=3)
    assert "without a value skipped" in widen.catch_up(source(kafka, topic) + TO_SQLITE).stderr
    kafka.produce(topic, ids(3), partition=2)
    widen.catch_up()
    holds(widen, 1, 2, 3)


def test_key_fields_and_metadata(widen, kafka):
    topic = kafka.topic(2)
    producer = Producer({"bootstrap.servers": kafka.address})
    producer.produce(topic, '"a,b"', "x,7", 1, timestamp=1_700_000_000_123, headers={"trace": 'q"'})
    assert producer.flush(30) == 0
    columns = """k_id INT, k_kind STRING, name STRING, topic STRING METADATA, `partition` INT METADATA,
        `offset` BIGINT METADATA, sent TIMESTAMP(3) METADATA FROM 'timestamp', headers STRING METADATA"""
    options = """'connector' = 'kafka', 'value.format' = 'csv', 'key.format' = 'csv',
        'key.fields-prefix' = 'k_', 'key.fields' = 'k_kind;k_id', 'value.fields-include' = 'EXCEPT_KEY'"""
    widen.catch_up(source(kafka, topic, options, columns) + TO_SQLITE)
    got = widen.rows('SELECT k_id, k_kind, name, topic, "partition", "offset", sent, headers FROM t')
    same_rows(got, [(7, "x", "a,b", topic, 1, 0, "2023-11-14 22:13:20.123", r'{"trace":"q\""}')])


def test_upserts_and_tombstones(widen, kafka):
    one, two = ids(1, 2)
    topic = topic_with(
        kafka, [(one, '{"name":"a"}'), (two, '{"name":"b"}'), (one, '{"name":"c"}'), (two, None)]
    )
    widen.catch_up(source(kafka, topic, UPSERT, KEYED) + TO_SQLITE)
    same_rows(widen.rows("SELECT * FROM t"), [(1, "c")])


def test_a_backfill_never_overwrites_a_newer_row(widen, kafka):
    widen.append("old.json", [{"id": 1, "v": 1}, {"id": 2, "v": 1}])
    topic = topic_with(kafka, [json.dumps({"id": key, "v": v}) for key, v in [(1, 3), (1, 2), (3, 1)]])
    columns = "id INT PRIMARY KEY NOT ENFORCED, v INT"
    old = f"""CREATE TABLE history ({columns})
        WITH ('connector' = 'filesystem', 'path' = 'old.json', 'format' = 'json');"""
    options = JSON + ", 'order-column' = 'v', 'bootstrap.table' = 'history'"
    widen.catch_up(old + source(kafka, topic, options, columns) + TO_SQLITE)
    same_rows(widen.rows("SELECT * FROM t"), [(1, 3), (2, 1), (3, 1)])


def test_a_tombstone_after_a_debezium_delete_is_skipped(widen, kafka):
    changes = [
        {"op": "c", "after": {"id": 1}},
        {"op": "c", "after": {"id": 2}},
        {"op": "d", "before": {"id": 1}},
    ]
    topic = topic_with(kafka, [*map(json.dumps, changes), ('{"id":1}', None), ('{"id":2}', None)])
    widen.catch_up(
        source(kafka, topic, "'connector' = 'kafka', 'format' = 'debezium-json'", KEYED) + TO_SQLITE
    )
    holds(widen, 2)


def test_an_order_column_settles_a_key_change_that_canal_sent_to_another_partition(widen, kafka):
    def canal(kind, time, key, **more):
        return json.dumps({"type": kind, "es": time, "data": [{"id": key}], **more})

    topic = kafka.topic(2)
    kafka.produce(topic, [canal("UPDATE", 2000, "2", old=[{"id": "1"}])], partition=1)
    columns = KEYED + ", es TIMESTAMP_LTZ(3) METADATA FROM 'event-timestamp'"
    options = "'connector' = 'kafka', 'format' = 'canal-json', 'order-column' = 'es'"
    widen.catch_up(source(kafka, topic, options, columns) + TO_SQLITE)
    kafka.produce(topic, [canal("INSERT", 1000, "1")])
    assert "older" in widen.catch_up().stderr
    holds(widen, 2)


def test_two_tables_share_a_topic(widen, kafka):
    def change(table, op, key):
        return json.dumps({"op": op, "before": {"id": key}, "after": {"id": key}, "source": {"table": table}})

    topic = topic_with(
        kafka, [change("a_1", "c", 1), change("b", "c", 1), change("a_2", "c", 2), change("b", "d", 1), None]
    )
    sql = ""
    for name, pattern in {"a": r"a_\d+", "b": "b"}.items():
        options = (
            f"'connector' = 'kafka', 'format' = 'debezium-json', 'debezium-json.table.include' = '{pattern}'"
        )
        sql += source(kafka, topic, options, KEYED, f"{name}_in")
        sql += f"CREATE TABLE {name} {sqlite_target(name)} AS SELECT id FROM {name}_in;"
    widen.catch_up(sql)
    same_rows(widen.rows("SELECT 'a', id FROM a UNION ALL SELECT 'b', id FROM b"), [("a", 1), ("a", 2)])


@pytest.mark.parametrize(
    ("start", "end", "wanted"),
    [
        ("'earliest-offset'", "'latest-offset'", [0, 1, 2, 3]),
        ("'latest-offset'", "'latest-offset'", []),
        (
            "'specific-offsets', 'scan.startup.specific-offsets' = 'partition:0,offset:1'",
            "'timestamp', 'scan.bounded.timestamp-millis' = '{3}'",
            [1, 2],
        ),
        (
            "'timestamp', 'scan.startup.timestamp-millis' = '{2}'",
            "'specific-offsets', 'scan.bounded.specific-offsets' = 'partition:0,offset:3'",
            [2],
        ),
    ],
)
def test_start_and_end(widen, kafka, start, end, wanted):
    topic, times = kafka.topic(), [int(time.time() * 1000) + number for number in range(4)]
    producer = Producer({"bootstrap.servers": kafka.address, "enable.idempotence": True})
    for number, at in enumerate(times):
        producer.produce(topic, ids(number)[0], timestamp=at)
    assert producer.flush(30) == 0
    modes = f", 'scan.startup.mode' = {start}, 'scan.bounded.mode' = {end}".format(*times)
    widen.run(source(kafka, topic, JSON + modes) + TO_SQLITE)
    holds(widen, *wanted)


def test_the_latest_offset_is_chosen_once(widen, kafka):
    topic = topic_with(kafka, ids(1))
    widen.catch_up(source(kafka, topic, JSON + ", 'scan.startup.mode' = 'latest-offset'") + TO_SQLITE)
    kafka.produce(topic, ids(2))
    widen.catch_up()
    holds(widen, 2)


def test_new_partitions_and_topics_are_read_from_their_start(widen, kafka):
    topic = topic_with(kafka, ids(1))
    options = JSON + ", 'scan.topic-partition-discovery.interval' = '100 ms'"
    running = widen.start(
        source(kafka, f"{topic}.*", options).replace("'topic' =", "'topic-pattern' =") + TO_SQLITE
    )
    eventually(lambda: holds(widen, 1))
    admin = kafka.admin()
    admin.create_partitions([NewPartitions(topic, 2)])[topic].result()
    eventually(lambda: len(admin.list_topics(topic).topics[topic].partitions) == 2)
    kafka.produce(topic, ids(2), partition=1)
    kafka.produce(f"{topic}-more", ids(3))
    eventually(lambda: holds(widen, 1, 2, 3))
    running.stop()


@pytest.mark.parametrize(
    ("theirs", "mode", "rows", "afterwards"),
    [(None, "earliest-offset", [1, 2], 2), (1, "earliest-offset", [1, 2], 1), (1, "group-offsets", [2], 2)],
)
def test_group_offsets(widen, kafka, theirs, mode, rows, afterwards):
    topic = topic_with(kafka, ids(1, 2))
    group = Consumer({"bootstrap.servers": kafka.address, "group.id": topic, "enable.auto.commit": False})
    if theirs:
        group.committed([TopicPartition(topic, 0)], 30)
        group.commit(offsets=[TopicPartition(topic, 0, theirs)], asynchronous=False)
    options = f"{JSON}, 'properties.group.id' = '{topic}', 'scan.startup.mode' = '{mode}'"
    widen.catch_up(source(kafka, topic, options) + TO_SQLITE)
    holds(widen, *rows)
    assert group.committed([TopicPartition(topic, 0)], 30)[0].offset == afterwards
    group.close()


def test_expired_offsets_are_an_error(widen, kafka):
    topic = topic_with(kafka, ids(1))
    widen.catch_up(source(kafka, topic) + TO_SQLITE)
    kafka.produce(topic, ids(2, 3))
    kafka.expire(topic, 2)
    assert "offsets 1 to 1" in widen.catch_up(exits=1).stderr
    widen.catch_up(source(kafka, topic, JSON + ", 'scan.expired-offsets' = 'skip'") + TO_SQLITE)
    holds(widen, 1, 3)


def test_another_topic_under_the_same_name_is_noticed(widen, kafka):
    topic, admin = topic_with(kafka, ids(1, 2)), kafka.admin()
    widen.catch_up(source(kafka, topic) + TO_SQLITE)
    admin.delete_topics([topic])[topic].result()
    eventually(lambda: topic not in admin.list_topics().topics)
    assert "does not exist" in widen.catch_up(exits=1).stderr
    kafka.produce(topic, ids(3))
    assert "made anew" in widen.catch_up(exits=1).stderr


def test_transactions_leave_gaps_and_hide_rows(widen, kafka):
    topic = kafka.topic()
    producer = Producer({"bootstrap.servers": kafka.address, "transactional.id": topic})
    producer.list_topics(topic)
    producer.init_transactions(60)
    for number, end in enumerate([producer.commit_transaction, producer.abort_transaction, producer.flush]):
        producer.begin_transaction()
        producer.produce(topic, ids(number)[0])
        producer.flush(30)
        end(30)
    eventually(lambda: len(kafka.consume(topic)) == 1)
    widen.catch_up(source(kafka, topic) + TO_SQLITE)
    holds(widen, 0)
    producer.commit_transaction(30)
    eventually(lambda: len(kafka.consume(topic)) == 2)
    widen.catch_up()
    holds(widen, 0, 2)


def test_a_bad_message_stops_the_run_or_is_set_aside(widen, kafka):
    topic = topic_with(kafka, [*ids(1), b"\xff", *ids(3)])
    assert "partition 0 offset 1" in widen.catch_up(source(kafka, topic) + TO_SQLITE, exits=1).stderr
    widen.catch_up(source(kafka, topic, JSON + ", 'errors.dead-letter' = 'bad.json'") + TO_SQLITE)
    holds(widen, 1, 3)
    assert "partition 0 offset 1" in (widen.folder / "bad.json").read_text()


def test_threads_keep_the_order_and_stop_at_the_first_bad_message(widen, kafka):
    rows = [json.dumps({"id": number % 7, "name": str(number)}) for number in range(30_000)]
    topic = topic_with(kafka, [*rows[:20_000], "bad", *rows[20_000:], "worse"])
    message = widen.catch_up(source(kafka, topic, JSON, KEYED) + TO_SQLITE, "--threads", 4, exits=1).stderr
    assert "offset 20000" in message
    same_rows(widen.rows("SELECT * FROM t"), [[n % 7, n] for n in range(19_993, 20_000)])
    options = JSON + ", 'errors.dead-letter' = 'bad.json'"
    widen.catch_up(source(kafka, topic, options, KEYED) + TO_SQLITE, "--threads", 4)
    same_rows(widen.rows("SELECT * FROM t"), [[n % 7, n] for n in range(29_993, 30_000)])
    assert len((widen.folder / "bad.json").read_text().splitlines()) == 2


def secured(address, topic, properties):
    options = "".join(f", 'properties.{name}' = '{value}'" for name, value in properties.items())
    return f"""CREATE TABLE input (id INT) WITH ({JSON}, 'topic' = '{topic}',
        'properties.bootstrap.servers' = '{address}' {options}); {TO_SQLITE}"""


def test_sasl(widen, kafka):
    def login(password):
        module = "org.apache.kafka.common.security.plain.PlainLoginModule"
        config = f'{module} required username="widen" password="{password}";'
        properties = {
            "security.protocol": "SASL_PLAINTEXT",
            "sasl.mechanism": "PLAIN",
            "sasl.jaas.config": config,
        }
        return secured(kafka.sasl_address, topic, properties)

    topic = topic_with(kafka, ids(1))
    message = widen.catch_up(login("wr0ng"), exits=1).stderr
    assert "cannot log in" in message
    assert "wr0ng" not in message
    assert PASSWORD not in widen.check(login(PASSWORD)).stdout
    widen.catch_up()
    holds(widen, 1)


def test_tls_verifies_the_certificate(widen, kafka):
    topic, tls = topic_with(kafka, ids(1)), {"security.protocol": "SSL"}
    assert (
        "certificate verify failed" in widen.catch_up(secured(kafka.tls_address, topic, tls), exits=1).stderr
    )
    trusted = tls | {"ssl.truststore.type": "PEM", "ssl.truststore.location": kafka.certificate}
    other_name = kafka.tls_address.replace(LOOPBACK, "localhost")
    assert "certificate verify failed" in widen.catch_up(secured(other_name, topic, trusted), exits=1).stderr
    widen.catch_up(secured(kafka.tls_address, topic, trusted))
    holds(widen, 1)


def test_tls_never_falls_back_to_plain_text(widen, kafka):
    tls = {"security.protocol": "SSL", "ssl.truststore.location": kafka.certificate}
    assert "SSL" in widen.check(secured(kafka.address, topic_with(kafka, ids(1)), tls), exits=1).stderr


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ({"security.protocol": "SSL", "ssl.truststore.location": "trust.jks"}, "keytool"),
        ({"ssl.ca.location": "ca.pem"}, "plain text"),
        ({"security.protocol": "SASL_PLAINTEXT", "ssl.ca.location": "ca.pem"}, "plain text"),
        (
            {"security.protocol": "SASL_SSL", "sasl.jaas.config": 'Krb5LoginModule password="hush";'},
            "kerberos",
        ),
        ({"fetch.min.byte": "1"}, "unknown option"),
    ],
)
def test_properties_that_cannot_be_honoured(widen, properties, words):
    message = widen.check(secured("127.0.0.1:1", "t", properties), exits=2).stderr
    assert words in message
    assert "hush" not in message


@pytest.mark.parametrize(
    "options",
    [
        UPSERT,
        *(f"'connector' = 'kafka', 'format' = '{name}-json'" for name in ("debezium", "canal", "maxwell")),
    ],
    ids=["upsert", "debezium", "canal", "maxwell"],
)
def test_a_topic_feeds_another_pipeline(widen, kafka, options):
    topic = kafka.topic(3)
    widen.append("in.json", [{"op": "c", "after": {"id": key, "name": "a"}} for key in range(20)])
    widen.catch_up(followed_file(KEYED, "debezium-json") + target(kafka, topic, options))
    widen.append("in.json", [{"op": "u", "after": {"id": key}} for key in range(10)])
    widen.append("in.json", [{"op": "d", "before": {"id": key}} for key in range(5, 15)])
    widen.catch_up()
    eventually(lambda: len(kafka.consume(topic)) == 35)
    widen.run(source(kafka, topic, options, KEYED) + TO_SQLITE, "--until-caught-up")
    same_rows(
        widen.rows("SELECT * FROM t"),
        [(key, None) for key in range(5)] + [(key, "a") for key in range(15, 20)],
    )


def test_a_missing_topic_is_created(widen, kafka):
    topic = f"{kafka.topic()}-new"
    widen.append("in.json", [{"id": 1, "name": "a"}])
    widen.check(
        followed_file(KEYED) + target(kafka, topic, UPSERT + ", 'value.fields-include' = 'EXCEPT_KEY'")
    )
    assert topic not in kafka.admin().list_topics().topics
    widen.catch_up()
    eventually(lambda: kafka.consume(topic) == [(b'{"id":1}', b'{"name":"a"}')])


def test_a_message_that_is_too_large_waits_for_a_higher_limit(widen, kafka):
    topic = kafka.topic(config={"max.message.bytes": 4_000_000})
    widen.append("in.json", [{"name": "x" * 2_000_000}])
    sql = followed_file("name STRING") + target(kafka, topic, JSON)
    assert "max.request.size" in widen.catch_up(sql, exits=1).stderr
    widen.catch_up(sql.replace(JSON, JSON + ", 'properties.max.request.size' = '4000000'"))
    eventually(lambda: len(kafka.consume(topic)) == 1)


def sent(kafka, topic):
    return sorted(json.loads(value)["id"] for _, value in kafka.consume(topic))


def test_kills_lose_and_double_nothing(widen, kafka):
    topic, dice, count = kafka.topic(2), random.Random(1), 0
    sql = followed_file("id INT") + target(kafka, topic, JSON)
    watcher = Consumer(
        {"bootstrap.servers": kafka.address, "group.id": "watcher", "isolation.level": "read_uncommitted"}
    )

    def written():
        return sum(watcher.get_watermark_offsets(TopicPartition(topic, number), 30)[1] for number in (0, 1))

    for _ in range(6):
        running, before = widen.start(sql), written()
        deadline = None
        while deadline is None or time.monotonic() < deadline:
            assert running.process.poll() is None
            widen.append("in.json", [{"id": number} for number in range(count, count + 20)])
            count += 20
            time.sleep(0.005)
            if deadline is None and written() > before + 2:
                deadline = time.monotonic() + dice.uniform(0, 0.4)
        running.kill()
    watcher.close()
    widen.catch_up()
    eventually(lambda: sent(kafka, topic) == list(range(count)), 10)


def test_restored_state_is_refused(widen, kafka):
    widen.append("in.json", [{"id": 1}])
    widen.catch_up(followed_file("id INT") + target(kafka, kafka.topic(), JSON))
    shutil.copytree(widen.state, widen.folder / "backup")
    widen.append("in.json", [{"id": 2}])
    widen.catch_up()
    assert "restored backup" in widen.run(None, "--state", widen.folder / "backup", exits=1).stderr


def test_an_outage_is_waited_for(widen, kafka):
    into, out = topic_with(kafka, ids(1)), kafka.topic()
    sql = source(kafka, into) + target(kafka, out, JSON)
    running = widen.start(sql)
    eventually(lambda: sent(kafka, out) == [1])
    kafka.stop(cleanly=True)
    running.wait_for_log("waiting for")
    late = widen.folder / "late.sql"
    late.write_text(source(kafka, into) + TO_SQLITE)
    catching_up = widen.spawn("run", late, "--until-caught-up")
    catching_up.wait_for_log("waiting for")
    kafka.start()
    catching_up.wait()
    holds(widen, 1)
    kafka.produce(into, ids(2))
    eventually(lambda: sent(kafka, out) == [1, 2], 60)
    running.stop()


def test_mysql_gives_the_history_that_a_topic_has_lost(widen, kafka, mariadb):
    mariadb(
        "CREATE TABLE shops (v INT, name TEXT, id SMALLINT PRIMARY KEY);"
        "INSERT INTO shops VALUES (1, 'only in MySQL', 1), (5, 'newer in MySQL', 2), (1, 'old', 3)"
    )
    changes = [{"id": 2, "name": "old", "v": 4}, {"id": 3, "name": "newer in Kafka", "v": 2}]
    topic = topic_with(kafka, map(json.dumps, changes))
    options = JSON + ", 'order-column' = 'v', 'bootstrap.table' = 'shop.shops'"
    wanted = [(1, "only in MySQL"), (2, "newer in MySQL"), (3, "newer in Kafka")]
    widen.catch_up(mariadb.catalog() + source(kafka, topic, options, KEYED + ", v INT") + TO_SQLITE)
    same_rows(widen.rows("SELECT id, name FROM t"), wanted)

    mariadb("INSERT INTO shops VALUES (1, 'after the bootstrap', 4)")
    widen.catch_up()
    same_rows(widen.rows("SELECT id, name FROM t"), wanted)


def test_a_quiet_dimension_and_an_idle_partition_hold_no_fact_back(widen, kafka):
    timed = "id INT PRIMARY KEY NOT ENFORCED, name STRING, at TIMESTAMP(0), WATERMARK FOR at AS at"
    names = topic_with(
        kafka, [json.dumps({"id": 1, "name": "old", "at": "2020-01-01 00:00:00"})], partitions=2
    )
    facts = kafka.topic(2)
    widen.start(
        "SET 'table.exec.source.idle-timeout' = '1 h';"
        + source(kafka, facts, columns=timed)
        + source(kafka, names, columns=timed, name="names")
        + f"CREATE TABLE t {sqlite_target('t')} AS "
        + "SELECT i.id, n.name FROM input i JOIN names FOR SYSTEM_TIME AS OF i.at n ON n.id = i.id;"
    ).wait_for_log("caught up")
    kafka.produce(facts, [json.dumps({"id": 1, "at": "2024-01-01 00:00:00"})])
    eventually(lambda: same_rows(widen.rows("SELECT * FROM t"), [(1, "old")]))
