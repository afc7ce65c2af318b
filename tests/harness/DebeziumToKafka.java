import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Does a Kafka Connect worker's job for one connector. Each record goes to its topic as JsonConverter writes
 * it by default, and to TOPIC.bare without its schema.
 *
 * <p>usage: java DebeziumToKafka.java CONNECTOR.properties BROKER
 */
public class DebeziumToKafka {
  record Output(String suffix, JsonConverter keys, JsonConverter values) {
    Output(String suffix, Map<String, ?> settings) {
      this(suffix, new JsonConverter(), new JsonConverter());
      keys.configure(settings, true);
      values.configure(settings, false);
    }

    ProducerRecord<byte[], byte[]> convert(SourceRecord change) {
      return new ProducerRecord<>(
          change.topic() + suffix,
          keys.fromConnectData(change.topic(), change.keySchema(), change.key()),
          values.fromConnectData(change.topic(), change.valueSchema(), change.value()));
    }
  }

  public static void main(String[] arguments) throws Exception {
    var connector = new Properties();
    connector.load(Files.newBufferedReader(Path.of(arguments[0])));
    var bytes = new ByteArraySerializer();
    var producer = new KafkaProducer<>(Map.<String, Object>of("bootstrap.servers", arguments[1]), bytes, bytes);
    Output[] outputs = {new Output("", Map.of()), new Output(".bare", Map.of("schemas.enable", false))};

    DebeziumEngine.create(Connect.class)
        .using(connector)
        .using((success, message, error) -> exit(new IllegalStateException(message, error)))
        .notifying(event -> {
          for (Output output : outputs) {
            producer.send(output.convert(event.value()), (sent, error) -> {
              if (error != null) exit(error);
            });
          }
        })
        .build()
        .run();
  }

  static void exit(Exception cause) {
    cause.printStackTrace();
    Runtime.getRuntime().halt(1);
  }
}
