#include "formats/envelope_decoder.h"

#include <fmt/core.h>

#include <array>

namespace widen {
namespace {

constexpr auto kDebeziumFields = std::to_array<EnvelopeField>({
    {"source.timestamp", "source.ts_ms", WireType::epoch_millis()},
    {"ingestion-timestamp", "ts_ms", WireType::epoch_millis()},
    {"source.database", "source.db"},
    {"source.schema", "source.schema"},
    {"source.table", "source.table"},
    {"source.properties", "source"},
});

constexpr auto kCanalFields = std::to_array<EnvelopeField>({
    {"event-timestamp", "es", WireType::epoch_millis()},
    {"ingestion-timestamp", "ts", WireType::epoch_millis()},
    {"database", "database"},
    {"table", "table"},
    {"pk-names", "pkNames"},
    {"sql-type", "sqlType"},
});

constexpr auto kMaxwellFields = std::to_array<EnvelopeField>({
    {"ingestion-timestamp", "ts", WireType::epoch_seconds()},
    {"database", "database"},
    {"table", "table"},
    {"primary-key-columns", "primary_key_columns"},
});

std::unique_ptr<RE2> compile(const std::optional<std::string>& pattern) {
  return pattern ? std::make_unique<RE2>(*pattern) : nullptr;
}

}  // namespace

std::span<const EnvelopeField> envelope_fields(FormatKind kind) {
  if (kind == FormatKind::Debezium) return kDebeziumFields;
  if (kind == FormatKind::Canal) return kCanalFields;
  if (kind == FormatKind::Maxwell) return kMaxwellFields;
  return {};
}

EnvelopeDecoder::EnvelopeDecoder(const ExternalTable& table, const Format& format, const FieldList& fields)
    : new_rows_(fields, table.options),
      old_rows_(fields, table.options),
      versions_(table.options),
      database_pattern_(compile(format.database_pattern)),
      table_pattern_(compile(format.table_pattern)) {
  for (size_t column = 0; column < table.metadata_keys.size(); ++column) {
    const std::string& key = table.metadata_keys[column];
    for (const EnvelopeField& field : envelope_fields(format.kind)) {
      if (key == field.key || key == fmt::format("value.{}", field.key))
        metadata_.emplace_back(column, field);
    }
  }
}

bool EnvelopeDecoder::is_included(const JsonNode& origin, std::string_view database_field,
                                  std::string_view table_field) const {
  return (!table_pattern_ || RE2::FullMatch(origin[table_field].text, *table_pattern_)) &&
         (!database_pattern_ || RE2::FullMatch(origin[database_field].text, *database_pattern_));
}

bool EnvelopeDecoder::open(const JsonNode& envelope, const JsonNode& row, ChangeBuilder& out) {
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
  const Cells& after = new_rows_.read(row);
  patched_ = after;
  if (!old.is_null()) {
    const Cells& changed = old_rows_.read(old);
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

void EnvelopeDecoder::refuse_emptying(std::string_view statement) {
  throw Malformed(fmt::format(
      "the message is a {} of the source table, which does not say which rows are gone. Start after it with "
      "fresh state; or, to keep the rows, pass over it with 'errors.dead-letter'",
      statement));
}

void EnvelopeDecoder::refuse_operation(std::string_view field, const JsonNode& value,
                                       std::string_view format) {
  throw Malformed(fmt::format("the field '{}' is {}, so this is no change in the format '{}'", field,
                              value.is_null() ? "missing" : excerpt(value.text), format));
}

}  // namespace widen
