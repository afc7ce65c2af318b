#include "formats/format.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <vector>

namespace widen {
namespace {

using Names = std::vector<std::string>;

/// In the order of FormatKind.
const Names kFormatNames = {"json", "csv", "debezium-json", "canal-json", "maxwell-json"};

Format named_format(const Options& options, const std::string& option) {
  options.required(option);
  const std::string name = options.choice(option, kFormatNames);
  const auto kind = static_cast<FormatKind>(std::ranges::find(kFormatNames, name) - kFormatNames.begin());
  return {.kind = kind, .prefix = option.substr(0, option.rfind("format")) + name + "."};
}

Names option_names(const Format& format) {
  Names names = {"ignore-parse-errors", "date-order", "decimal-separator"};
  const auto add = [&](const Names& more) { names.insert(names.end(), more.begin(), more.end()); };
  if (format.kind == FormatKind::Csv) {
    add({"header", "field-delimiter", "quote-character", "disable-quote-character", "escape-character",
         "allow-comments", "null-literal"});
  } else {
    add({"timestamp-format.standard", "encode.ignore-null-fields", "encode.decimal-as-plain-number"});
  }
  if (format.kind == FormatKind::Json) add({"fail-on-missing-field"});
  if (format.kind == FormatKind::Debezium) add({"schema-include", "decimal-handling", "unsigned-columns"});
  if (format.is_changelog()) add({"database.include", "table.include"});
  return names;
}

Names with_prefix(const std::string& prefix, Names names) {
  for (std::string& name : names) name.insert(0, prefix);
  return names;
}

std::optional<std::string> pattern(const Options& options, const std::string& name) {
  auto text = options.find(name);
  if (text && !RE2(*text, RE2::Quiet).ok()) {
    throw UsageError(options.place(name), fmt::format("'{}' is not a regular expression", name),
                     RE2(*text, RE2::Quiet).error());
  }
  return text;
}

}  // namespace

void declare_format_options(Options& options, const std::string& option) {
  const Format format = named_format(options, option);
  options.declare({option});
  options.declare(with_prefix(format.prefix, option_names(format)));
  // widen has no MAP or ARRAY columns, and one JSON parser.
  options.declare_ignored(with_prefix(
      format.prefix, {"map-null-key.*", "array-element-delimiter", "decode.json-parser.enabled"}));
}

Format read_format(const Options& options, const std::string& option) {
  Format format = named_format(options, option);
  const std::string& prefix = format.prefix;
  format.ignores_parse_errors = options.flag(prefix + "ignore-parse-errors", false);
  format.fails_on_missing_field = options.flag(prefix + "fail-on-missing-field", false);
  format.spellings = Spellings(options, prefix);
  if (options.has(prefix + "decimal-handling")) {
    const bool precise =
        options.choice(prefix + "decimal-handling", {"precise", "string", "double"}) == "precise";
    format.decimals = precise ? DecimalHandling::Base64 : DecimalHandling::Plain;
  }
  if (options.has(prefix + "unsigned-columns"))
    format.unsigned_columns = read_names(options, prefix + "unsigned-columns");
  format.database_pattern = pattern(options, prefix + "database.include");
  format.table_pattern = pattern(options, prefix + "table.include");
  format.writes_iso_times =
      options.choice(prefix + "timestamp-format.standard", {"SQL", "ISO-8601"}) != "SQL";
  format.writes_null_fields = !options.flag(prefix + "encode.ignore-null-fields", false);
  // Only checked: each message shows whether it has a schema, and decimals are always written plainly.
  options.flag(prefix + "schema-include", false);
  options.flag(prefix + "encode.decimal-as-plain-number", true);
  format.csv = read_csv_dialect(options, prefix);
  return format;
}

std::vector<std::string> read_names(const Options& options, const std::string& option) {
  Names names = absl::StrSplit(options.text(option, ""), ',', absl::SkipWhitespace());
  for (std::string& name : names) absl::StripAsciiWhitespace(&name);
  return names;
}

Format for_reading_back(Format format) {
  Format exact{
      .kind = format.kind, .unsigned_columns = Names(), .is_read_back = true, .csv = std::move(format.csv)};
  exact.csv.delimiter_is_set = true;
  exact.csv.allows_comments = false;
  if (!exact.csv.null_literal) exact.csv.null_literal = "";
  return exact;
}

}  // namespace widen
