#include "connectors/kafka/message_decoder.h"

#include <fmt/core.h>
#include <unicode/unistr.h>

#include "connectors/kafka/consumer.h"
#include "formats/encoder.h"

namespace widen::kafka {
namespace {

std::string_view bytes_at(const void* start, size_t size) { return {static_cast<const char*>(start), size}; }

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

BadRecord bad_record(const rd_kafka_message_t& message, const MessageShape& shape, const Malformed& fault) {
  std::string record(bytes_at(message.payload, message.len));
  if (shape.key_format) record.insert(0, fmt::format("{}\t", bytes_at(message.key, message.key_len)));
  return {.position = fmt::format("{} offset {}", partition_of(message).name(), message.offset),
          .column = fault.column(),
          .cause = fault.what(),
          .record = std::move(record)};
}

MessageDecoder::MessageDecoder(const SourceTable& table, const MessageShape& shape, const TableFacts& facts)
    : table_(table),
      shape_(shape),
      facts_(facts),
      builder_(table, shape.value_format),
      key_decoder_(shape.key_format ? make_row_decoder(table, *shape.key_format, shape.key_fields) : nullptr),
      no_cells_(table.columns.size()) {
  if (shape.value_format.is_changelog()) {
    envelope_decoder_ = make_envelope_decoder(table, shape.value_format, shape.value_fields);
  } else {
    row_decoder_ = make_row_decoder(table, shape.value_format, shape.value_fields);
  }
  for (size_t column = 0; column < table.metadata_keys.size(); ++column) {
    const auto key = std::ranges::find(kMetadataKeys, table.metadata_keys[column]);
    if (key == kMetadataKeys.end() || !table.needed[column]) continue;
    metadata_.push_back({column, static_cast<Metadata>(key - kMetadataKeys.begin())});
    if (metadata_.back().what == Metadata::Timestamp)
      builder_.set_wire_type(column, WireType::epoch_millis());
  }
}

Obstacle MessageDecoder::decode(const rd_kafka_message_t& message) {
  Obstacle obstacle;
  const auto fault = builder_.attempt([&] { obstacle = add_changes(message); });
  if (fault) obstacle = std::make_unique<Obstacle::element_type>(bad_record(message, shape_, *fault));
  return obstacle;
}

void MessageDecoder::delete_key_of(const rd_kafka_message_t& message) {
  builder_.attempt([&] {
    read_key(message);
    builder_.add(ChangeKind::Delete, no_cells_, kNoCommitTime);
  });
}

Obstacle MessageDecoder::add_changes(const rd_kafka_message_t& message) {
  const std::string_view value = record_of(message.payload, message.len);
  if (value.empty() && !shape_.upserts) {
    // Debezium follows each delete with such a message. Elsewhere it may be meant as a delete itself.
    if (!shape_.value_format.is_changelog()) builder_.count("messages without a value skipped");
    return nullptr;
  }
  for (MetadataColumn& column : metadata_)
    builder_.set_context(column.column, read_metadata(message, column));
  if (key_decoder_) read_key(message);
  if (shape_.upserts) {
    const int64_t millis = rd_kafka_message_timestamp(&message, nullptr);
    builder_.set_commit_time(millis >= 0 && millis < INT64_MAX / kMicrosPerMilli ? millis * kMicrosPerMilli
                                                                                 : kNoCommitTime);
  }
  if (envelope_decoder_) return add_envelope(message, value_.assign(value));
  if (message.payload == nullptr) {
    builder_.add(ChangeKind::Delete, no_cells_, kNoCommitTime);
  } else {
    row_decoder_->decode(value_.assign(value), builder_);
  }
  return nullptr;
}

Obstacle MessageDecoder::add_envelope(const rd_kafka_message_t& message, std::string_view value) {
  EnvelopeDecoder& decoder = *envelope_decoder_;
  const Envelope& envelope = decoder.open(value);
  if (facts_.history && envelope.kind == Envelope::Kind::Statement) return news(envelope);
  if (facts_.history && envelope.kind == Envelope::Kind::Rows) {
    const KnownShape& known = known_shape();
    const auto layout = facts_.history->layout_at(decoder.shard(), decoder.moment(), known.layouts);
    if (!layout) return news(envelope, known.shape);
    use_layout(*layout);
  }
  if (envelope.kind == Envelope::Kind::Rows) builder_.set_emptied_at(truncated_since(message));
  decoder.apply(builder_);
  return builder_.take_emptying() ? news(envelope) : nullptr;
}

Obstacle MessageDecoder::news(const Envelope& envelope, const TableShape& shape) const {
  return std::make_unique<Obstacle::element_type>(
      News{envelope.kind, envelope_decoder_->shard(), envelope_decoder_->moment(), shape,
           std::string(envelope.sql), std::string(envelope.database)});
}

const MessageDecoder::KnownShape& MessageDecoder::known_shape() {
  constexpr size_t kMostShapes = 256;
  constexpr size_t kLargeShapeBytes = size_t{256} << 10;
  const std::string_view description = envelope_decoder_->description();
  if (const auto found = shapes_.find(description); found != shapes_.end()) return found->second;
  if (description.empty())
    throw Malformed("the message names no types for its columns, and the table declares none. Declare them");
  KnownShape known{envelope_decoder_->shape()};
  for (const size_t layout : facts_.history->layouts_of(known.shape)) {
    if (facts_.history->holds(layout, known.shape)) known.layouts.push_back(layout);
  }
  if (shapes_.size() == kMostShapes || description.size() > kLargeShapeBytes) shapes_.clear();
  return shapes_.emplace(description, std::move(known)).first->second;
}

void MessageDecoder::use_layout(size_t layout) {
  const auto [entry, is_new] = readings_.try_emplace(layout);
  if (is_new) entry->second = facts_.history->reading(layout, table_);
  envelope_decoder_->use_fields(layout, entry->second.fields);
  builder_.set_fills(&entry->second.fills);
}

std::optional<int64_t> MessageDecoder::truncated_since(const rd_kafka_message_t& message) const {
  const auto found = facts_.truncations.find(envelope_decoder_->shard());
  if (found == facts_.truncations.end()) return std::nullopt;
  const auto& [partition, offset, truncated] = found->second;
  bool is_earlier = message.offset < offset;
  if (message.partition != partition.number || rd_kafka_topic_name(message.rkt) != partition.topic) {
    const Moment moment = envelope_decoder_->moment();
    is_earlier = moment.is_before(truncated);
    if (!is_earlier && !truncated.is_before(moment)) {
      throw Malformed(
          fmt::format("nothing tells whether this change came before or after the TRUNCATE or DROP at {} "
                      "offset {}. To do "
                      "without it, pass over it with 'errors.dead-letter'",
                      partition.name(), offset));
    }
  }
  return is_earlier ? std::optional(truncated.commit_time()) : std::nullopt;
}

void MessageDecoder::read_key(const rd_kafka_message_t& message) {
  try {
    const std::string_view key = record_of(message.key, message.key_len);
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
