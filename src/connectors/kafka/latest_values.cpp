#include "connectors/kafka/latest_values.h"

#include "connectors/kafka/consumer.h"
#include "connectors/kafka/message_decoder.h"
#include "formats/read_back.h"

namespace widen::kafka {

void read_latest_values(const TargetTable& table, const BatchVisitor& visit) {
  constexpr size_t kRowsPerBatch = 8192;
  const Properties properties = read_properties(table);
  const std::string topic = table.options.required("topic");
  Consumer consumer(properties);
  std::vector<Partition> partitions;
  for (int32_t number = consumer.client().topics(topic)[topic]; number > 0; --number)
    partitions.push_back({topic, number - 1});
  RangeReader reader(properties, {}, consumer.client().offsets_at(partitions, RD_KAFKA_OFFSET_END));

  const SourceTable source = as_source(table);
  MessageShape shape = read_shape(table, true);
  shape.value_format = for_reading_back(shape.value_format);
  shape.key_format = for_reading_back(shape.key_format.value());
  // A row belongs to the key of its message, whatever its value says.
  for (const size_t column : shape.key_columns) {
    if (shape.value_format.kind != FormatKind::Csv ||
        (table.hidden_key && column + 1 == table.columns.size()))
      shape.value_fields[column].clear();
  }
  const TableFacts no_facts;
  MessageDecoder decoder(source, shape, no_facts);
  LatestRows latest(table.key);
  const auto flush = [&] {
    SourceBatch batch;
    decoder.finish(batch);
    for (const TableChanges& entry : batch.tables) latest.add(entry.changes);
  };
  while (const rd_kafka_message_t* message = reader.next()) {
    if (decoder.decode(*message)) decoder.delete_key_of(*message);
    if (decoder.rows() >= kRowsPerBatch) flush();
  }
  flush();
  latest.visit(visit);
}

}  // namespace widen::kafka
