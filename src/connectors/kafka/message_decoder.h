#pragma once

#include <librdkafka/rdkafka.h>

#include <optional>

#include "connectors/kafka/message_shape.h"
#include "formats/decoder.h"
#include "runtime/source.h"

namespace widen::kafka {

/// In the order of MessageDecoder::Metadata.
inline const std::vector<std::string> kMetadataKeys = {"topic",     "partition",      "offset",
                                                       "timestamp", "timestamp-type", "headers"};

/// Turns messages into one table's changes.
class MessageDecoder {
 public:
  /// Both must outlive it.
  MessageDecoder(const SourceTable& table, const MessageShape& shape);

  /// Adds the message's changes, or returns it as a bad record.
  std::optional<BadRecord> decode(const rd_kafka_message_t& message);

  size_t rows() const { return builder_.rows(); }
  /// Moves the changes so far into `batch`.
  void finish(SourceBatch& batch);

 private:
  enum class Metadata { Topic, Partition, Offset, Timestamp, TimestampType, Headers };
  struct MetadataColumn {
    size_t column;
    Metadata what;
    OwnedValue value;
  };

  void add_changes(const rd_kafka_message_t& message);
  void read_key(const rd_kafka_message_t& message);
  static const RawValue* read_metadata(const rd_kafka_message_t& message, MetadataColumn& column);

  const MessageShape& shape_;
  ChangeBuilder builder_;
  std::unique_ptr<Decoder> value_decoder_;
  std::unique_ptr<RowDecoder> key_decoder_;
  std::vector<MetadataColumn> metadata_;
  PaddedRecord key_;
  PaddedRecord value_;
  Cells no_cells_;
};

}  // namespace widen::kafka
