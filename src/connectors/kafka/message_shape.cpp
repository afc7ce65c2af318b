#include "connectors/kafka/message_shape.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

namespace widen::kafka {
namespace {

std::string value_option(const Options& options) {
  return options.has("value.format") ? "value.format" : "format";
}

std::vector<size_t> read_key_columns(const ExternalTable& table, const FieldList& fields, bool upserts) {
  if (upserts) {
    if (!table.key.empty()) return table.key;
    throw UsageError(table.place, fmt::format("{} has no key, which 'upsert-kafka' needs", table.name),
                     "Declare PRIMARY KEY (...) NOT ENFORCED, with the fields of the messages' key.");
  }
  std::vector<size_t> columns;
  const std::string list = table.options.required("key.fields");
  for (const absl::string_view entry : absl::StrSplit(list, ';')) {
    const std::string name(absl::StripAsciiWhitespace(entry));
    columns.push_back(std::ranges::find(fields, name) - fields.begin());
    if (name.empty() || columns.back() == fields.size()) {
      throw UsageError(table.options.place("key.fields"), fmt::format("{} is not a column", excerpt(name)),
                       suggest(name, fields) + " Separate the key's columns with ';'.");
    }
  }
  return columns;
}

void require_plain(const Options& options, const std::string& option, const Format& format) {
  if (!format.is_changelog()) return;
  throw UsageError(options.place(option), fmt::format("'{}' cannot be a changelog format here", option),
                   "Use 'json' or 'csv'. For a value in a changelog format, use the connector 'kafka'.");
}

void refuse_header(const Options& options, const Format& format) {
  if (format.csv.header != true) return;
  throw UsageError(options.place(format.prefix + "header"), "a Kafka message has no CSV header",
                   "Remove the option.");
}

}  // namespace

void declare_shape_options(Options& options, bool upserts) {
  declare_format_options(options, value_option(options));
  if (upserts || options.has("key.format") || options.has("key.fields")) {
    declare_format_options(options, "key.format");
  }
  options.declare({"key.format", "key.fields-prefix", "value.fields-include"});
  if (!upserts) options.declare({"key.fields"});
}

Format read_value_format(const Options& options) { return read_format(options, value_option(options)); }

MessageShape read_shape(const ExternalTable& table, bool upserts) {
  const Options& options = table.options;
  MessageShape shape{
      .upserts = upserts, .value_format = read_value_format(options), .value_fields = physical_fields(table)};
  refuse_header(options, shape.value_format);
  if (upserts) require_plain(options, value_option(options), shape.value_format);
  if (!options.has("key.format")) return shape;

  Format& format = shape.key_format.emplace(read_format(options, "key.format"));
  require_plain(options, "key.format", format);
  refuse_header(options, format);
  shape.key_columns = read_key_columns(table, shape.value_fields, upserts);
  shape.key_fields.resize(table.columns.size());
  const std::string prefix = options.text("key.fields-prefix", "");
  const bool only_in_key = options.choice("value.fields-include", {"ALL", "EXCEPT_KEY"}) == "EXCEPT_KEY";
  for (const size_t column : shape.key_columns) {
    const std::string name = shape.value_fields[column];
    if (!name.starts_with(prefix) || name.size() == prefix.size()) {
      throw UsageError(
          options.place("key.fields-prefix"),
          fmt::format("{} cannot be a field of the key", excerpt(table.columns[column].name)),
          "A key's field is a column that is not metadata, and starts with any 'key.fields-prefix'.");
    }
    format.csv.header_names.push_back(shape.key_fields[column] = name.substr(prefix.size()));
    if (only_in_key) shape.value_fields[column].clear();
  }
  return shape;
}

}  // namespace widen::kafka
