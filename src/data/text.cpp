#include "data/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <array>
#include <charconv>
#include <cmath>

#include "data/decimal.h"

namespace widen {
namespace {

std::string_view trim(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

template <typename T>
bool append_if_any(const std::optional<T>& value, Column& out) {
  if (value) out.append<T>(*value);
  return value.has_value();
}

template <typename T>
std::optional<T> number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

bool read_boolean(std::string_view text, const Type& /*type*/, const Zone& /*zone*/, Column& out) {
  constexpr std::array kSpellings = {"false", "true", "0", "1", "f", "t", "no", "yes", "n", "y"};
  text = trim(text);
  for (size_t i = 0; i < kSpellings.size(); ++i) {
    if (absl::EqualsIgnoreCase({text.data(), text.size()}, kSpellings[i]))
      return append_if_any<int64_t>(i % 2, out);
  }
  return false;
}

bool read_integer(std::string_view text, const Type& type, const Zone& /*zone*/, Column& out) {
  const auto value = number<int64_t>(text);
  return value && integer_fits(type.id, *value) && append_if_any(value, out);
}

template <typename T>
bool read_floating(std::string_view text, const Type& /*type*/, const Zone& /*zone*/, Column& out) {
  return append_if_any<double>(number<T>(text), out);
}

bool read_decimal(std::string_view text, const Type& type, const Zone& /*zone*/, Column& out) {
  const auto value = parse_decimal(trim(text), type.precision, type.scale);
  if (value) out.append_wide(*value);
  return value.has_value();
}

bool read_string(std::string_view text, const Type& /*type*/, const Zone& /*zone*/, Column& out) {
  out.append_text(text);
  return true;
}

/// Spreadsheets add a midnight to dates.
bool read_date(std::string_view text, const Type& /*type*/, const Zone& /*zone*/, Column& out) {
  const auto parsed = parse_timestamp(trim(text));
  return parsed && parsed->wall % kMicrosPerDay == 0 &&
         append_if_any<int64_t>(parsed->wall / kMicrosPerDay, out);
}

bool read_time(std::string_view text, const Type& type, const Zone& /*zone*/, Column& out) {
  const auto micros = parse_time(trim(text));
  if (!micros) return false;
  const int64_t length = truncate_fraction(std::abs(*micros), type.precision);
  out.append<int64_t>(*micros < 0 ? -length : length);
  return true;
}

bool read_timestamp(std::string_view text, const Type& type, const Zone& zone, Column& out) {
  const auto parsed = parse_timestamp(trim(text));
  if (!parsed) return false;
  int64_t micros = parsed->wall - parsed->offset.value_or(0);
  if (type.id == TypeId::TimestampLtz && !parsed->offset) micros = zone.to_instant(micros);
  if (type.id == TypeId::Timestamp && parsed->offset) micros = zone.to_wall(micros);
  out.append<int64_t>(truncate_fraction(micros, type.precision));
  return true;
}

void print_boolean(const Column& column, size_t row, const Type& /*type*/, const Zone& /*zone*/,
                   std::string& out) {
  out += column.at<int64_t>(row) != 0 ? "true" : "false";
}

void print_exact(const Column& column, size_t row, const Type& type, const Zone& /*zone*/, std::string& out) {
  format_decimal(column.wide(row), type.scale, out);
}

template <typename T>
void print_floating(const Column& column, size_t row, const Type& /*type*/, const Zone& /*zone*/,
                    std::string& out) {
  const auto value = static_cast<T>(column.at<double>(row));
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : (value < 0 ? "-Infinity" : "Infinity");
    return;
  }
  const bool plain =
      value == 0 || (std::abs(value) >= static_cast<T>(1e-3) && std::abs(value) < static_cast<T>(1e7));
  std::array<char, 48> buffer{};
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, format).ptr);
  const std::string_view digits = text.substr(0, text.find('e'));
  out += digits;
  if (digits.find('.') == std::string_view::npos) out += ".0";
  if (!plain) format_decimal(number<int>(text.substr(digits.size() + 1)).value_or(0), 0, out += 'E');
}

void print_string(const Column& column, size_t row, const Type& /*type*/, const Zone& /*zone*/,
                  std::string& out) {
  out += column.text(row);
}

void print_date(const Column& column, size_t row, const Type& /*type*/, const Zone& /*zone*/,
                std::string& out) {
  format_date(column.at<int64_t>(row), out);
}

void print_time(const Column& column, size_t row, const Type& type, const Zone& /*zone*/, std::string& out) {
  format_time(column.at<int64_t>(row), type.precision, out);
}

void print_timestamp(const Column& column, size_t row, const Type& type, const Zone& zone, std::string& out) {
  const auto micros = column.at<int64_t>(row);
  format_timestamp(type.id == TypeId::TimestampLtz ? zone.to_wall(micros) : micros, type.precision, out);
}

std::pair<TextParser, TextPrinter> text_form(TypeId id) {
  switch (id) {
    case TypeId::Boolean:
      return {read_boolean, print_boolean};
    case TypeId::Float:
      return {read_floating<float>, print_floating<float>};
    case TypeId::Double:
      return {read_floating<double>, print_floating<double>};
    case TypeId::Decimal:
      return {read_decimal, print_exact};
    case TypeId::String:
    case TypeId::Bytes:
    case TypeId::Row:
      return {read_string, print_string};
    case TypeId::Date:
      return {read_date, print_date};
    case TypeId::Time:
      return {read_time, print_time};
    case TypeId::Timestamp:
    case TypeId::TimestampLtz:
      return {read_timestamp, print_timestamp};
    default:
      return {read_integer, print_exact};
  }
}

}  // namespace

TextParser text_parser(const Type& type) { return text_form(type.id).first; }

TextPrinter text_printer(const Type& type) { return text_form(type.id).second; }

std::string value_text(const Column& column, size_t row, const Type& type, const Zone& zone) {
  if (column.is_null(row)) return "NULL";
  std::string text;
  text_printer(type)(column, row, type, zone, text);
  return text;
}

}  // namespace widen
