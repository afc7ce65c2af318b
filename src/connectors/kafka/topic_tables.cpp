#include "connectors/kafka/topic_tables.h"

#include <fmt/core.h>

#include "connectors/kafka/consumer.h"
#include "formats/envelope_decoder.h"

namespace widen::kafka {
namespace {

/// Opens messages without reading their rows.
class Inspector {
 public:
  explicit Inspector(const ExternalTable& table)
      : format_(read_value_format(table.options)), decoder_(make_envelope_decoder(table, format_, {})) {}

  /// Calls `visit(envelope, decoder)`, if the message is a change. A bad one is left for the source to
  /// report.
  template <typename Visit>
  void inspect(const rd_kafka_message_t& message, Visit visit) {
    try {
      visit(decoder_->open(record_.assign(record_of(message.payload, message.len))), *decoder_);
    } catch (const Malformed&) {
    }
  }

  /// Debezium's message has the primary key as its own.
  std::vector<std::string> key_fields(const rd_kafka_message_t& message) {
    std::vector<std::string> names;
    try {
      const JsonNode& key = key_parser_.parse_copy(record_of(message.key, message.key_len));
      for (const JsonNode& field : key["payload"].kind == RawKind::Object ? key["payload"] : key) {
        if (!field.key.starts_with("__dbz__")) names.emplace_back(field.key);
      }
    } catch (const Malformed&) {
    }
    return names;
  }

 private:
  Format format_;
  std::unique_ptr<EnvelopeDecoder> decoder_;
  PaddedRecord record_;
  JsonParser key_parser_;
};

enum class Pick { Oldest, Newest };

[[noreturn]] void refuse_untyped(const ExternalTable& table, const Format& format) {
  throw UsageError(table.place, fmt::format("{} has no columns, and its messages name no types", table.name),
                   format.kind == FormatKind::Canal
                       ? "List the columns, or send messages that have Canal's field mysqlType."
                       : "List the columns, or set value.converter.schemas.enable=true in Debezium.");
}

/// Learns one of the messages with rows in these ranges.
std::optional<TableHistory> history_in(const ExternalTable& table, const Offsets& from, const Offsets& to,
                                       Pick pick) {
  const Format format = read_value_format(table.options);
  const TableHistory blank(table.options, format, "");
  Inspector inspector(table);
  RangeReader reader(read_properties(table), from, to);
  std::optional<TableHistory> history;
  Moment picked;
  int64_t picked_timestamp = INT64_MAX;
  while (const rd_kafka_message_t* message = reader.next()) {
    const int64_t timestamp = rd_kafka_message_timestamp(message, nullptr);
    inspector.inspect(*message, [&](const Envelope& envelope, EnvelopeDecoder& decoder) {
      if (envelope.kind != Envelope::Kind::Rows) return;
      if (decoder.description().empty()) refuse_untyped(table, format);
      if (!history || decoder.moment().is_before(picked) == (pick == Pick::Oldest)) {
        TableShape shape = decoder.shape();
        if (format.kind == FormatKind::Debezium) shape.key = inspector.key_fields(*message);
        TableHistory found = blank;
        found.learn(decoder.shard(), decoder.moment(), shape);
        history = std::move(found);
        picked = decoder.moment();
        picked_timestamp = timestamp;
      }
      if (pick == Pick::Oldest) reader.leave(partition_of(*message));
    });
    // It may hold only other tables.
    if (pick == Pick::Oldest && timestamp > picked_timestamp) reader.leave(partition_of(*message));
  }
  return history;
}

}  // namespace

bool describes_itself(const Format& format) {
  return format.kind == FormatKind::Canal || format.kind == FormatKind::Debezium;
}

TableHistory history_at(const ExternalTable& table, const Position& position) {
  if (!position.tables.empty()) return {table.options, read_value_format(table.options), position.tables};
  const Scan scan = read_scan(table.options);
  Consumer consumer(read_properties(table));
  const std::vector<Partition> partitions = scan.find_partitions(consumer.client());
  const Offsets oldest = consumer.client().offsets_at(partitions, RD_KAFKA_OFFSET_BEGINNING);
  Offsets to = consumer.client().offsets_at(partitions, RD_KAFKA_OFFSET_END);
  Offsets from = position.next.empty() ? scan.start.resolve(consumer.client(), partitions) : position.next;
  // The nearer a message is to the start, the likelier it has the columns of that time.
  constexpr int64_t kGrowth = 16;
  constexpr int64_t kMostPerStep = 65'536;
  Pick pick = Pick::Oldest;
  for (int64_t step = kGrowth;; step = std::min(step * kGrowth, kMostPerStep), pick = Pick::Newest) {
    if (std::optional<TableHistory> history = history_in(table, from, to, pick)) return std::move(*history);
    bool has_more = false;
    for (auto& [partition, end] : to) {
      end = std::min(end, from[partition]);
      from[partition] = end - step;
      has_more = has_more || end > oldest.at(partition);
    }
    if (!has_more)
      throw Unavailable(fmt::format("no message in Kafka tells the columns of {} yet", table.name));
  }
}

std::optional<TableHistory> with_overtaken_statements(TableHistory history, const ExternalTable& table,
                                                      const std::string& topic, int64_t from,
                                                      const std::string& shard, const Moment& moment,
                                                      const TableShape& shape) {
  const Properties properties = read_properties(table);
  const Partition first{topic, 0};
  Inspector inspector(table);
  RangeReader reader(properties, {{first, from}},
                     Consumer(properties).client().offsets_at({first}, RD_KAFKA_OFFSET_END));
  bool is_explained = false;
  bool is_past = false;
  while (const rd_kafka_message_t* message = is_explained || is_past ? nullptr : reader.next()) {
    inspector.inspect(*message, [&](const Envelope& envelope, const EnvelopeDecoder& decoder) {
      is_past = moment.is_before(decoder.moment());
      if (is_past || envelope.kind != Envelope::Kind::Statement) return;
      history.follow(std::string(envelope.sql), std::string(envelope.database), decoder.moment());
      is_explained = history.layout_at(shard, moment, history.layouts_of(shape)).has_value();
    });
  }
  if (!is_explained) return std::nullopt;
  return history;
}

}  // namespace widen::kafka
