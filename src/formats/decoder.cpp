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
  switch (format.kind) {
    case FormatKind::Debezium:
      return std::make_unique<DebeziumDecoder>(table, format, fields);
    case FormatKind::Canal:
      return std::make_unique<CanalDecoder>(table, format, fields);
    case FormatKind::Maxwell:
      return std::make_unique<MaxwellDecoder>(table, format, fields);
    default:
      return make_row_decoder(table, format, fields);
  }
}

std::unique_ptr<RowDecoder> make_row_decoder(const ExternalTable& table, const Format& format,
                                             const FieldList& fields) {
  if (format.kind == FormatKind::Csv) return std::make_unique<CsvDecoder>(table, format, fields);
  return std::make_unique<JsonDecoder>(table, fields);
}

void check_decoding(const ExternalTable& table, const Format& format,
                    std::vector<std::string> metadata_keys) {
  FieldNames(physical_fields(table), table.options).check_renames(table.options);
  make_decoder(table, format, physical_fields(table));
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
