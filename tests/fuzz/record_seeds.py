"""Writes the seeds of the fuzzers csv, changes and binlog. In tests/: python -m fuzz.record_seeds"""

import json
import tempfile
from pathlib import Path

from harness.mysql import MySql

SEEDS = Path(__file__).parent / "seeds"

ROW = {
    "id": 1, "flag": True, "big": -9000000000, "ratio": 1.5e3, "price": "12.50", "huge": 18446744073709551615,
    "name": "Köln", "raw": "AP8=", "day": "2024-01-31", "clock": "14:05:00.5", "at": "2024-01-31 14:05:00",
    "instant": "2024-01-31T14:05:00+08:00", "nested": {"a": [1, None]},
}  # fmt: skip
CSV = """2,yes,1 234,"1,5","1.234,50",7,"a ""b""
c",AP8=,31/01/2024,2:05 PM,"Jan 31, 2024 2:05 PM",2024年1月31日 14:05:00 UTC,"{""a"":1}"
3,0,5,NaN,12.50,1e3,\\N,,20240131,14:05:00,2024-01-31 14:05:00.123,0000-00-00,"""
FIELDS = {
    "id": ({"type": "int32"}, 1),
    "huge": ({"type": "int64", "default": 5}, 7),
    "price": ({"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}, "BOI="),
    "day": ({"name": "io.debezium.time.Date"}, 19753),
    "at": ({"name": "io.debezium.time.MicroTimestamp", "default": 0}, 1706709909123456),
    "big": ({"name": "io.debezium.data.Bits"}, "AQI="),
    "raw": ({"name": "io.debezium.data.geometry.Point"}, {"wkb": "AQI=", "srid": 4326}),
    "ratio": ({"name": "io.debezium.data.VariableScaleDecimal"}, {"scale": 1, "value": "Dw=="}),
}
TRANSACTIONS = """
    CREATE TABLE t (id INT PRIMARY KEY, d DECIMAL(30, 7), day DATE, c TIME(3), at DATETIME(6),
        ts TIMESTAMP(2) NULL, j JSON, s VARCHAR(300) /*M! COMPRESSED */, b BIT(9), e ENUM('a'), f DOUBLE);
    INSERT INTO t VALUES (1, -12.5, '2024-01-31', '-1:02:03.5', NOW(6), NOW(),
        JSON_OBJECT('a', JSON_ARRAY(1, 70000, 1.5e0, 2.5, 'x', NOW(), NULL)), REPEAT('x', 200), 5, 'a', 1);
    UPDATE t SET j = JSON_SET(j, '$.a[0]', 2);
    XA START 'x'; UPDATE t SET id = 2; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
    /*M! SET GLOBAL log_bin_compress = ON, log_bin_compress_min_len = 10 */ /*!80020 SET binlog_transaction_compression = ON */;
    DELETE FROM t; FLUSH LOGS"""  # noqa: E501


def write(name, choice, messages):
    lines = (
        m if isinstance(m, str) else json.dumps(m, separators=",:", ensure_ascii=False) for m in messages
    )
    (SEEDS / name).write_text(choice + "\n".join(lines))


def debezium(op, names, time):
    row = {name: FIELDS[name][1] for name in names}
    fields = [FIELDS[name][0] | {"field": name} for name in names]
    change = {"before": row, "after": row, "source": {"ts_ms": time, "db": "d", "table": "t"}, "op": op}
    return {"schema": {"fields": [{"fields": fields, "field": "after"}]}, "payload": change}


def canal(kind, table, time, **more):
    return {"database": "d", "table": table, "es": time, "type": kind, "isDdl": "sql" in more, **more}


def record_binlog(version):
    with tempfile.TemporaryDirectory() as folder:
        server = MySql(Path(folder), version, "--binlog-checksum=NONE")
        try:
            server("CREATE DATABASE d; FLUSH LOGS")
            server.database = "d"
            name = server("SHOW BINARY LOGS")[-1][0]
            server(
                f"SET sql_log_bin = 1 /*!80003 , binlog_row_value_options = PARTIAL_JSON */; {TRANSACTIONS}"
            )
            (SEEDS / "binlog" / version).write_bytes((Path(folder) / "data" / name).read_bytes()[4:])
        finally:
            server.stop()


def main():
    write("csv/rows", "4", [CSV])
    write("csv/header", "1", ["Title", ",".join(ROW), CSV])
    write("changes/json", "0", [ROW, ROW | {"id": 2, "name": None}, [{"id": 3, "NAME": "a\nb"}]])
    changes = [debezium("c", ["id", "price"], 1), debezium("u", FIELDS, 2), debezium("d", ["id"], 3)]
    write("changes/debezium", "5", [*changes, changes[1]["payload"], debezium("t", [], 4)])
    types = {"id": "int(11) unsigned", "price": "decimal(10,2)", "raw": "blob"}
    rows = {"mysqlType": types, "pkNames": ["id"], "data": [{"id": "1", "price": "2.5", "raw": "ÿ"}]}
    messages = [
        canal("UPDATE", "t0", 1, old=[{"id": "2"}], **rows),
        canal(
            "ALTER", "t0", 2, sql="ALTER TABLE t0 CHANGE price cost DECIMAL(12, 3), ADD price INT DEFAULT 5"
        ),
        canal("INSERT", "t1", 3, **rows),
        canal("ALTER", "_t1_gho", 4, sql="ALTER TABLE _t1_gho DROP raw, MODIFY id BIGINT PRIMARY KEY"),
        canal("RENAME", "t1", 5, sql="RENAME TABLE t1 TO _t1_del, _t1_gho TO t1"),
    ]
    write("changes/canal", "2", messages)
    write("changes/maxwell", "3", [{"table": "t", "type": "update", "ts": 1, "data": ROW, "old": {"id": 2}}])
    for version in ("mariadb", "8.4"):
        record_binlog(version)


if __name__ == "__main__":
    main()
