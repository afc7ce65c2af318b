"""One Kafka broker, which is its own KRaft controller."""

import socket
import subprocess
import uuid

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from harness.checks import QueryError, eventually
from harness.server import CACHE, LOOPBACK, Server, free_port
from harness.tls import self_signed

JARS = CACHE / "kafka"
PASSWORD = "s3cret-pw"

SETTINGS = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@{controller}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://{plain},SASL_PLAINTEXT://{sasl},SSL://{tls},CONTROLLER://{controller}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,SSL:SSL,CONTROLLER:PLAINTEXT
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_plaintext.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_widen="{password}";
ssl.keystore.type=PEM
ssl.keystore.location={folder}/keystore.pem
log.dirs={folder}/data
log.cleaner.dedupe.buffer.size=4194304
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
"""


class Kafka(Server):
    """`address` is open to all, `sasl_address` takes widen/PASSWORD by PLAIN, and `tls_address` shows
    `certificate`. Tests share the broker, so each makes topics of its own with topic().
    """

    def __init__(self, folder, java_options=("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")):
        super().__init__(folder)
        self.address = f"{LOOPBACK}:{self.port}"
        self.sasl_address, self.tls_address, controller = (f"{LOOPBACK}:{free_port()}" for _ in range(3))
        self.relayed_port = free_port()
        self.certificate, key = self_signed(folder, LOOPBACK)
        (folder / "keystore.pem").write_text(key.read_text() + self.certificate.read_text())
        self._settings = folder / "server.properties"
        self._settings.write_text(
            SETTINGS.format(
                plain=self.address,
                sasl=self.sasl_address,
                tls=self.tls_address,
                controller=controller,
                folder=folder,
                password=PASSWORD,
            )
        )
        self._java = ["java", *java_options, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        self._java += ["-cp", f"{JARS}/*"]
        setup = ["kafka.tools.StorageTool", "format", "-t", "widen-test-cluster-00A", "-c", self._settings]
        subprocess.run([*self._java, *setup], check=True, capture_output=True)

    def advertise_relay(self, port):
        """Before start(). Clients that reach `relayed_port` through `port` will stay on that way."""
        settings = dict(line.split("=", 1) for line in self._settings.read_text().splitlines() if line)
        settings["advertised.listeners"] = f"{settings['listeners']},RELAYED://{LOOPBACK}:{port}"
        settings["listeners"] += f",RELAYED://{LOOPBACK}:{self.relayed_port}"
        settings["listener.security.protocol.map"] += ",RELAYED:PLAINTEXT"
        self._settings.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

    def command(self):
        return [*self._java, "kafka.Kafka", self._settings]

    def ping(self):
        socket.create_connection((LOOPBACK, self.port)).close()
        try:
            assert self.admin().list_topics(timeout=5).brokers
        except KafkaException as error:
            raise QueryError(error) from error

    def admin(self):
        return AdminClient({"bootstrap.servers": self.address})

    def options(self):
        return f"'properties.bootstrap.servers' = '{self.address}'"

    def topic(self, partitions=1, config=None):
        """Creates a topic, and returns its name."""
        name, admin = f"topic-{uuid.uuid4().hex[:8]}", self.admin()
        admin.create_topics([NewTopic(name, partitions, config=config or {})])[name].result()
        eventually(lambda: name in admin.list_topics(timeout=10).topics)
        return name

    def expire(self, topic, offset):
        """Deletes what partition 0 has before the offset, as retention would."""
        admin = self.admin()
        for deletion in admin.delete_records([TopicPartition(topic, 0, offset)]).values():
            deletion.result()

    def produce(self, topic, messages, partition=0):
        """Each message is a value or a (key, value), as text, bytes or None."""
        producer, failures = Producer({"bootstrap.servers": self.address, "enable.idempotence": True}), []
        for message in messages:
            key, value = message if isinstance(message, tuple) else (None, message)
            producer.produce(topic, value, key, partition, on_delivery=lambda e, _: e and failures.append(e))
        assert producer.flush(60) == 0 and not failures, failures

    def consume(self, topic):
        """Every committed (key, value) of the topic, as bytes or None, in each partition's order."""
        settings = {"bootstrap.servers": self.address, "group.id": "test-reader", "fetch.wait.max.ms": 10}
        settings |= {"enable.auto.commit": False, "enable.partition.eof": True}
        consumer, messages = Consumer(settings | {"auto.offset.reset": "earliest"}), []
        try:
            unread = set(consumer.list_topics(topic, timeout=10).topics[topic].partitions)
            consumer.assign([TopicPartition(topic, partition, 0) for partition in unread])
            while unread:
                message = consumer.poll(30)
                assert message is not None, f"{topic} does not answer"
                if message.error() is None:
                    messages.append((message.key(), message.value()))
                else:
                    assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
                    unread.discard(message.partition())
            return messages
        finally:
            consumer.close()
