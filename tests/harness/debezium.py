"""Debezium's MySQL connector, which writes one database's changes to Kafka."""

import subprocess
from pathlib import Path

from harness.checks import eventually
from harness.mysql import PASSWORD
from harness.server import CACHE, LOOPBACK

CONNECTOR = CACHE / "debezium"

# What has no default, and no retries, so that a failure ends the test at once.
SETTINGS = """
name=test
connector.class=io.debezium.connector.mysql.MySqlConnector
offset.storage=org.apache.kafka.connect.storage.MemoryOffsetBackingStore
schema.history.internal=io.debezium.relational.history.MemorySchemaHistory
errors.max.retries=0
topic.prefix=debezium
database.hostname={host}
database.port={mysql.port}
database.user=writer
database.password={password}
database.server.id=77
database.include.list={mysql.database}
"""


class Debezium:
    """Takes its snapshot at start(), then follows the binlog."""

    def __init__(self, folder, mysql, kafka):
        self.mysql, self.kafka = mysql, kafka
        self._settings, self._log = folder / "debezium.properties", folder / "debezium.log"
        self._settings.write_text(SETTINGS.format(host=LOOPBACK, mysql=mysql, password=PASSWORD))
        self._process = None

    def start(self):
        java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{CONNECTOR}/*"]
        program = Path(__file__).with_name("DebeziumToKafka.java")
        with self._log.open("w") as log:
            command = [*java, program, self._settings, self.kafka.address]
            self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def topic(self, table, *, schemas=True):
        return f"debezium.{self.mysql.database}.{table}{'' if schemas else '.bare'}"

    def wait_for(self, table, count):
        """Returns once both topics of the table hold that many messages."""

        def arrived():
            if self._process.poll() is not None:
                raise RuntimeError(f"Debezium stopped:\n{self._log.read_text()[-4000:]}")
            for topic in (self.topic(table), self.topic(table, schemas=False)):
                assert topic in self.kafka.admin().list_topics(timeout=10).topics
                assert len(self.kafka.consume(topic)) == count

        eventually(arrived, 120)
