#pragma once

#include <librdkafka/rdkafka.h>

#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "connectors/kafka/message_shape.h"
#include "connectors/kafka/position.h"
#include "formats/envelope_decoder.h"
#include "formats/schema/table_history.h"
#include "runtime/source.h"

namespace widen::kafka {

/// In the order of MessageDecoder::Metadata.
inline const std::vector<std::string> kMetadataKeys = {"topic",     "partition",      "offset",
                                                       "timestamp", "timestamp-type", "headers"};

/// What earlier messages have told, and later ones are read by.
struct TableFacts {
  Truncations truncations;
  /// If the table declares no columns.
  std::optional<TableHistory> history;
};

/// What a message adds to the TableFacts.
struct News {
  Envelope::Kind kind;
  std::string shard;
  Moment moment;
  /// Of Rows.
  TableShape shape;
  /// Of a Statement.
  std::string sql;
  std::string database;
};

/// Null if a message was decoded.
using Obstacle = std::unique_ptr<std::variant<BadRecord, News>>;

BadRecord bad_record(const rd_kafka_message_t& message, const MessageShape& shape, const Malformed& fault);

/// Turns messages into one table's changes.
class MessageDecoder {
 public:
  /// All must outlive it, and the history must not change.
  MessageDecoder(const SourceTable& table, const MessageShape& shape, const TableFacts& facts);

  /// Adds the message's changes, unless it has an obstacle.
  Obstacle decode(const rd_kafka_message_t& message);
  /// Leaves the key of a bad message without a row, if the key can be read.
  void delete_key_of(const rd_kafka_message_t& message);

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

  struct KnownShape {
    TableShape shape;
    /// Those that have its names and hold its types.
    std::vector<size_t> layouts;
  };

  Obstacle add_changes(const rd_kafka_message_t& message);
  Obstacle add_envelope(const rd_kafka_message_t& message, std::string_view value);
  Obstacle news(const Envelope& envelope, const TableShape& shape = {}) const;
  const KnownShape& known_shape();
  void use_layout(size_t layout);
  std::optional<int64_t> truncated_since(const rd_kafka_message_t& message) const;
  void read_key(const rd_kafka_message_t& message);
  static const RawValue* read_metadata(const rd_kafka_message_t& message, MetadataColumn& column);

  const SourceTable& table_;
  const MessageShape& shape_;
  const TableFacts& facts_;
  ChangeBuilder builder_;
  /// The value has one of these two.
  std::unique_ptr<RowDecoder> row_decoder_;
  std::unique_ptr<EnvelopeDecoder> envelope_decoder_;
  std::unique_ptr<RowDecoder> key_decoder_;
  std::vector<MetadataColumn> metadata_;
  PaddedRecord key_;
  PaddedRecord value_;
  Cells no_cells_;
  /// By EnvelopeDecoder::description().
  std::map<std::string, KnownShape, std::less<>> shapes_;
  std::map<size_t, TableHistory::Reading> readings_;
};

}  // namespace widen::kafka
