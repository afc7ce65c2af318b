#include "formats/debezium_decoder.h"

namespace widen {
namespace {

constexpr size_t kMostSchemas = 256;
/// Only one schema of more is kept.
constexpr size_t kLargeSchemaBytes = size_t{256} << 10;

}  // namespace

DebeziumDecoder::DebeziumDecoder(const ExternalTable& table, const Format& format, const FieldList& fields)
    : EnvelopeDecoder(table, format, fields), format_(format), fields_(fields), no_cells_(fields.size()) {}

Envelope DebeziumDecoder::parse(std::string_view record) {
  record_ = record;
  // A tombstone is "null" as kcat and the console consumer print it.
  if (record == "null" || !find_change()) return {};
  const std::string_view op = (*change_)["op"].text;
  if (op == "m") return {};
  const JsonNode& source = (*change_)["source"];
  return {.kind = op == "t" ? Envelope::Kind::Truncate : Envelope::Kind::Rows,
          .database = source["db"].text,
          .schema = source["schema"].text,
          .table = source["table"].text};
}

bool DebeziumDecoder::find_change() {
  for (const auto& schema : schemas_) {
    if (!record_.starts_with(schema->prefix) || !record_.ends_with("}}")) continue;
    try {
      change_ =
          &parser_.parse(record_.substr(schema->prefix.size(), record_.size() - schema->prefix.size() - 1));
      schema_ = schema.get();
      return true;
    } catch (const Malformed&) {
      break;  // more may follow the payload
    }
  }
  const JsonNode& root = parser_.parse(record_);
  change_ = &root;
  schema_ = nullptr;
  if (!root["op"].is_null()) return true;

  const JsonNode& payload = *(change_ = &root["payload"]);
  const JsonNode& schema = root["schema"];
  if (payload.is_null() && payload.key.empty()) refuse_operation("op", root["op"], "debezium-json");
  if (payload.is_null() || schema.is_null()) return !payload.is_null();
  if (&schema < &payload && payload.kind == RawKind::Object && payload.text.end() + 1 == record_.end()) {
    schema_ = remember({record_.begin(), payload.text.begin()});
  } else {
    unusual_schema_ = {std::string(schema.text)};
    schema_ = &unusual_schema_;
  }
  return true;
}

Moment DebeziumDecoder::moment() const {
  const JsonNode& source = (*change_)["source"];
  return moment_of(source["ts_ms"], (*change_)["ts_ms"],
                   source["pos"].is_null() ? source["lsn"] : source["pos"]);
}

const JsonNode& DebeziumDecoder::row_schema() {
  for (const JsonNode& part : schema_parser_.parse(record_)["schema"]["fields"]) {
    if (part["field"].text == "after") return part;
  }
  return kAbsentNode;
}

void DebeziumDecoder::add_rows(ChangeBuilder& out) {
  const JsonNode& change = *change_;
  const JsonNode& op = change["op"];
  const JsonNode& before = change["before"];
  const JsonNode& after = change["after"];
  const JsonNode& source = change["source"];
  if (!admit(change, after.is_null() ? before : after, out)) return;
  use_schema(out);

  const JsonNode& source_time = source["ts_ms"];
  const int64_t time = commit_time(source_time.is_null() ? change["ts_ms"] : source_time, kMicrosPerMilli);
  // Older releases mark a snapshot's rows only in the source block.
  const std::string_view snapshot = source["snapshot"].text;
  if (op.text == "r") {
    // An incremental snapshot reads rows that may have a history already.
    out.add(ChangeKind::Upsert, readers_->new_rows.read(after),
            snapshot == "incremental" ? time : kSinceAlways);
  } else if (op.text == "c") {
    out.add(ChangeKind::Upsert, readers_->new_rows.read(after),
            snapshot == "true" || snapshot == "last" ? kSinceAlways : time);
  } else if (op.text == "u") {
    out.add_update(before.is_null() ? no_cells_ : readers_->old_rows.read(before),
                   readers_->new_rows.read(after), time);
  } else if (op.text == "d") {
    out.add(ChangeKind::Delete, before.is_null() ? no_cells_ : readers_->old_rows.read(before),
            time == kSinceAlways ? kNoCommitTime : time);
  } else {
    refuse_operation("op", op, "debezium-json");
  }
}

DebeziumDecoder::KnownSchema* DebeziumDecoder::remember(std::string_view prefix) {
  const auto is_large = [](const auto& schema) { return schema->prefix.size() > kLargeSchemaBytes; };
  std::erase_if(schemas_, is_large);
  if (schemas_.size() == kMostSchemas) schemas_.erase(schemas_.begin());
  return schemas_.emplace_back(std::make_unique<KnownSchema>(KnownSchema{std::string(prefix)})).get();
}

void DebeziumDecoder::use_schema(ChangeBuilder& out) {
  if (schema_ != nullptr && schema_->matched_by != readers_) {
    schema_in_use_.reset();
    schema_->wire_types = read_wire_types();
    schema_->matched_by = readers_;
  }
  if (std::exchange(schema_in_use_, schema_) == std::optional<const KnownSchema*>(schema_)) return;
  for (size_t column = 0; column < fields_.size(); ++column) {
    if (fields_[column].empty()) continue;
    out.set_wire_type(
        column, schema_ != nullptr ? schema_->wire_types[column] : WireType{WireType::Meaning::Unknown});
  }
}

std::vector<WireType> DebeziumDecoder::read_wire_types() {
  std::vector<const JsonNode*> descriptions;
  std::vector<std::string_view> names;
  for (const JsonNode& description : row_schema()["fields"]) {
    descriptions.push_back(&description);
    names.push_back(description["field"].text);
  }
  std::vector<WireType> wire_types;
  for (const size_t place : readers_->new_rows.names().match(names)) {
    wire_types.push_back(place == kNoField ? WireType{WireType::Meaning::Unknown}
                                           : wire_type_of(*descriptions[place]));
  }
  return wire_types;
}

}  // namespace widen
