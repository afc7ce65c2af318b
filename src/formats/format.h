#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/options.h"
#include "formats/csv_dialect.h"
#include "formats/spellings.h"

namespace widen {

enum class FormatKind { Json, Csv, Debezium, Canal, Maxwell };

/// How Debezium writes a DECIMAL in a message without a schema.
enum class DecimalHandling { Unknown, Base64, Plain };

/// A format, with its options.
struct Format {
  FormatKind kind = FormatKind::Json;
  /// What the names of its options start with, such as "value.json.".
  std::string prefix;

  bool ignores_parse_errors = false;
  bool fails_on_missing_field = false;
  Spellings spellings;
  DecimalHandling decimals = DecimalHandling::Unknown;
  /// Regular expressions for the origin of a change.
  std::optional<std::string> database_pattern;
  std::optional<std::string> table_pattern;

  bool writes_iso_times = false;
  bool writes_null_fields = true;

  CsvDialect csv;

  bool is_changelog() const { return kind != FormatKind::Json && kind != FormatKind::Csv; }
};

/// Declares `option` ('format', 'value.format' or 'key.format') and the options of the format it names.
void declare_format_options(Options& options, const std::string& option);
Format read_format(const Options& options, const std::string& option);

}  // namespace widen
