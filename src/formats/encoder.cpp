#include "formats/encoder.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <cmath>

namespace widen {
namespace {

void append_latin1(std::string_view bytes, std::string& out) {
  std::string text;
  for (const char c : bytes) {
    const auto byte = static_cast<uint8_t>(c);
    if (byte >= 0x80) text += static_cast<char>(0xc0 | byte >> 6);
    text += static_cast<char>(byte >= 0x80 ? byte & 0xbf : byte);
  }
  append_json_string(text, out);
}

}  // namespace

std::string row_as_json(const Schema& columns, const Zone& zone, const Batch& rows, size_t row) {
  TargetTable table;
  table.zone = zone;
  table.columns = columns;
  table.metadata_keys.resize(columns.size());
  std::string text;
  Encoder(table, Format(), visible_fields(table)).append({}, {&rows, row}, text);
  return text;
}

void append_json_string(std::string_view text, std::string& out) {
  out += '"';
  size_t plain_from = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<uint8_t>(text[i]);
    if (c >= ' ' && c != '"' && c != '\\') continue;
    out += text.substr(plain_from, i - plain_from);
    plain_from = i + 1;
    const size_t short_form = std::string_view("\"\\\n\r\t").find(text[i]);
    out += short_form == std::string_view::npos ? fmt::format("\\u{:04x}", c)
                                                : std::string{'\\', "\"\\nrt"[short_form]};
  }
  out += text.substr(plain_from);
  out += '"';
}

FieldList visible_fields(const TargetTable& table) {
  FieldList fields = physical_fields(table);
  if (table.hidden_key) fields.back().clear();
  return fields;
}

Encoder::Encoder(const ExternalTable& table, Format format, const FieldList& fields,
                 const std::vector<size_t>& order)
    : format_(std::move(format)),
      zone_(table.zone),
      may_quote_numbers_(format_.csv.may_quote_numbers_or_times()) {
  for (size_t i = 0; i < (order.empty() ? fields.size() : order.size()); ++i) {
    const size_t column = order.empty() ? i : order[i];
    if (fields[column].empty()) continue;
    std::string json_key;
    append_json_string(fields[column], json_key);
    const Type& type = table.columns[column].type;
    fields_.push_back({column, fields[column], json_key + ':', type, text_printer(type)});
  }
}

std::vector<size_t> Encoder::old_columns() const {
  std::vector<size_t> columns;
  if (!format_.is_changelog()) return columns;
  for (const Output& field : fields_) columns.push_back(field.column);
  return columns;
}

std::string Encoder::header() const {
  std::string line;
  if (format_.csv.header != true) return line;
  for (const Output& field : fields_) {
    if (!line.empty()) line += format_.csv.delimiter;
    format_.csv.append_field(field.name, line);
  }
  return line + '\n';
}

void Encoder::append(RowRef before, RowRef after, std::string& out) {
  const bool is_update = before && after;
  switch (format_.kind) {
    case FormatKind::Json:
      return append_object(after, out);
    case FormatKind::Csv:
      return append_csv(after, out);
    case FormatKind::Debezium:
      append_object(before, out += R"({"before":)");
      append_object(after, out += R"(,"after":)");
      out += is_update ? R"(,"op":"u"})" : after ? R"(,"op":"c"})" : R"(,"op":"d"})";
      return;
    case FormatKind::Canal:
      append_object(after ? after : before, out += R"({"data":[)");
      if (is_update) append_object(before, out += R"(],"old":[)");
      out += is_update ? R"(],"type":"UPDATE"})" : after ? R"(],"type":"INSERT"})" : R"(],"type":"DELETE"})";
      return;
    case FormatKind::Maxwell:
      append_object(after ? after : before, out += R"({"data":)");
      if (is_update) append_object(before, out += R"(,"old":)");
      out += is_update ? R"(,"type":"update"})" : after ? R"(,"type":"insert"})" : R"(,"type":"delete"})";
      return;
  }
}

void Encoder::append_csv(RowRef row, std::string& out) {
  const CsvDialect& csv = format_.csv;
  const size_t start = out.size();
  for (const Output& field : fields_) {
    if (&field != fields_.data()) out += csv.delimiter;
    const Column& values = (*row.batch)[field.column];
    if (values.is_null(row.row)) {
      if (csv.null_literal) out += *csv.null_literal;
    } else if (field.type.id == TypeId::String) {
      csv.append_field(values.text(row.row), out);
    } else if (values.physical() != Physical::String && !may_quote_numbers_) {
      append_text(field, values, row.row, out);
    } else {
      scratch_.clear();
      append_text(field, values, row.row, scratch_);
      csv.append_field(scratch_, out);
    }
  }
  // Readers pass over blank lines.
  if (out.size() == start) csv.append_field("", out);
}

void Encoder::append_object(RowRef row, std::string& out) const {
  if (!row) {
    out += "null";
    return;
  }
  // In Canal's and Maxwell's `old`, a field that is left out means "unchanged".
  const bool writes_nulls =
      format_.writes_null_fields || format_.kind == FormatKind::Canal || format_.kind == FormatKind::Maxwell;
  out += '{';
  const size_t start = out.size();
  for (const Output& field : fields_) {
    const Column& values = (*row.batch)[field.column];
    const bool is_null = values.is_null(row.row);
    if (is_null && !writes_nulls) continue;
    if (out.size() > start) out += ',';
    out += field.json_key;
    if (is_null) {
      out += "null";
    } else {
      append_json_value(field, values, row.row, out);
    }
  }
  out += '}';
}

void Encoder::append_json_value(const Output& field, const Column& values, size_t row,
                                std::string& out) const {
  const Type& type = field.type;
  if (type.id == TypeId::String) return append_json_string(values.text(row), out);
  if (type.id == TypeId::Bytes && format_.kind == FormatKind::Canal)
    return append_latin1(values.text(row), out);
  const bool is_bare = type.is_floating()
                           ? std::isfinite(values.at<double>(row))
                           : type.is_numeric() || type.id == TypeId::Boolean || type.id == TypeId::Row;
  if (!is_bare) out += '"';
  append_text(field, values, row, out);
  if (!is_bare) out += '"';
}

void Encoder::append_text(const Output& field, const Column& values, size_t row, std::string& out) const {
  if (field.type.id == TypeId::Bytes) {
    out += absl::Base64Escape({values.text(row).data(), values.text(row).size()});
  } else if (field.type.is_timestamp()) {
    const size_t start = out.size();
    format_timestamp(values.at<int64_t>(row), field.type.precision, out);
    if (format_.writes_iso_times) out[out.find(' ', start)] = 'T';
    if (field.type.id == TypeId::TimestampLtz) out += 'Z';
  } else {
    field.print(values, row, field.type, zone_, out);
  }
}

}  // namespace widen
