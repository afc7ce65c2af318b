#include "formats/mysql/column_values.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstdlib>

#include "data/text.h"

namespace widen::mysql {
namespace {

using enum ValueKind;

/// The default of a NOT NULL column that states none.
Default implicit_default(const ColumnDefinition& column) {
  using Kind = Default::Kind;
  if (column.type.is_numeric() || column.type.id == TypeId::Boolean) return {Kind::Number, "0"};
  if (column.kind == Time) return {Kind::String, "00:00:00"};
  if (column.kind == Enum && !column.labels().empty()) return {Kind::String, column.labels()[0]};
  if (column.kind == Date || column.kind == DateTime) return {Kind::None};  // a zero date
  return {column.kind == Text || column.kind == Set || column.kind == Bytes ? Kind::String : Kind::Unknown};
}

size_t fraction_digits(const std::string& text) {
  const size_t point = text.find('.');
  return point == std::string::npos ? 0 : text.size() - point - 1;
}

/// Whether the server stores the literal just as widen reads it, with no rounding, padding or recoding.
bool is_plain(const Default& value, const ColumnDefinition& column) {
  const std::string& text = value.text;
  const bool is_string = value.kind == Default::Kind::String;
  const bool is_ascii = std::ranges::all_of(text, absl::ascii_isascii);
  // The catalog shows what it cannot spell as a question mark.
  const bool is_text =
      is_string && text.find('?') == std::string::npos && (is_ascii || column.charset.starts_with("utf8"));
  const bool fits_fraction = fraction_digits(text) <= static_cast<size_t>(column.type.precision);
  switch (column.kind) {
    case Integer:
    case Decimal:
      return fraction_digits(text) <= static_cast<size_t>(column.type.scale);
    case Float:
    case Double:
      return text == "0" || (column.kind == Double && column.sql_type.find('(') == std::string::npos);
    case Year:
      return !is_string && (text == "0" || text.size() == 4);
    case Bit:
      return !is_string && column.type.id == TypeId::Boolean;
    case Date:
    case DateTime:
      return is_string && fits_fraction && text.find('-') == 4 &&
             text.find_first_of("+-Z", 8) == std::string::npos;
    case Time:
      return is_string && fits_fraction && std::ranges::count(text, ':') == 2;
    case Text:
      return is_text && !text.ends_with(' ');
    case Enum:
    case Set:
      return is_text && (text.empty() || std::ranges::count(column.labels(), text) != 0);
    case Bytes:
      return is_string && is_ascii &&
             (column.sql_type.starts_with("var") || column.sql_type.ends_with("blob"));
    default:
      return false;
  }
}

int whole_digits(const ColumnDefinition& column) {
  constexpr int kDigitsOfBytes[] = {0, 3, 5, 8, 10, 0, 0, 0, 20};
  return column.kind == Integer ? kDigitsOfBytes[column.width] : column.type.precision - column.type.scale;
}

/// How many characters or bytes it is sure to hold, or with `at_most`, may hold.
uint64_t capacity(const ColumnDefinition& column, bool at_most) {
  const std::string& type = column.sql_type;
  if (const size_t open = type.find('('); open != std::string::npos)
    return std::strtoull(type.c_str() + open + 1, nullptr, 10);
  const int bits = type.starts_with("tiny")     ? 8
                   : type.starts_with("medium") ? 24
                   : type.starts_with("long")   ? 32
                                                : 16;
  return ((uint64_t{1} << bits) - 1) / (at_most ? 1 : 4);
}

bool keeps_string(const ColumnDefinition& from, const ColumnDefinition& to) {
  if (from.sql_type == to.sql_type) return true;
  // CHAR drops trailing spaces, and BINARY adds zeros.
  if (to.width != 0 || (to.sql_type.starts_with("char") && !from.sql_type.starts_with("char"))) return false;
  return capacity(from, true) <= capacity(to, false);
}

bool keeps_labels(const ColumnDefinition& from, const ColumnDefinition& to) {
  const std::vector<std::string> before = from.labels();
  const std::vector<std::string> after = to.labels();
  // A SET shows its members in the order of their labels.
  if (from.kind == Set) return std::ranges::mismatch(before, after).in1 == before.end();
  return std::ranges::all_of(before,
                             [&](const std::string& label) { return std::ranges::count(after, label) != 0; });
}

}  // namespace

ColumnPtr default_of(const ColumnDefinition& column) {
  Default value = column.default_value;
  if (value.kind == Default::Kind::None && !column.nullable) value = implicit_default(column);
  if (value.kind == Default::Kind::Unknown || column.kind == Unsupported) return nullptr;
  if (value.kind == Default::Kind::None) return share(Column::all_null(column.type.physical(), 1));
  Column result(column.type.physical());
  if (!is_plain(value, column) || !text_parser(column.type)(value.text, column.type, Zone(), result))
    return nullptr;
  return share(std::move(result));
}

bool keeps_values(const ColumnDefinition& from, const ColumnDefinition& to) {
  if ((from.nullable && !to.nullable) || from.expression != to.expression) return false;
  if (newest_spelling(from.charset) != newest_spelling(to.charset) &&
      (from.charset.empty() || to.charset != "utf8mb4"))
    return false;
  if (from.sql_type == to.sql_type) return true;
  const bool keeps_sign = from.is_unsigned() || !to.is_unsigned();
  if (to.kind == Decimal && (from.kind == Decimal || from.kind == Integer))
    return keeps_sign && to.type.scale >= from.type.scale && whole_digits(to) >= whole_digits(from);
  if (from.kind != to.kind) return false;
  switch (from.kind) {
    case Integer:
      return keeps_sign && (to.width > from.width || (to.width == from.width && to.is_unsigned()));
    case Time:
    case DateTime:
    case Timestamp:
      return to.type.precision >= from.type.precision;
    case Text:
    case Bytes:
      return keeps_string(from, to);
    case Enum:
    case Set:
      return keeps_labels(from, to);
    default:
      return false;
  }
}

}  // namespace widen::mysql
