#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
  /// Those that are BIGINT UNSIGNED at the source, if the user has said.
  std::optional<std::vector<std::string>> unsigned_columns;
  /// Regular expressions for the origin of a change.
  std::optional<std::string> database_pattern;
  std::optional<std::string> table_pattern;

  /// The records are a target's own, so none is skipped, and a value that does not fit is NULL.
  bool is_read_back = false;

  bool writes_iso_times = false;
  bool writes_null_fields = true;

  CsvDialect csv;

  bool is_changelog() const { return kind != FormatKind::Json && kind != FormatKind::Csv; }
  bool is_unsigned(const std::string& column) const {
    return unsigned_columns && std::ranges::count(*unsigned_columns, column) > 0;
  }
};

/// Declares `option` ('format', 'value.format' or 'key.format') and the options of the format it names.
void declare_format_options(Options& options, const std::string& option);
Format read_format(const Options& options, const std::string& option);

/// The entries of an option that is a list with commas.
std::vector<std::string> read_names(const Options& options, const std::string& option);

/// The format in which what was written in `format` comes back as it was.
Format for_reading_back(Format format);

}  // namespace widen
