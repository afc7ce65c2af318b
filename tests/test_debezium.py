"""Real Debezium, with default settings, gives the same table as the binlog source, but for what it loses."""

import re
from decimal import Decimal

from harness import same_rows, sqlite_target
from test_mysql_values import BY_VERSION, EVERYWHERE, NUMBERS, EveryType

ZERO_BY_DEFAULT = "DATE NOT NULL DEFAULT 0"
TYPES = EVERYWHERE | BY_VERSION["8.4"]
TYPES[ZERO_BY_DEFAULT] = [("'0000-00-00'", None)]  # Debezium's snapshot fails on the 31st of February

# The start of a MySQL type, and the type that the binlog source gives it. The rest are STRING.
DECLARED = {
    r"BIGINT UNSIGNED": "DECIMAL(20, 0)",
    r"BIGINT|INT.* UNSIGNED": "BIGINT",
    r"INT|MEDIUMINT|SMALLINT UNSIGNED|YEAR": "INT",
    r"SMALLINT|TINYINT UNSIGNED": "SMALLINT",
    r"DECIMAL\([56]\d": "STRING",
    r"TINYINT|FLOAT|DOUBLE|DECIMAL\(.*\)|DATE\b|TIME\(.\)": r"\g<0>",
    r"TIME$": "TIME(0)",
    r"DATETIME$": "TIMESTAMP(0)",
    r"DATETIME(\(.\))": r"TIMESTAMP\1",
    r"TIMESTAMP(\(.\))": r"TIMESTAMP_LTZ\1",
    r"TIMESTAMP": "TIMESTAMP_LTZ(0)",
    r"BIT\(1\)": "BOOLEAN",
    r"BIT|.*BINARY|.*BLOB|GEOMETRY|POINT": "BYTES",
}

# Each is a MySQL type, a value from the binlog source, and what Debezium makes of it. docs/formats.md
# explains them.
ENUM = "ENUM('a''b', 'c\\\\d', '😀', '?')"
EXACT_DOUBLES = ",".join(f"{Decimal(n):f}" for n in (1.5, 1e15, 1.5e300, 1e-7, 1e-16, 1234567890123456.8))
LOST_ALWAYS = {
    ("INT DEFAULT 7", None): 7,
    (ZERO_BY_DEFAULT, None): "1970-01-01",
}
LOST_IN_SNAPSHOT = LOST_ALWAYS | {
    ("FLOAT", 1.2345678): 1.23457,
    ("FLOAT", 3.4028235e38): 3.40282e38,
    ("YEAR", 0): 2000,
}
LOST_IN_STREAM = LOST_ALWAYS | {
    (ENUM, "c\\d"): "c\\\\d",
    (ENUM, "😀"): "?",
    ("SET('a', '😀', 'c')", "a,😀,c"): "a,?,c",
    ("VARCHAR(9) CHARACTER SET latin1", "€é\x81"): "€é\ufffd",
    ("VARCHAR(9) CHARACTER SET swe7", "Åsa"): "]sa",
    ("JSON", '{"a": {}, "c": "é\\n\\u001f", "bb": [true, null]}'): (
        '{"a":{},"c":"é\\n\\u001F","bb":[true,null]}'
    ),
    ("JSON", NUMBERS): f"[{EXACT_DOUBLES},-32769,70000,18446744073709551615]",
    ("JSON", f'["{"x" * 70000}", 70000, -1]'): f'["{"x" * 70000}",70000,-1]',
    ("JSON", '[-1.50, "2020-01-02", "2020-01-02 03:04:05.600000", "-01:02:03.000000"]'): (
        '[-1.50,"2020-01-02","2020-01-02 03:04:05.6","02:0-3:0-3"]'
    ),
    ("JSON NULL", "[1.0, 100000000000000.0]"): "[1.0,100000000000000]",
    ("JSON NULL", '["base64:type15:yv4="]'): '["yv4="]',
}
LOST_WITHOUT_SCHEMA = {
    ("BIT(10)", b"\2\1"): b"\1\2",
    ("BIT(64)", b"\0\0\0\0\0\0\0\1"): b"\1\0\0\0\0\0\0\0",
}


def declared_type(kind):
    matches = ((re.match(pattern, kind), name) for pattern, name in DECLARED.items())
    return next((match.expand(name) for match, name in matches if match), "STRING")


def copy_of_topic(name, kafka, topic, kinds, options=""):
    columns = ", ".join(f"{column} {declared_type(kind)}" for column, kind in kinds.items())
    elements = f"({columns}, PRIMARY KEY (id) NOT ENFORCED)" if kinds else ""
    return f"""CREATE TABLE {name}_topic {elements} WITH ({kafka.options()},
            'connector' = 'kafka', 'topic' = '{topic}', 'format' = 'debezium-json' {options});
        CREATE TABLE {name} {sqlite_target(name)} AS SELECT * FROM {name}_topic;"""


def differences(widen, name, kinds, where):
    """From the table `direct`, in the form of LOST_ALWAYS."""
    found, same = {}, set()
    for column, kind in kinds.items():
        query = f"SELECT direct.{column}, {name}.{column} FROM direct JOIN {name} USING (id) WHERE {where}"
        for wanted, got in widen.rows(query):
            if got == wanted:
                same.add((kind, wanted))
            else:
                assert found.setdefault((kind, wanted), got) == got
    assert not same & found.keys()
    return found


def test_every_type_is_as_from_the_binlog(debezium, kafka, widen):
    table = EveryType(debezium.mysql, TYPES)
    kinds = {"id": "INT", **table.kinds, "doubled": "INT", "tripled": "INT"}
    # Only a schema says that text in a STRING column is a decimal.
    bare_kinds = {column: kind for column, kind in kinds.items() if not re.match(r"DECIMAL\([56]\d", kind)}
    names = ", ".join(column for column, kind in kinds.items() if kind.startswith("BIGINT UNSIGNED"))
    unsigned = f", 'debezium-json.unsigned-columns' = '{names}'"
    precise = unsigned + ", 'debezium-json.decimal-handling' = 'precise'"

    for first_id in (0, 100, 200):
        table.insert(first_id)
    debezium.start()
    debezium.wait_for("t", 3 * table.height)
    widen.catch_up(
        f"{debezium.mysql.catalog()} CREATE TABLE direct {sqlite_target('direct')} AS SELECT * FROM shop.t;"
        + copy_of_topic("described", kafka, debezium.topic("t"), kinds, unsigned)
        + copy_of_topic("undeclared", kafka, debezium.topic("t"), {}, unsigned)
        + copy_of_topic("bare", kafka, debezium.topic("t", schemas=False), bare_kinds, precise)
    )

    table.insert(300)
    table.insert(400)
    table.change(
        "UPDATE t SET c0 = 42 WHERE id DIV 100 = 1; DELETE FROM t WHERE id DIV 100 = 2;"
        "UPDATE t SET id = id + 100 WHERE id DIV 100 = 4; INSERT INTO t (id) VALUES (600)"
    )
    # A delete is followed by a tombstone, and a key change is those two and an insert.
    debezium.wait_for("t", (3 + 2 + 1 + 2 + 3) * table.height + 1)
    widen.catch_up()

    ids = [(first + r,) for first in (0, 100, 300, 500) for r in range(table.height)] + [(600,)]
    for name in ("direct", "described", "undeclared", "bare"):
        assert widen.rows(f"SELECT id FROM {name} ORDER BY id") == ids
    snapshot, stream = "id < 100", "id >= 100"
    assert differences(widen, "described", kinds, snapshot) == LOST_IN_SNAPSHOT
    assert differences(widen, "described", kinds, stream) == LOST_IN_STREAM
    # The schema calls a FLOAT with a scale a DOUBLE.
    alike = ", ".join(column for column, kind in kinds.items() if not kind.startswith("FLOAT("))
    same_rows(*(widen.rows(f"SELECT {alike} FROM {name}") for name in ("undeclared", "described")))
    assert differences(widen, "bare", bare_kinds, snapshot) == LOST_IN_SNAPSHOT | LOST_WITHOUT_SCHEMA
    assert differences(widen, "bare", bare_kinds, stream) == (
        LOST_IN_STREAM | LOST_WITHOUT_SCHEMA | {("YEAR", 0): 1900}
    )
