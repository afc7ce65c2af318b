#include "formats/envelope_decoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace widen {
namespace {

constexpr auto kDebeziumFields = std::to_array<EnvelopeField>({
    {"source.timestamp", "source.ts_ms", WireType::epoch_millis()},
    {"ingestion-timestamp", "ts_ms", WireType::epoch_millis()},
    {"source.database", "source.db"},
    {"source.schema", "source.schema"},
    {"source.table", "source.table"},
    {"database_name", "source.db"},
    {"table_name", "source.table"},
    {"source.properties", "source"},
});

constexpr auto kCanalFields = std::to_array<EnvelopeField>({
    {"event-timestamp", "es", WireType::epoch_millis()},
    {"ingestion-timestamp", "ts", WireType::epoch_millis()},
    {"database", "database"},
    {"table", "table"},
    {"database_name", "database"},
    {"table_name", "table"},
    {"pk-names", "pkNames"},
    {"sql-type", "sqlType"},
});

constexpr auto kMaxwellFields = std::to_array<EnvelopeField>({
    {"ingestion-timestamp", "ts", WireType::epoch_seconds()},
    {"database", "database"},
    {"table", "table"},
    {"database_name", "database"},
    {"table_name", "table"},
    {"primary-key-columns", "primary_key_columns"},
});

}  // namespace

std::span<const EnvelopeField> envelope_fields(FormatKind kind) {
  if (kind == FormatKind::Debezium) return kDebeziumFields;
  if (kind == FormatKind::Canal) return kCanalFields;
  if (kind == FormatKind::Maxwell) return kMaxwellFields;
  return {};
}

EnvelopeDecoder::EnvelopeDecoder(const ExternalTable& table, const Format& format, const FieldList& fields)
    : declared_readers_{{fields, table.options}, {fields, table.options}},
      versions_(table.options),
      filter_(format) {
  for (size_t column = 0; column < table.metadata_keys.size(); ++column) {
    const std::string& key = table.metadata_keys[column];
    for (const EnvelopeField& field : envelope_fields(format.kind)) {
      if (key == field.key || key == fmt::format("value.{}", field.key))
        metadata_.emplace_back(column, field);
    }
  }
}

void EnvelopeDecoder::decode(std::string_view record, ChangeBuilder& out) {
  open(record);
  apply(out);
}

const Envelope& EnvelopeDecoder::open(std::string_view record) {
  envelope_ = parse(record);
  // A statement may be about other tables than the one that its message names.
  if (envelope_.kind == Envelope::Kind::Nothing || envelope_.kind == Envelope::Kind::Statement)
    return envelope_;
  shard_.clear();
  for (const std::string_view part : {envelope_.database, envelope_.schema}) {
    if (!part.empty() && !envelope_.table.empty()) (shard_ += part) += '.';
  }
  shard_ += envelope_.table;
  if (!is_included()) envelope_.kind = Envelope::Kind::Nothing;
  return envelope_;
}

bool EnvelopeDecoder::is_included() {
  constexpr size_t kMostRemembered = 100'000;
  if (shard_.empty()) return filter_.includes(envelope_.database, "");
  if (included_.size() == kMostRemembered) included_.clear();
  const auto [entry, is_new] = included_.try_emplace(shard_);
  if (is_new) entry->second = filter_.includes(envelope_.database, envelope_.table);
  return entry->second;
}

void EnvelopeDecoder::apply(ChangeBuilder& out) {
  if (envelope_.kind == Envelope::Kind::Nothing) return;
  if (envelope_.kind == Envelope::Kind::Statement) return out.count("statements without rows skipped");
  out.set_shard(shard_);
  if (envelope_.kind == Envelope::Kind::Rows) return add_rows(out);
  if (envelope_.kind == Envelope::Kind::Drop && !filter_.has_patterns()) {
    throw Malformed(
        "the message is a DROP of the source table. To keep its rows, pass over it with "
        "'errors.dead-letter'; "
        "if it is one of several shards, name those with a pattern in 'table.include'");
  }
  out.empty_shard(moment().commit_time());
}

void EnvelopeDecoder::use_fields(size_t number, const FieldList& fields) {
  auto found = other_readers_.find(number);
  if (found == other_readers_.end())
    found = other_readers_.emplace(number, Readers{{fields, Options()}, {fields, Options()}}).first;
  readers_ = &found->second;
}

bool EnvelopeDecoder::admit(const JsonNode& envelope, const JsonNode& row, ChangeBuilder& out) {
  if (!versions_.field().empty()) {
    const JsonNode& version = envelope.at_path(versions_.field());
    if (!versions_.admit(version.is_null() ? row.at_path(versions_.field()) : version, out)) return false;
  }
  for (const auto& [column, field] : metadata_) {
    out.set_wire_type(column, field.wire);
    out.set_context(column, &envelope.at_path(field.path));
  }
  return true;
}

void EnvelopeDecoder::add_patch(const JsonNode& row, const JsonNode& old, int64_t commit_time,
                                ChangeBuilder& out) {
  const Cells& after = readers_->new_rows.read(row);
  patched_ = after;
  if (!old.is_null()) {
    const Cells& changed = readers_->old_rows.read(old);
    for (size_t column = 0; column < changed.size(); ++column) {
      if (changed[column] != nullptr) patched_[column] = changed[column];
    }
  }
  out.add_update(patched_, after, commit_time);
}

int64_t EnvelopeDecoder::commit_time(const JsonNode& count, int64_t unit) {
  constexpr int64_t kYear10000 = 253'402'300'800 * kMicrosPerSecond;
  if (count.is_null()) return kNoCommitTime;
  const Int128 micros = Int128{count.integer()} * unit;
  if (micros < 0 || micros >= kYear10000) {
    throw Malformed(fmt::format("the field {} is {}, which is no time in {} since 1970", excerpt(count.key),
                                count.text, unit == kMicrosPerSecond ? "seconds" : "milliseconds"));
  }
  return micros == 0 ? kSinceAlways : static_cast<int64_t>(micros);
}

Moment EnvelopeDecoder::moment_of(const JsonNode& committed, const JsonNode& sent, const JsonNode& sequence) {
  const int64_t commit_micros = std::max<int64_t>(commit_time(committed, kMicrosPerMilli), 0);
  const int64_t sent_micros = std::max<int64_t>(commit_time(sent, kMicrosPerMilli), 0);
  return {commit_micros > 0 ? commit_micros : sent_micros,
          (sent_micros > 0 ? sent_micros : commit_micros) / kMicrosPerMilli,
          sequence.kind == RawKind::Number ? sequence.integer() : 0};
}

void EnvelopeDecoder::refuse_operation(std::string_view field, const JsonNode& value,
                                       std::string_view format) {
  throw Malformed(fmt::format("the field '{}' is {}, so this is no change in the format '{}'", field,
                              value.is_null() ? "missing" : excerpt(value.text), format));
}

}  // namespace widen
