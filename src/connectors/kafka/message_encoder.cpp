#include "connectors/kafka/message_encoder.h"

#include <fmt/core.h>

namespace widen::kafka {
namespace {

FieldList without_hidden_key(const TargetTable& table, FieldList fields) {
  if (table.hidden_key) fields.back().clear();
  return fields;
}

}  // namespace

MessageEncoder::MessageEncoder(const TargetTable& table, const MessageShape& shape)
    : upserts_(shape.upserts),
      value_encoder_(table, shape.value_format, without_hidden_key(table, shape.value_fields)) {
  if (shape.key_format) {
    key_encoder_.emplace(table, *shape.key_format, shape.key_fields, shape.key_columns);
  } else if (shape.value_format.is_changelog() && !table.key.empty()) {
    // The changes of one row must stay in one partition, and so in order.
    key_encoder_.emplace(table, Format{}, physical_fields(table), table.key);
  }
  for (size_t column = 0; column < table.metadata_keys.size(); ++column) {
    const Field& field = table.columns[column];
    if (table.metadata_keys[column].empty()) continue;
    if (table.metadata_keys[column] != "timestamp" || !field.type.is_timestamp()) {
      throw UsageError(
          table.place, fmt::format("cannot write the metadata column {}", excerpt(field.name)),
          "Only 'timestamp' can be written, from a TIMESTAMP or TIMESTAMP_LTZ. Declare others VIRTUAL.");
    }
    timestamp_column_ = column;
    if (field.type.id == TypeId::Timestamp) timestamp_zone_ = table.zone;
  }
}

OutgoingMessage MessageEncoder::encode(RowRef before, RowRef after) {
  OutgoingMessage message;
  if (key_encoder_) {
    key_.clear();
    key_encoder_->append({}, after ? after : before, key_);
    message.key = key_;
  }
  if (after || !upserts_) {
    value_.clear();
    value_encoder_.append(before, after, value_);
    message.value = value_;
  }
  if (timestamp_column_ && after && !(*after.batch)[*timestamp_column_].is_null(after.row)) {
    const int64_t time =
        timestamp_zone_.to_instant((*after.batch)[*timestamp_column_].at<int64_t>(after.row));
    if (time < 0) throw RunError("cannot write a Kafka message with a timestamp before 1970");
    message.epoch_millis = time / kMicrosPerMilli;
  }
  return message;
}

}  // namespace widen::kafka
