#include "connectors/kafka/message_decoder.h"

#include <fmt/core.h>
#include <unicode/unistr.h>

#include "connectors/kafka/offsets.h"
#include "formats/encoder.h"

namespace widen::kafka {
namespace {

std::string_view bytes_at(const void* start, size_t size) { return {static_cast<const char*>(start), size}; }

/// Producers that read lines often leave the line end on.
std::string_view without_line_end(std::string_view record) {
  check_record_size(record.size());
  while (record.ends_with('\n') || record.ends_with('\r')) record.remove_suffix(1);
  return record;
}

/// Headers are bytes. Those that are not UTF-8 become U+FFFD.
std::string as_utf8(std::string_view bytes) {
  std::string text;
  return icu::UnicodeString::fromUTF8(bytes).toUTF8String(text);
}

std::string headers_as_json(const rd_kafka_message_t& message) {
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return "{}";
  std::string json = "{";
  const char* name = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  for (size_t i = 0; rd_kafka_header_get_all(headers, i, &name, &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR;
       ++i) {
    append_json_string(as_utf8(name), json += i > 0 ? "," : "");
    if (value == nullptr) {
      json += ":null";
    } else {
      append_json_string(as_utf8(bytes_at(value, size)), json += ':');
    }
  }
  return json + '}';
}

}  // namespace

MessageDecoder::MessageDecoder(const SourceTable& table, const MessageShape& shape)
    : shape_(shape),
      builder_(table, shape.value_format),
      value_decoder_(make_decoder(table, shape.value_format, shape.value_fields)),
      key_decoder_(shape.key_format ? make_row_decoder(table, *shape.key_format, shape.key_fields) : nullptr),
      no_cells_(table.columns.size()) {
  for (size_t column = 0; column < table.metadata_keys.size(); ++column) {
    const auto key = std::ranges::find(kMetadataKeys, table.metadata_keys[column]);
    if (key == kMetadataKeys.end() || !table.needed[column]) continue;
    metadata_.push_back({column, static_cast<Metadata>(key - kMetadataKeys.begin())});
    if (metadata_.back().what == Metadata::Timestamp)
      builder_.set_wire_type(column, WireType::epoch_millis());
  }
}

std::optional<BadRecord> MessageDecoder::decode(const rd_kafka_message_t& message) {
  const auto fault = builder_.attempt([&] { add_changes(message); });
  if (!fault) return std::nullopt;
  const Partition partition{rd_kafka_topic_name(message.rkt), message.partition};
  std::string record(bytes_at(message.payload, message.len));
  if (key_decoder_) record.insert(0, fmt::format("{}\t", bytes_at(message.key, message.key_len)));
  return BadRecord{.position = fmt::format("{} offset {}", partition.name(), message.offset),
                   .column = fault->column(),
                   .cause = fault->what(),
                   .record = std::move(record)};
}

void MessageDecoder::add_changes(const rd_kafka_message_t& message) {
  const std::string_view value = without_line_end(bytes_at(message.payload, message.len));
  if (value.empty() && !shape_.upserts) {
    // Debezium follows each delete with such a message. Elsewhere it may be meant as a delete itself.
    if (!shape_.value_format.is_changelog()) builder_.count("messages without a value skipped");
    return;
  }
  for (MetadataColumn& column : metadata_)
    builder_.set_context(column.column, read_metadata(message, column));
  if (key_decoder_) read_key(message);
  if (shape_.upserts) {
    const int64_t millis = rd_kafka_message_timestamp(&message, nullptr);
    builder_.set_commit_time(millis >= 0 && millis < INT64_MAX / kMicrosPerMilli ? millis * kMicrosPerMilli
                                                                                 : kNoCommitTime);
  }
  if (message.payload == nullptr) {
    builder_.add(ChangeKind::Delete, no_cells_, kNoCommitTime);
  } else {
    value_decoder_->decode(value_.assign(value), builder_);
  }
}

void MessageDecoder::read_key(const rd_kafka_message_t& message) {
  try {
    const std::string_view key = without_line_end(bytes_at(message.key, message.key_len));
    const Cells& cells = key.empty() ? no_cells_ : key_decoder_->read_row(key_.assign(key));
    for (const size_t column : shape_.key_columns) builder_.set_context(column, cells[column]);
  } catch (const Malformed& fault) {
    throw Malformed(fmt::format("in the message's key, {}", fault.what()), fault.column());
  }
}

const RawValue* MessageDecoder::read_metadata(const rd_kafka_message_t& message, MetadataColumn& column) {
  rd_kafka_timestamp_type_t type{};
  const int64_t millis = rd_kafka_message_timestamp(&message, &type);
  switch (column.what) {
    case Metadata::Topic:
      return column.value.set_text(rd_kafka_topic_name(message.rkt));
    case Metadata::Partition:
      return column.value.set_number(message.partition);
    case Metadata::Offset:
      return column.value.set_number(message.offset);
    case Metadata::Timestamp:
      return millis < 0 ? &kAbsentNode : column.value.set_number(millis);
    case Metadata::TimestampType:
      return column.value.set_text(type == RD_KAFKA_TIMESTAMP_CREATE_TIME       ? "CreateTime"
                                   : type == RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME ? "LogAppendTime"
                                                                                : "NoTimestampType");
    case Metadata::Headers:
      break;
  }
  return column.value.set_text(headers_as_json(message));
}

void MessageDecoder::finish(SourceBatch& batch) {
  SourceChanges changes = builder_.finish(batch.counts);
  if (changes.rows.rows > 0) batch.tables.push_back({.changes = std::move(changes)});
}

}  // namespace widen::kafka
