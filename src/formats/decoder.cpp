#include "formats/decoder.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "formats/canal_decoder.h"
#include "formats/csv_decoder.h"
#include "formats/debezium_decoder.h"
#include "formats/json_decoder.h"
#include "formats/maxwell_decoder.h"

namespace widen {

void declare_schema_options(Options& options) {
  options.declare({"schema.version-field", "schema.version", "schema.renamed"});
}

std::unique_ptr<Decoder> make_decoder(const ExternalTable& table, const Format& format,
                                      const FieldList& fields) {
  if (format.is_changelog()) return make_envelope_decoder(table, format, fields);
  return make_row_decoder(table, format, fields);
}

std::unique_ptr<EnvelopeDecoder> make_envelope_decoder(const ExternalTable& table, const Format& format,
                                                       const FieldList& fields) {
  if (format.kind == FormatKind::Canal) return std::make_unique<CanalDecoder>(table, format, fields);
  if (format.kind == FormatKind::Maxwell) return std::make_unique<MaxwellDecoder>(table, format, fields);
  return std::make_unique<DebeziumDecoder>(table, format, fields);
}

std::unique_ptr<RowDecoder> make_row_decoder(const ExternalTable& table, const Format& format,
                                             const FieldList& fields) {
  if (format.kind == FormatKind::Csv) return std::make_unique<CsvDecoder>(table, format, fields);
  return std::make_unique<JsonDecoder>(table, fields);
}

void check_decoding(const ExternalTable& table, const Format& format,
                    std::vector<std::string> metadata_keys) {
  const FieldList fields = physical_fields(table);
  make_decoder(table, format, fields);
  // The options of a table that follows its messages may name columns of another time.
  if (table.origins.empty()) {
    FieldNames(fields, table.options).check_renames(table.options);
    for (const std::string& name : format.unsigned_columns.value_or(FieldList())) {
      if (std::ranges::count(fields, name) > 0) continue;
      throw UsageError(table.options.place(format.prefix + "unsigned-columns"),
                       fmt::format("{} is not a column", excerpt(name)), suggest(name, fields));
    }
  }
  std::vector<std::string> keys = std::move(metadata_keys);
  for (const EnvelopeField& field : envelope_fields(format.kind))
    keys.push_back(fmt::format("value.{}", field.key));
  for (const std::string& key : table.metadata_keys) {
    if (key.empty() || std::ranges::count(keys, key) > 0 || std::ranges::count(keys, "value." + key) > 0)
      continue;
    const std::string nearest = suggest(key, keys);
    throw UsageError(table.place, fmt::format("{} has no metadata {}", table.name, excerpt(key)),
                     nearest.empty() ? fmt::format("It has: {}.", absl::StrJoin(keys, ", ")) : nearest);
  }
}

}  // namespace widen
