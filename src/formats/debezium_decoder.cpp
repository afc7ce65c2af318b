#include "formats/debezium_decoder.h"

namespace widen {
namespace {

constexpr size_t kMostSchemas = 64;

}  // namespace

DebeziumDecoder::DebeziumDecoder(const ExternalTable& table, const Format& format, const FieldList& fields)
    : EnvelopeDecoder(table, format, fields), fields_(fields), no_cells_(fields.size()) {}

void DebeziumDecoder::decode(std::string_view record, ChangeBuilder& out) {
  if (record == "null") return;  // a tombstone, as kcat and the console consumer print it
  for (const auto& schema : schemas_) {
    if (!record.starts_with(schema->prefix) || !record.ends_with("}}")) continue;
    const std::string_view payload =
        record.substr(schema->prefix.size(), record.size() - schema->prefix.size() - 1);
    const JsonNode* change = nullptr;
    if (out.attempt([&] { change = &parser_.parse(payload); })) break;
    return decode_change(*change, record, schema.get(), out);
  }
  const JsonNode& root = parser_.parse(record);
  if (!root["op"].is_null()) return decode_change(root, record, nullptr, out);

  const JsonNode& payload = root["payload"];
  const JsonNode& schema = root["schema"];
  if (payload.is_null()) {
    if (payload.key.empty()) refuse_operation("op", root["op"], "debezium-json");
    return;  // a tombstone
  }
  if (schema.is_null()) return decode_change(payload, record, nullptr, out);
  if (&schema < &payload && payload.kind == RawKind::Object && payload.text.end() + 1 == record.end()) {
    return decode_change(payload, record, remember({record.begin(), payload.text.begin()}), out);
  }
  unusual_schema_.wire_types.clear();
  decode_change(payload, record, &unusual_schema_, out);
}

void DebeziumDecoder::decode_change(const JsonNode& change, std::string_view record, KnownSchema* schema,
                                    ChangeBuilder& out) {
  const JsonNode& op = change["op"];
  const JsonNode& before = change["before"];
  const JsonNode& after = change["after"];
  const JsonNode& source = change["source"];
  if (!is_included(source, "db", "table") || op.text == "m") return;
  if (op.text == "t") refuse_emptying("TRUNCATE");
  if (!open(change, after.is_null() ? before : after, out)) return;
  use_schema(schema, record, out);

  const JsonNode& source_time = source["ts_ms"];
  const int64_t time = commit_time(source_time.is_null() ? change["ts_ms"] : source_time, kMicrosPerMilli);
  // Older releases mark a snapshot's rows only in the source block.
  const std::string_view snapshot = source["snapshot"].text;
  if (op.text == "r") {
    // An incremental snapshot reads rows that may have a history already.
    out.add(ChangeKind::Upsert, new_rows_.read(after), snapshot == "incremental" ? time : kSinceAlways);
  } else if (op.text == "c") {
    out.add(ChangeKind::Upsert, new_rows_.read(after),
            snapshot == "true" || snapshot == "last" ? kSinceAlways : time);
  } else if (op.text == "u") {
    out.add_update(before.is_null() ? no_cells_ : old_rows_.read(before), new_rows_.read(after), time);
  } else if (op.text == "d") {
    out.add(ChangeKind::Delete, before.is_null() ? no_cells_ : old_rows_.read(before),
            time == kSinceAlways ? kNoCommitTime : time);
  } else {
    refuse_operation("op", op, "debezium-json");
  }
}

DebeziumDecoder::KnownSchema* DebeziumDecoder::remember(std::string_view prefix) {
  if (schemas_.size() == kMostSchemas) {
    schemas_.erase(schemas_.begin());
    schema_in_use_.reset();
  }
  return schemas_.emplace_back(std::make_unique<KnownSchema>(KnownSchema{std::string(prefix)})).get();
}

void DebeziumDecoder::use_schema(KnownSchema* schema, std::string_view record, ChangeBuilder& out) {
  if (schema != nullptr && schema->wire_types.empty()) {
    schema_in_use_.reset();
    schema->wire_types = read_wire_types(schema_parser_.parse(record)["schema"]);
  }
  if (std::exchange(schema_in_use_, schema) == std::optional<const KnownSchema*>(schema)) return;
  for (size_t column = 0; column < fields_.size(); ++column) {
    if (fields_[column].empty()) continue;
    out.set_wire_type(column,
                      schema != nullptr ? schema->wire_types[column] : WireType{WireType::Meaning::Unknown});
  }
}

std::vector<WireType> DebeziumDecoder::read_wire_types(const JsonNode& schema) const {
  std::vector<const JsonNode*> descriptions;
  std::vector<std::string_view> names;
  for (const JsonNode& part : schema["fields"]) {
    if (part["field"].text != "after") continue;
    for (const JsonNode& description : part["fields"]) {
      descriptions.push_back(&description);
      names.push_back(description["field"].text);
    }
  }
  std::vector<WireType> wire_types;
  for (const size_t place : new_rows_.names().match(names)) {
    wire_types.push_back(place == kNoField ? WireType{WireType::Meaning::Unknown}
                                           : wire_type_of(*descriptions[place]));
  }
  return wire_types;
}

}  // namespace widen
