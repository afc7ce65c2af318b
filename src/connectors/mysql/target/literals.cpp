#include "connectors/mysql/target/literals.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "connectors/mysql/connection.h"
#include "data/decimal.h"

namespace widen::mysql {
namespace {

enum class Family { Exact, Float, Double, Text, Bytes, Date, Time, DateTime, Other };

struct StoredType {
  Family family = Family::Other;
  /// Digits after the point, of a number or of a second.
  int scale = 0;
};

StoredType parse_type(const std::string& type) {
  static const RE2 kType(R"((\w+)(?:\((?:\d+,)?(\d+)\))?.*)");
  std::string name;
  std::string last_number;
  RE2::FullMatch(type, kType, &name, &last_number);
  const int scale = last_number.empty() ? 0 : std::stoi(last_number);
  if (name == "decimal") return {Family::Exact, scale};
  if ((name.ends_with("int") && !name.ends_with("point")) || name == "bit" || name == "year")
    return {Family::Exact};
  if (name == "float" && last_number.empty()) return {Family::Float};  // FLOAT(7, 2) rounds
  if (name == "double" && last_number.empty()) return {Family::Double};
  if (name.ends_with("char") || name.ends_with("text") || name == "enum" || name == "set" || name == "json") {
    return {Family::Text};
  }
  if (name.ends_with("binary") || name.ends_with("blob")) return {Family::Bytes};
  if (name == "date") return {Family::Date};
  if (name == "time") return {Family::Time, scale};
  if (name == "datetime" || name == "timestamp") return {Family::DateTime, scale};
  return {};
}

bool holds(Family family, const Type& type) {
  constexpr int kDigitsOfDouble = 15;
  switch (type.id) {
    case TypeId::Bytes:
      return family == Family::Bytes;
    case TypeId::String:
    case TypeId::Row:
      return family == Family::Text || family == Family::Bytes;
    case TypeId::Float:
      return family == Family::Text || family == Family::Float || family == Family::Double;
    case TypeId::Double:
      return family == Family::Text || family == Family::Double;
    case TypeId::Date:
      return family == Family::Text || family == Family::Date || family == Family::DateTime;
    case TypeId::Time:
      return family == Family::Text || family == Family::Time;
    case TypeId::Timestamp:
    case TypeId::TimestampLtz:
      return family == Family::Text || family == Family::DateTime;
    default:
      return family == Family::Text || family == Family::Exact ||
             (family == Family::Double && type.id != TypeId::BigInt && type.precision <= kDigitsOfDouble);
  }
}

/// The number just above those that a column of the family Exact takes.
double bound_of(const std::string& type) {
  static const RE2 kDecimal(R"(decimal\((\d+),(\d+)\).*)");
  int precision = 0;
  int scale = 0;
  if (RE2::FullMatch(type, kDecimal, &precision, &scale)) return std::pow(10.0, precision - scale);
  const int bits = type.starts_with("tiny")    ? 8
                   : type.starts_with("small") ? 16
                   : type.starts_with("big")   ? 64
                                               : 32;
  return std::ldexp(1.0, type.ends_with("unsigned") ? bits : bits - 1);
}

void append_hex(std::string_view bytes, std::string& out) {
  out += "x'" + absl::BytesToHexString({bytes.data(), bytes.size()}) + '\'';
}

}  // namespace

void append_quoted(std::string_view text, std::string& out) {
  out += '\'';
  const auto needs_escape = [](char c) { return c == '\'' || c == '\\' || c == '\0'; };
  for (auto next = text.begin(); next != text.end();) {
    const auto special = std::find_if(next, text.end(), needs_escape);
    out.append(next, special);
    if (special == text.end()) break;
    out += '\\';
    out += *special == '\0' ? '0' : *special;
    next = special + 1;
  }
  out += '\'';
}

std::string literal_of_result(std::string_view text, const relational::StoredColumn& column) {
  const Family family = parse_type(column.type).family;
  if (family == Family::Exact && !column.type.starts_with("bit")) return std::string(text);
  std::string literal;
  family == Family::Bytes || family == Family::Exact ? append_hex(text, literal)
                                                     : append_quoted(text, literal);
  return literal;
}

bool holds_instants(const relational::StoredColumn& column) { return column.type.starts_with("timestamp"); }

bool can_hold(const relational::StoredColumn& column, const Type& type, const std::string& new_type) {
  const StoredType stored = parse_type(column.type);
  if (!holds(stored.family, type)) return false;
  if (stored.family == Family::Time || stored.family == Family::DateTime)
    return stored.scale >= type.precision;
  if (stored.family != Family::Exact) return true;
  return stored.scale >= parse_type(new_type).scale && bound_of(column.type) >= bound_of(new_type) &&
         (!column.type.ends_with("unsigned") || type.from_unsigned);
}

std::string exact_reading(const relational::StoredColumn& column) {
  const std::string name = quote_name(column.name);
  if (column.type == "float") return name + " + 0e0";  // else it has only 6 digits
  return column.type.starts_with("bit") ? name + " + 0" : name;
}

LiteralWriter::LiteralWriter(const TargetTable& table, size_t column, const relational::StoredColumn& stored,
                             const Zone& session_zone)
    : description_(fmt::format("its column {} is {}", excerpt(stored.name), stored.type)),
      type_(table.columns[column].type),
      zone_(holds_instants(stored) ? session_zone : table.zone),
      printer_(text_printer(type_)) {
  const auto [family, scale] = parse_type(stored.type);
  if (!holds(family, type_)) {
    relational::refuse_table(table,
                             fmt::format("{}, which would change {} values", description_, type_.name()),
                             "Change the column's type, or CAST the value.");
  }
  description_ = fmt::format("cannot write {}: {}", table.name, description_);
  if (type_.physical() == Physical::String) {
    form_ = family == Family::Bytes ? Form::Bytes : Form::Text;
  } else if (family == Family::Exact || family == Family::Float || family == Family::Double) {
    form_ = type_.is_floating() ? Form::Floating : Form::Number;
    if (family == Family::Exact) unit_ = kPowersOfTen[std::max(type_.scale - scale, 0)];
  } else if (family != Family::Text && type_.id != TypeId::Date) {
    unit_ = kPowersOfTen[kMaxFractionDigits - scale];
  }
}

void LiteralWriter::append(const Column& column, size_t row, std::string& out) const {
  if (column.is_null(row)) {
    out += "NULL";
    return;
  }
  if (unit_ != 1 && column.wide(row) % unit_ != 0) refuse(column, row);
  switch (form_) {
    case Form::Number:
      return format_decimal(column.wide(row), type_.scale, out);
    case Form::Floating:
      if (!std::isfinite(column.at<double>(row))) refuse(column, row);
      fmt::format_to(std::back_inserter(out), "{:.16e}", column.at<double>(row));
      return;
    case Form::Printed:
      printer_(column, row, type_, zone_, out += '\'');
      out += '\'';
      return;
    case Form::Text:
      return append_quoted(column.text(row), out);
    case Form::Bytes:
      return append_hex(column.text(row), out);
  }
}

bool LiteralWriter::parse(std::string_view text, Column& out) const {
  if (text.data() != nullptr) return text_parser(type_)(text, type_, zone_, out);
  out.append_null();
  return true;
}

void LiteralWriter::refuse(const Column& column, size_t row) const {
  throw RunError(fmt::format("{}, which cannot hold {}.\n  Widen the column and run again; no row is lost.",
                             description_, value_text(column, row, type_, zone_)));
}

}  // namespace widen::mysql
