"""Each format's records, read from a file and written back as JSON."""

import base64
import json
import random
from decimal import Decimal

import pytest

KEYED = "id INT, name STRING, PRIMARY KEY (id) NOT ENFORCED"


def pipeline(columns, fmt, options="", query="SELECT * FROM input"):
    return f"""
        SET 'table.local-time-zone' = 'Asia/Shanghai';
        CREATE TABLE input ({columns}) WITH (
          'connector' = 'filesystem', 'path' = 'input', 'format' = '{fmt}' {options and ", " + options});
        CREATE TABLE output WITH ('connector' = 'filesystem', 'path' = 'out.json', 'format' = 'json')
        AS {query};"""


def as_bytes(records):
    if isinstance(records, list):
        records = "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records)
    return records.encode() if isinstance(records, str) else records


def output(widen, name="out.json"):
    lines = (widen.folder / name).read_bytes().splitlines()
    return [list(json.loads(line, parse_float=Decimal).values()) for line in lines]


def read(widen, records, *arguments, **keywords):
    (widen.folder / "input").write_bytes(as_bytes(records))
    widen.run(pipeline(*arguments, **keywords))
    return output(widen)


def refusal(widen, records, *arguments, exits=1):
    (widen.folder / "input").write_bytes(as_bytes(records))
    return widen.run(pipeline(*arguments), exits=exits).stderr


VALUES = {
    "BOOLEAN": {"true": True, '"false"': False, "1": True},
    "TINYINT": {"127": 127, "-128": -128, "0": 0},
    "BIGINT": {
        "12345678": 12345678,
        "123456789": 123456789,
        "9223372036854775807": 2**63 - 1,
        "-9223372036854775808": -(2**63),
        '" 42 "': 42,
        "5.0": 5,
        "1e3": 1000,
    },
    "DOUBLE": {"0.1": Decimal("0.1"), "-1.5E+20": Decimal("-1.5E20"), '"NaN"': "NaN"},
    "DECIMAL(5, 2)": {"999.99": Decimal("999.99"), "0.005": Decimal("0.01"), "-7": -7, '"1.5"': 1.5},
    "DECIMAL(38, 10)": {
        "1234567890123456789012345678.0123456789": Decimal("1234567890123456789012345678.0123456789")
    },
    "STRING": {
        '"杭州"': "杭州",
        r'"a\"b\\c\n\u0000\ud83d\ude00"': 'a"b\\c\n\0😀',
        '""': "",
        "1.50": "1.50",
        "false": "false",
        '{ "a" : [1, "x y"] }': '{"a":[1,"x y"]}',
        "null": None,
    },
    "BYTES": {'"AP8="': "AP8="},
    "DATE": {'"2024-02-29"': "2024-02-29", '"1969-12-31"': "1969-12-31", '"0000-00-00"': None},
    "TIME(3)": {'"23:59:59.999"': "23:59:59.999"},
    "TIMESTAMP(3)": {
        '"2024-01-31 14:05:09.123"': "2024-01-31 14:05:09.123",
        '"2024-01-31T14:05:09.1"': "2024-01-31 14:05:09.100",
        '"2024-01-31 14:05:09.123999"': "2024-01-31 14:05:09.123",
        '"1969-12-31 23:59:59"': "1969-12-31 23:59:59.000",
        '"2024-01-31T00:00:00Z"': "2024-01-31 08:00:00.000",
    },
    "TIMESTAMP_LTZ(0)": {'"2024-01-31 08:00:00"': "2024-01-31 00:00:00Z"},
    "ROW<a INT>": {'{"a": 1}': {"a": 1}, r'"{\"a\": 2}"': {"a": 2}},
}


@pytest.mark.parametrize("kind", VALUES)
def test_json_values(widen, kind):
    # Twice, since a record that looks like an earlier one takes a faster path.
    records = [f'{{"v":{text}}}' for text in VALUES[kind]] * 2
    assert read(widen, records, f"v {kind}", "json") == [[value] for value in VALUES[kind].values()] * 2


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("TINYINT", ["128", "1.5", "true", '"x"', '""', "[1]", "1x1"]),
        ("BIGINT", ["9223372036854775808", "12:4"]),
        ("DECIMAL(5, 2)", ["1000.00", "999.995", "1.2.3", "1:.00"]),
        ("STRING", ["1x1", "[1x1]"]),
        ("BYTES", ['"not base64"', "1"]),
        ("DATE", ['"2023-02-29"', "19000"]),
        (
            "TIMESTAMP(3)",
            ['"2024-01-31 24:00:00"', '"2024-01-31 10:60:00"', '"2024-01-31 1a:00:00"', "1706709909"],
        ),
        ("ROW<a INT>", ["1", "[]", '"{"']),
        ("INT NOT NULL", ["null"]),
    ],
)
def test_a_value_that_does_not_fit_is_a_bad_record(widen, kind, texts):
    records = [f'{{"v":{text}}}' for text in texts]
    assert read(widen, records, f"v {kind}", "json", "'errors.dead-letter' = 'bad.json'") == []
    assert len(output(widen, "bad.json")) == len(texts)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b'{"id":2,"name":"b"', "cut short"),
        (b'{"id":2,"name":"b', "not closed"),
        (b'[\n  {"id":2}\n]', "jq -c '.[]'"),
        (b'{"id":2,"name":"b"}{"id":3,"name":"c"}', "more text follows"),
        (b'{"id":2,"other":[1},"name":"b"}', "not valid JSON"),
        (b'{"id":2,"other":tru,"name":"b"}', "no JSON value"),
        (b'{"id":2,"name":"\xe9"}', "'encoding'"),
        (b'{"id":2,"name":"\\x"}', "invalid escape"),
        (b'{"name":"b"}', "column id: the key column is missing"),
        (b'{"id":"two"}', "column id: cannot read 'two' as INT"),
        (b'{"id":2,"NAME":"b"," name":"c"}', "both fit the column"),
        (b'{"id":2,"other":' + b"[" * 5000 + b"]" * 5000 + b"}", "limit of 128 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_json_stops_the_run_at_its_line(widen, line, words):
    message = refusal(widen, b'{"id":1,"name":"a"}\n\n' + line + b'\n{"id":4,"name":"d"}\n', KEYED, "json")
    assert "input line 3" in message
    assert words in message


def test_damaged_json_is_read_exactly_where_python_reads_it(widen):
    """Every line is a good one with a few bytes changed, so most nearly match a known layout."""
    dice, lines, wanted = random.Random(1), [], []
    for number in range(20000):
        line = list(f'{{"n":"#{number}","s":"ab cdefghijk","o":{{"a":[10,-2.5,null]}},"t":true}}')
        for _ in range(dice.choice([0, 1, 1, 2])):
            at = dice.randrange(len(line))
            line[at : at + dice.randrange(2)] = dice.choice(["", *'{}[]",: \\\tu01e-.é'])
        lines.append("".join(line))
        try:
            row = {key.strip(): value for key, value in json.loads(lines[-1]).items()}
        except ValueError:
            continue
        wanted.append([row.get(column) for column in "nsot"])
    got = read(
        widen, lines, "n STRING, s STRING, o ROW<x INT>, t BOOLEAN", "json", "'errors.dead-letter' = 'bad'"
    )
    assert json.dumps(got, default=float) == json.dumps(wanted)


def test_field_names(widen):
    records = [
        {"name": "reordered", "id": 1, "unknown": {"id": 9}},
        {"ID": 2, " Name ": "loose"},
        {"id": 3, "NAME": "loose", "name": "exact"},
        {"id": 4},
        r'{"\u0069d": 5, "name": "escaped"}',
        [{"id": 6, "name": "in"}, {"id": 7, "name": "array"}],
    ]
    names = ["reordered", "loose", "exact", None, "escaped", "in", "array"]
    assert sorted(read(widen, records, KEYED, "json")) == [[i + 1, name] for i, name in enumerate(names)]


def test_only_the_columns_that_are_read_must_be_right(widen):
    assert read(widen, [{"id": 1, "n": "x"}], "id INT, n INT", "json", query="SELECT id FROM input") == [[1]]


CLEAN = [[1, "Köln, Süd", Decimal("1234.50"), "2024-01-31"], [2, 'say "hi"\nthere', None, "2024-02-13"]]
CSV_COLUMNS = "id INT, city STRING, price DECIMAL(8, 2), since DATE"
CSV = 'id,city,price,since\n1,"Köln, Süd",1234.50,2024-01-31\n2,"say ""hi""\nthere",,2024-02-13\n'
HEADER = "'csv.header' = 'true'"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CSV, HEADER),
        (CSV.partition("\n")[2], ""),
        ("\ufeff" + CSV.replace("since\n", "since\r\n").replace("31\n", "31\r\n\r\n").rstrip(), HEADER),
        (CSV.replace("since\n", "since\r").replace("31\n", "31\r").replace("13\n", "13\r"), HEADER),
        ("Prices, 2024\n,,,\n" + CSV + ",,,\n" + CSV.partition("\n")[0], HEADER),
        (
            " SINCE ;Price;note;Id;City;\n31.01.2024;1.234,50;;1;Köln, Süd;\n"
            '13/2/2024;;x;2;"say ""hi""\nthere";',
            HEADER,
        ),
        (
            "id\tcity\tprice\tsince\n1\tKöln, Süd\t1,234.5\tJan 31, 2024\n"
            '2\t"say ""hi""\nthere"\t\t2024年2月13日',
            HEADER,
        ),
        (CSV.replace(",", ", ").replace(",  ", ", "), HEADER),
        (CSV.encode("utf-16"), HEADER),
        (CSV.encode("cp1252"), HEADER + ", 'encoding' = 'windows-1252'"),
        (
            '# note "\n1|Köln, Süd|1234.5|2024-01-31\n2|say "hi"\\\nthere|\\N|2024-02-13',
            "'csv.field-delimiter' = '|', 'csv.escape-character' = '\\', 'csv.null-literal' = '\\N', "
            "'csv.allow-comments' = 'true'",
        ),
    ],
    ids=["clean", "bare", "windows", "cr", "title", "german", "tabs", "typed", "utf-16", "cp1252", "dialect"],
)
def test_csv_as_people_save_it(widen, text, options):
    assert read(widen, text, CSV_COLUMNS, "csv", options) == CLEAN


def test_numbers_as_accountants_write_them(widen):
    text = '"(1,017.25)"\n17.25-\n\uff11\uff12\uff0e\uff15\n'
    assert read(widen, text, "v DECIMAL(8, 2)", "csv") == [[-1017.25], [-17.25], [12.5]]


@pytest.mark.parametrize(
    ("row", "option", "value", "wanted"),
    [
        ('1,a,"1,234",2024-01-31', "csv.decimal-separator", ".", [1, "a", 1234, "2024-01-31"]),
        ('1,a,"1,234",2024-01-31', "csv.decimal-separator", ",", [1, "a", Decimal("1.23"), "2024-01-31"]),
        ("1,a,1,03/04/2024", "csv.date-order", "dmy", [1, "a", 1, "2024-04-03"]),
        ("1,a,1,03/04/2024", "csv.date-order", "mdy", [1, "a", 1, "2024-03-04"]),
        ("1,a,NULL,2024-01-31", "csv.null-literal", "NULL", [1, "a", None, "2024-01-31"]),
        ("1;a;1;2024-01-31", "csv.field-delimiter", ";", [1, "a", 1, "2024-01-31"]),
        ("id,city,price,since\n1,a,1,2024-01-31", "csv.header", "true", [1, "a", 1, "2024-01-31"]),
    ],
)
def test_ambiguous_csv_names_the_option_that_settles_it(widen, row, option, value, wanted):
    assert f"'{option}'" in refusal(widen, row, CSV_COLUMNS, "csv")
    assert read(widen, row, CSV_COLUMNS, "csv", f"'{option}' = '{value}'") == [wanted]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CSV + "3,a,1\n", "line 5: the record has 3 fields, not 4"),
        (CSV + "3,a,b,1,2024-01-01\n", "5 fields, not 4"),
        (CSV + '3,"open,1,2024-01-01\n4,b,1,2024-01-01\n', "quotes of field 2"),
        (CSV.replace("price", "prize"), "column price: the header does not name this column. Did you mean"),
        ("id;city;price;since\n1;a;1.234;2024-01-01\n", "'1.234' may be 1.234 or 1234"),
        (CSV + "3,a,1,45322\n", "spreadsheet's count of days"),
        (CSV.encode("cp1252"), "not UTF-8. For a file in another encoding, name it, as in 'encoding'"),
        (b"PK\x03\x04", "workbook"),
    ],
    ids=["short", "long", "quote", "header", "point", "serial", "cp1252", "xlsx"],
)
def test_broken_csv(widen, text, words):
    assert words in refusal(widen, text, CSV_COLUMNS, "csv", HEADER)


def debezium(op, before=None, after=None, **source):
    return {"before": before, "after": after, "source": source or {"ts_ms": 1000}, "op": op}


def row(key, name):
    return {"id": key, "name": name}


def canal(kind, rows, old=None, table="t"):
    return {"data": rows, "old": old, "type": kind, "es": 1000, "table": table, "isDdl": rows is None}


def maxwell(kind, data, table="t", **more):
    return {"table": table, "type": kind, "ts": 1, "data": data, **more}


# Each leaves the rows (1, 'a2'), (3, NULL) and (20, 'b').
CHANGES = {
    "debezium-json": [
        *(debezium("r", None, row(key, name), table="t") for key, name in enumerate("abcd", 1)),
        debezium("c", None, {"id": "other table"}, table="u"),
        debezium("u", None, row(1, "a2"), table="t"),
        debezium("u", row(2, "b"), row(20, "b"), table="t"),
        debezium("u", row(3, "c"), row(3, None), table="t"),
        *[debezium("d", {"id": 4}, table="t"), "null"] * 2,
    ],
    "canal-json": [
        canal("INSERT", [row(str(key), name) for key, name in enumerate("abcd", 1)]),
        canal("INSERT", [{"id": "other table"}], table="u"),
        canal("ALTER", None),
        canal(
            "UPDATE",
            [row("1", "a2"), row("20", "b"), row("3", None)],
            [{"name": "a"}, {"id": "2"}, {"name": "c"}],
        ),
        canal("DELETE", [row("4", "d")]),
    ],
    "maxwell-json": [
        maxwell("bootstrap-start", {}),
        *(maxwell("bootstrap-insert", row(key, name)) for key, name in enumerate("abc", 1)),
        maxwell("bootstrap-complete", {}),
        maxwell("insert", row(4, "d")),
        maxwell("insert", {"id": "other table"}, table="u"),
        maxwell("update", row(1, "a2"), old={"name": "a"}),
        maxwell("update", row(20, "b"), old={"id": 2}),
        maxwell("update", {"id": 3}, old={"name": "c"}),
        maxwell("delete", row(4, "d")),
    ],
}


@pytest.mark.parametrize("fmt", CHANGES)
def test_changelogs(widen, fmt):
    only_t = f"'{fmt}.table.include' = 't'"
    assert sorted(read(widen, CHANGES[fmt], KEYED, fmt, only_t)) == [[1, "a2"], [3, None], [20, "b"]]
    assert "Declare PRIMARY KEY" in refusal(widen, CHANGES[fmt], "id INT, name STRING", fmt, only_t)


@pytest.mark.parametrize(
    ("fmt", "record", "words"),
    [
        ("debezium-json", debezium("d"), "key column is missing"),
        ("debezium-json", debezium("c"), "a row is missing"),
        ("debezium-json", row(1, "plain"), "'op' is missing"),
        ("canal-json", canal("ERASE", None), "DROP of the source table"),
        ("canal-json", canal("UPDATE", [row(1, "a"), row(2, "b")], [{}]), "an entry for each row"),
        ("maxwell-json", maxwell("upsert", row(1, "a")), "'type' is 'upsert'"),
        ("maxwell-json", maxwell("insert", row(1, "a"), ts=1700000000000), "no time in seconds"),
    ],
)
def test_changes_that_cannot_be_applied(widen, fmt, record, words):
    assert words in refusal(widen, [record], KEYED, fmt)


@pytest.mark.parametrize("fmt", CHANGES)
def test_changes_that_are_sent_again_count_once(widen, fmt):
    count = "SELECT COUNT(*) AS n, SUM(id) AS total FROM input"
    assert read(widen, CHANGES[fmt] * 2, KEYED, fmt, f"'{fmt}.table.include' = 't'", query=count) == [[3, 24]]


# An insert, a delete, and a change that empties the table.
SHARDS = {
    "debezium-json": (
        lambda table, key: debezium("c", None, row(key, table), db="d", table=table),
        lambda table, key: debezium("d", {"id": key}, db="d", table=table),
        lambda table: debezium("t", db="d", table=table),
    ),
    "canal-json": (
        lambda table, key: canal("INSERT", [row(key, table)], table=table),
        lambda table, key: canal("DELETE", [{"id": key}], table=table),
        lambda table: canal("TRUNCATE", None, table=table),
    ),
    "maxwell-json": (
        lambda table, key: maxwell("insert", row(key, table), table),
        lambda table, key: maxwell("delete", {"id": key}, table),
        lambda table: maxwell("table-drop", None, table, ts=1_700_000_000_000),
    ),
}


@pytest.mark.parametrize("fmt", SHARDS)
def test_a_change_touches_only_its_own_shard(widen, fmt):
    insert, delete, empty = SHARDS[fmt]
    shards = f"'{fmt}.table.include' = 't[0-9]'"
    changes = [empty("t0"), insert("t0", 1), insert("t1", 2), insert("t1", 3), delete("t1", 1), empty("t1")]
    changes += [empty("u"), insert("t2", 2), insert("t1", 4)]
    assert sorted(read(widen, changes, KEYED, fmt, shards)) == [[1, "t0"], [2, "t2"], [4, "t1"]]

    changes.append(insert("t2", 1))
    assert "Add table_name to the key" in refusal(widen, changes, KEYED, fmt, shards)
    apart = "id INT, table_name STRING METADATA, PRIMARY KEY (table_name, id) NOT ENFORCED"
    assert sorted(read(widen, changes, apart, fmt, shards)) == [[1, "t0"], [1, "t2"], [2, "t2"], [4, "t1"]]


def test_the_copies_of_a_migration_are_no_shards(widen):
    changes = [canal("INSERT", [row(1, table)], table=table) for table in ("t", "_t_gho", "_t_new")]
    assert read(widen, [*changes, canal("ERASE", None, table="_t_old")], KEYED, "canal-json") == [[1, "t"]]


def test_a_truncate_needs_a_key(widen):
    assert "Declare PRIMARY KEY" in refusal(widen, [debezium("t")], "id INT", "debezium-json")


def test_a_bad_row_takes_its_whole_message_with_it(widen):
    messages = [canal("INSERT", [row("1", "a"), row("x", "b")]), canal("INSERT", [row("3", "c")])]
    assert read(widen, messages, KEYED, "canal-json", "'errors.dead-letter' = 'bad.json'") == [[3, "c"]]
    assert as_bytes(messages[:1]).decode().strip() in output(widen, "bad.json")[0]


@pytest.mark.parametrize(
    ("fmt", "delete", "column"),
    [
        ("debezium-json", debezium("d", {"id": 1}, ts_ms=7_200_000), "source.timestamp"),
        ("canal-json", canal("DELETE", [{"id": "1"}]) | {"es": 7_200_000}, "event-timestamp"),
        ("maxwell-json", maxwell("delete", {"id": 1}, ts=7200), "value.ingestion-timestamp"),
    ],
)
def test_commit_times_bound_versions(widen, fmt, delete, column):
    insert = {
        "debezium-json": debezium("c", None, {"id": 1}),
        "canal-json": canal("INSERT", [{"id": "1"}]),
        "maxwell-json": maxwell("insert", {"id": 1}),
    }[fmt]
    columns = (
        f"id INT PRIMARY KEY NOT ENFORCED, t TIMESTAMP_LTZ(3) METADATA FROM '{column}', WATERMARK FOR t AS t"
    )
    history = "SELECT id, valid_from, valid_to FROM input FOR SYSTEM_TIME ALL"
    [[_, start, end]] = read(widen, [insert, delete], columns, fmt, query=history)
    assert (start[:19], end[:19]) == ("1970-01-01 00:00:01", "1970-01-01 02:00:00")


@pytest.mark.parametrize("op", ["r", "c"])
def test_a_snapshot_row_is_valid_since_always(widen, op):
    columns = KEYED + ", t TIMESTAMP_LTZ(3) METADATA FROM 'source.timestamp', WATERMARK FOR t AS t"
    as_of = """SELECT d.id FROM input f
        JOIN input FOR SYSTEM_TIME AS OF TO_TIMESTAMP_LTZ(1000, 3) d ON d.id = f.id"""
    assert read(widen, [debezium(op, None, {"id": 1}, ts_ms=0)], columns, "debezium-json", query=as_of) == [
        [1]
    ]


def test_ignoring_parse_errors_keeps_the_records_in_the_state_folder(widen):
    widen.append("input", [row(1, "a"), row("x", "b"), row(3, "c")])
    log = widen.catch_up(pipeline(KEYED, "json", "'json.ignore-parse-errors' = 'true'")).stderr
    assert sorted(output(widen)) == [[1, "a"], [3, "c"]]
    assert "1 bad records of input were set aside" in log
    [letter] = output(widen, "state/dead-letters.input.jsonl")
    assert json.dumps(row("x", "b")) in letter
    assert "cannot read 'x' as INT" in str(letter)


def unscaled(number):
    return base64.b64encode(number.to_bytes(number.bit_length() // 8 + 1, "big", signed=True)).decode()


def connect_decimal(scale):
    return {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": str(scale)}}


def int64_of(source_type):
    return {"type": "int64", "parameters": {"__debezium.source.column.type": source_type}}


def named(name):
    return {"name": f"io.debezium.{name}"}


# The column's type, the field's schema, its value on the wire, and what that means.
ENCODINGS = [
    ("DECIMAL(10, 2)", connect_decimal(2), unscaled(-12345), Decimal("-123.45")),
    ("DECIMAL(10, 2)", connect_decimal(2), unscaled(-256), Decimal("-2.56")),
    ("DECIMAL(10, 2)", connect_decimal(2), "1234", Decimal("-26588.24")),
    ("DECIMAL(20, 0)", connect_decimal(0), unscaled(2**64 - 1), 2**64 - 1),
    ("DECIMAL(20, 0)", connect_decimal(0), unscaled(-1), -1),
    ("DECIMAL(20, 0)", {"type": "int64"}, 2**63 - 1, 2**63 - 1),
    ("DECIMAL(21, 0)", {"type": "int64"}, -1, -1),
    ("DATE", named("time.Date"), -1, "1969-12-31"),
    ("TIME(6)", named("time.MicroTime"), -3_020_399_000_000, "-838:59:59.000000"),
    ("TIMESTAMP(3)", named("time.Timestamp"), 1706709909123, "2024-01-31 14:05:09.123"),
    ("TIMESTAMP(6)", named("time.MicroTimestamp"), 1706709909123456, "2024-01-31 14:05:09.123456"),
    ("TIMESTAMP_LTZ(3)", named("time.ZonedTimestamp"), "2024-01-31T14:05:09.5Z", "2024-01-31 14:05:09.500Z"),
    ("INT", named("time.Year"), 2024, 2024),
    ("INT", {"type": "boolean"}, True, 1),
    ("BYTES", {"type": "bytes"}, "AP8=", "AP8="),
    ("BYTES", named("data.geometry.Geometry"), {"wkb": "AQI=", "srid": 4326}, "5hAAAAEC"),
    ("DECIMAL(6, 3)", named("data.VariableScaleDecimal"), {"scale": 1, "value": unscaled(15)}, 1.5),
]
ONLY_WITH_SCHEMA = [
    ("DECIMAL(10, 3)", connect_decimal(1), unscaled(5), 0.5),
    ("STRING", connect_decimal(30), unscaled(10**64 + 1), f"1{'0' * 34}.{'0' * 29}1"),
    ("TIMESTAMP(6)", named("time.Timestamp"), 1706709909123, "2024-01-31 14:05:09.123000"),
    ("DECIMAL(20, 0)", {"type": "int32"}, -1, -1),
    ("DECIMAL(20, 0)", int64_of("BIGINT"), -1, -1),
    ("DECIMAL(20, 0)", int64_of("BIGINT UNSIGNED"), -(2**63), 2**63),
    ("INT", named("time.Year"), 1900, 0),
    ("BIGINT", named("data.Bits"), "AQI=", 0x0201),
    ("BYTES", named("data.Bits"), "AQI=", "AgE="),
]


def encoded_change(encodings, with_schema):
    change = debezium("c", None, {f"c{i}": case[2] for i, case in enumerate(encodings)})
    fields = [case[1] | {"field": f"c{i}"} for i, case in enumerate(encodings)]
    schema = {"type": "struct", "fields": [{"fields": fields, "field": part} for part in ("before", "after")]}
    return {"schema": schema, "payload": change} if with_schema else change


@pytest.mark.parametrize("with_schema", [True, False])
def test_debezium_encodings(widen, with_schema):
    cases = ENCODINGS + ONLY_WITH_SCHEMA * with_schema
    columns = ", ".join(f"c{i} {case[0]}" for i, case in enumerate(cases))
    options = "" if with_schema else "'debezium-json.decimal-handling' = 'precise'"
    got = read(widen, [encoded_change(cases, with_schema)] * 2, columns, "debezium-json", options)
    assert got == [[case[3] for case in cases]] * 2


def test_each_debezium_message_follows_its_own_schema(widen):
    tenths, hundredths = (
        encoded_change([("", connect_decimal(scale), unscaled(5))], True) for scale in (1, 2)
    )
    reordered = {"payload": tenths["payload"], "schema": tenths["schema"]}
    messages = [tenths, hundredths, debezium("c", None, {"c0": "12.5"}), reordered] * 2
    got = read(widen, [*messages, {"schema": None, "payload": None}], "c0 DECIMAL(5, 2)", "debezium-json")
    assert got == [[0.5], [Decimal("0.05")], [12.5], [0.5]] * 2


def test_debezium_values_with_two_meanings_are_not_guessed(widen):
    change = [debezium("c", None, {"v": "1234"})]
    assert "'debezium-json.decimal-handling'" in refusal(widen, change, "v DECIMAL(9, 2)", "debezium-json")
    as_text = "'debezium-json.decimal-handling' = 'string'"
    assert read(widen, change, "v DECIMAL(9, 2)", "debezium-json", as_text) == [[1234]]
    millis = [debezium("c", None, {"v": 1706709909123})]
    assert "TIMESTAMP(3)" in refusal(widen, millis, "v TIMESTAMP(6)", "debezium-json")


@pytest.mark.parametrize("with_schema", [True, False])
def test_only_the_user_knows_whether_a_negative_bigint_is_unsigned(widen, with_schema):
    change = [encoded_change([("", {"type": "int64"}, -5)] * 2, with_schema)]
    table = "c0 DECIMAL(20, 0), c1 DECIMAL(20, 0)", "debezium-json"
    handling, option = "'debezium-json.decimal-handling' = 'precise'", "'debezium-json.unsigned-columns'"
    assert option in refusal(widen, change, *table, handling)
    assert read(widen, change, *table, f"{option} = ''") == [[-5, -5]]
    assert read(widen, change, *table, f"{option} = 'c1'") == [[-5, 2**64 - 5]]
    assert "'c2' is not a column" in refusal(widen, change, *table, f"{option} = 'c2'", exits=2)


MIXED = [
    {"v": "1.0", "id": 1, "A": "old", "size": "big"},
    {"v": 1.1, "id": 2, "a": "new", "size": 2},
    {"v": "2", "id": 3, "alpha": "newer", "size": 3},
    {"id": 4, "A": "old", "a": "both"},
]


def test_only_chosen_message_versions_are_decoded(widen):
    (widen.folder / "input").write_bytes(as_bytes(MIXED))
    options = "'schema.version-field' = 'v', 'schema.version' = '1.1, 2'"
    log = widen.run(pipeline("id INT, size INT", "json", options)).stderr
    assert output(widen) == [[2, 2], [3, 3]]
    assert "messages of version '1.0' skipped" in log
    assert "messages without a version skipped" in log


@pytest.mark.parametrize(
    ("fmt", "records", "options"),
    [
        ("csv", "v,id,size\n1.0,1,big\n1.1,2,2\n", f"{HEADER}, "),
        ("debezium-json", [debezium("c", None, record) for record in MIXED[:2]], ""),
        ("canal-json", [canal("INSERT", MIXED[:2])], ""),
        ("maxwell-json", [maxwell("insert", {"id": "x"}, v="1.0"), maxwell("insert", MIXED[1])], ""),
    ],
    ids=["csv", *CHANGES],
)
def test_every_format_has_message_versions(widen, fmt, records, options):
    options += "'schema.version-field' = 'v', 'schema.version' = '1.1'"
    assert read(widen, records, "id INT, size INT", fmt, options) == [[2, 2]]


@pytest.mark.parametrize("column", ["a", "alpha"])
def test_renamed_fields_share_a_column(widen, column):
    records = MIXED if column == "a" else MIXED[:3]
    got = read(widen, records, f"{column} STRING", "json", "'schema.renamed' = 'A:a, a:alpha'")
    assert got == [["old"], ["new"], ["newer"], ["both"]][: len(records)]


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ("a INT", "'schema.renamed' = 'x:y'", "neither 'x' nor 'y' is a column"),
        ("a INT, b INT", "'schema.renamed' = 'a:b'", "different columns"),
        ("a INT", "'schema.version' = '1'", "'schema.version-field' is missing"),
        ("a INT", "'json.ignore-parse-error' = 'true'", "Did you mean 'json.ignore-parse-errors'?"),
        ("a INT, b STRING METADATA FROM 'file.nam'", "", "Did you mean 'file.name'?"),
    ],
)
def test_wrong_options(widen, columns, options, words):
    assert words in refusal(widen, "", columns, "json", options, exits=2)
