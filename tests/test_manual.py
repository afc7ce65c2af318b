"""The manual agrees with the program: its SQL runs, its options are the code's, its links lead somewhere."""

import fnmatch
import re
import shutil

import pytest

from harness import LOOPBACK, ROOT, eventually
from harness.mysql import PASSWORD

PAGES = {
    str(path.relative_to(ROOT)): path.read_text()
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "examples/README.md"])
}
BLOCKS = {page: re.findall(r"^```sql\n(.*?)^```", text, re.S | re.M) for page, text in PAGES.items()}

LOGIN = "'username' = 'widen', 'password' = '${MYSQL_PASSWORD}'"
SHOP = f"'hostname' = 'db', {LOGIN}, 'database-name' = 'shop'"
# What an example may use without declaring it, besides what its page has declared above it.
GIVEN = f"""
CREATE CATALOG shop WITH ('type' = 'mysql-cdc', {SHOP});
CREATE CATALOG crm WITH ('type' = 'jdbc', 'url' = 'jdbc:mysql://db:3306/crm', {LOGIN});
CREATE CATALOG dw WITH ('type' = 'clickhouse', 'url' = 'http://olap:8123', 'database-name' = 'dw');
CREATE TABLE orders (id BIGINT, customer_id BIGINT, product_id BIGINT, quantity INT, amount DECIMAL(10, 2),
  status STRING, created_at TIMESTAMP(3)) WITH ('connector' = 'mysql-cdc', {SHOP}, 'table-name' = 'orders');
CREATE TABLE customers (id BIGINT, name STRING, city STRING)
WITH ('connector' = 'mysql-cdc', {SHOP}, 'table-name' = 'customers');
CREATE TABLE products (id BIGINT, name STRING, price DECIMAL(10, 2), updated_at TIMESTAMP(3))
WITH ('connector' = 'mysql-cdc', {SHOP}, 'table-name' = 'products');
CREATE TABLE price_changes (id BIGINT PRIMARY KEY NOT ENFORCED, price DECIMAL(10, 2), updated_at TIMESTAMP(3),
  WATERMARK FOR updated_at AS updated_at) WITH ('connector' = 'mysql-cdc', {SHOP}, 'table-name' = 'products');
CREATE TABLE daily_prices (id BIGINT, price DECIMAL(10, 2), snapshot_day DATE)
WITH ('connector' = 'filesystem', 'path' = 'prices.csv', 'format' = 'csv', 'csv.header' = 'true');
"""
WRITES = r"\bINSERT INTO\b|\bAS\s+(SELECT|DATABASE|WITH)\b"


def without_comments(sql):
    return re.sub(r"--.*", "", sql).strip()


def declarations(sql):
    """By name, the statements that declare something and write nothing."""
    found = re.finditer(
        r"^(?:CREATE (?:CATALOG|TABLE|VIEW)|SET) (\S+) .*?;$", re.sub(r" *--.*", "", sql), re.S | re.M
    )
    return {m[1]: m[0] for m in found if m[0].startswith("CREATE VIEW") or not re.search(WRITES, m[0])}


def completed(sql, above):
    """A whole pipeline: with the declarations that it lacks, and with a target if it has none."""
    if not re.search(WRITES, re.sub(r"CREATE VIEW.*?;", "", sql, flags=re.S)):
        read = re.findall(r"^CREATE (?:TABLE|VIEW) (\S+)", sql, re.M) or ["orders"]
        sql += "".join(f"\nCREATE TABLE copy_{i} AS SELECT * FROM {name};" for i, name in enumerate(read))
    for name, statement in reversed(declarations(GIVEN + above).items()):
        is_used = name.startswith("'") or re.search(
            rf"(?<![\w.'/]){re.escape(name)}\b", without_comments(sql)
        )
        if is_used and not re.search(rf"^(CREATE (CATALOG|TABLE|VIEW)|SET) {re.escape(name)}\s", sql, re.M):
            sql = f"{statement}\n{sql}"
    return sql


def on_test_servers(sql, server):
    mysql = server("mariadb")
    sql = re.sub(r"'port' = '3306',\s*", "", sql).replace("'username' = 'widen'", "'username' = 'writer'")
    sql = sql.replace("'hostname' = 'db'", f"'hostname' = '{LOOPBACK}', 'port' = '{mysql.port}'")
    sql = sql.replace("'database-name' = 'shop'", f"'database-name' = '{mysql.database}'")
    sql = re.sub(r"//db:3306/\w+", f"//{LOOPBACK}:{mysql.port}/{mysql.database}", sql)
    sql = re.sub(r"http://olap:8123", lambda _: server("clickhouse").url, sql)
    sql = re.sub(r"(?<='database-name' = ')dw", lambda _: server("clickhouse").database, sql)
    sql = re.sub(r"redis://cache:6379", lambda _: server("redis").url, sql)
    sql = re.sub(r"\bkafka:9092", lambda _: server("kafka").address, sql)
    sql = re.sub(r"(?<='topic' = ')[\w.-]+", lambda _: server("kafka").topic(), sql)
    hosts = re.findall(r"(?://|'hostname' = '|servers' = ')([\w.-]+)", sql)
    assert set(hosts) <= {LOOPBACK}, "an example may name only db, olap:8123, cache:6379 and kafka:9092"
    return sql


@pytest.mark.parametrize(("page", "number"), [(page, i) for page in BLOCKS for i in range(len(BLOCKS[page]))])
def test_an_sql_example_runs(request, widen, mariadb, page, number):
    sql = BLOCKS[page][number]
    mariadb((ROOT / "examples/live/shop.sql").read_text())
    if re.match(r"GRANT|CREATE USER|ALTER|UPDATE|DELETE", without_comments(sql)):
        user = mariadb.database
        account = "" if "CREATE USER" in sql else f"CREATE USER {user};"
        mariadb(account + re.sub(r"(?<=TO |ER )widen\b", user, sql))
        return

    widen.env |= dict.fromkeys(re.findall(r"\$\{(\w+)", GIVEN + sql), PASSWORD)
    widen.append("prices.csv", "id,price,snapshot_day\n1,30.00,2025-03-01\n")
    if not without_comments(sql).startswith("'"):
        pipeline = completed(sql, "".join(BLOCKS[page][:number]))
        assert "rows written" in widen.catch_up(on_test_servers(pipeline, request.getfixturevalue)).stderr
        return

    # Options of a Kafka table. They may ask for a login that the broker lacks, so they are only planned.
    shutil.copy(request.getfixturevalue("kafka").certificate, widen.folder / "ca.pem")
    for options in sql.split("\n\n"):
        table = f"""CREATE TABLE t (a INT, quantity INT) WITH ('connector' = 'kafka', 'topic' = 't',
            'properties.bootstrap.servers' = 'kafka:9092', 'format' = 'json',\n{options}\n);"""
        widen.file.write_text(on_test_servers(completed(table, ""), request.getfixturevalue))
        checking = widen.spawn("check", widen.file)
        eventually(lambda c=checking: bool(c.stdout) or c.process.poll() is not None)
        assert "read t (kafka" in checking.stdout


FORMATS = ["json", "csv", "debezium-json", "canal-json", "maxwell-json"]
# Each connector's page, and for each kind of table there, the options that decide what others it takes.
CONNECTORS = {
    "clickhouse": [{"connector": "clickhouse"}],
    "files": [
        *({"connector": "filesystem", "format": name} for name in FORMATS),
        {"connector": "print"},
        {"connector": "blackhole"},
    ],
    "jdbc": [{"connector": "jdbc", "url": "jdbc:sqlite:out.db"}],
    "kafka": [
        {"connector": "kafka", "format": "json"},
        {"connector": "upsert-kafka", "key.format": "json", "value.format": "json"},
    ],
    "mysql": [{"connector": "mysql-cdc"}],
    "redis": [{"connector": "redis"}],
}
SHARED_PAGES = [page for page in PAGES if re.fullmatch("docs/(formats|lookups|schema-changes|sql).md", page)]


def accepted_options(widen, kinds):
    """widen lists them when it refuses a name that is near to none."""
    names = set()
    for options in kinds:
        clause = ", ".join(f"'{name}' = '{value}'" for name, value in (options | {"z" * 40: ""}).items())
        for use in ["CREATE TABLE copy AS SELECT * FROM t;", "INSERT INTO t SELECT * FROM numbers;"]:
            sql = f"""CREATE TABLE numbers (id INT PRIMARY KEY NOT ENFORCED)
                WITH ('connector' = 'filesystem', 'path' = 'p.sql', 'format' = 'json');
                CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED) WITH ({clause}); {use}"""
            if listed := re.search(r"The options here are: (.*)\.", widen.run(sql, exits=2).stderr):
                names |= set(listed[1].split(", "))
    return names


def options_in_tables(page):
    tables = re.findall(r"^\| option \|.*\n.*\n((?:\|.*\n)+)", PAGES[page], re.M)
    return {
        name for row in "".join(tables).splitlines() for name in re.findall(r"`(.+?)`", row.split("|")[1])
    }


def overlap(name, others):
    return any(fnmatch.fnmatch(name, other) or fnmatch.fnmatch(other, name) for other in others)


@pytest.mark.parametrize("name", CONNECTORS)
def test_a_connectors_options_are_those_of_its_page(widen, name):
    page = f"docs/connectors/{name}.md"
    accepted = accepted_options(widen, CONNECTORS[name])
    assert "connector" in accepted
    assert [option for option in options_in_tables(page) if not overlap(option, accepted)] == []

    text = "".join(PAGES[p] for p in [page, *SHARED_PAGES])
    named = set(re.findall(r"[`']…?([\w.-]+\*?)", text))
    # A format's options are described once, without the prefix that says where the format is used.
    prefix = rf"^((key|value)\.)?({'|'.join(FORMATS)})\."
    named |= {re.sub(prefix, "", option) for option in named}
    endings = tuple(option for option in named if option.startswith("."))
    unnamed = [
        o for o in sorted(accepted - named) if not (re.sub(prefix, "", o) in named or o.endswith(endings))
    ]
    assert not unnamed, f"{page} does not name {', '.join(unnamed)}"


def test_the_options_of_the_shared_pages_exist(widen):
    accepted = accepted_options(widen, CONNECTORS["files"] + CONNECTORS["redis"] + CONNECTORS["mysql"])
    assert [
        name for page in SHARED_PAGES for name in options_in_tables(page) if not overlap(name, accepted)
    ] == []


def test_the_settings_are_in_the_manual(widen):
    stderr = widen.check(f"SET '{'z' * 40}' = '';", exits=2).stderr
    settings = re.search(r"The options here are: (.*)\.", stderr)[1].split(", ")
    assert [name for name in settings if not any(name in text for text in PAGES.values())] == []


def test_the_metrics_are_those_of_the_operating_page():
    code = (ROOT / "src/status/metrics.cpp").read_text()
    served = set(re.findall(r'metrics\.(?:gauge|counter|add)\(\s*"(\w+)"', code))
    assert set(re.findall(r"`widen_(\w+)`", PAGES["docs/operating.md"])) == served


def test_every_link_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", text):
            path = (ROOT / page).parent / file if file else ROOT / page
            if not path.exists() or (anchor and anchor not in anchors(path)):
                broken.append(f"{page}: {file}#{anchor}")
    assert broken == []
