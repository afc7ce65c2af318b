#include "formats/schema/table_shape.h"

#include <algorithm>
#include <map>

#include "data/text.h"
#include "formats/mysql/column_syntax.h"
#include "formats/mysql/column_values.h"
#include "formats/value_reader.h"

namespace widen {
namespace {

using Kind = ColumnDefault::Kind;
using Meaning = WireType::Meaning;

const Type kString = Type::of(TypeId::String);

Type decimal_or_string(int64_t whole_digits, int scale) {
  return scale >= 0 && whole_digits >= 0 && whole_digits + scale > 0 &&
                 whole_digits + scale <= kMaxDecimalDigits
             ? Type::decimal(static_cast<int>(whole_digits) + scale, scale)
             : kString;
}

ColumnDefault stated(const Column& value, const Type& type) {
  if (value.is_null(0)) return {Kind::Stated};
  return {Kind::Stated,
          type.physical() == Physical::String ? std::string(value.text(0)) : value_text(value, 0, type)};
}

Type canal_type(const mysql::ColumnDefinition& column) {
  const Type& type = column.type;
  if (column.kind == mysql::ValueKind::Unsupported) return kString;
  // Canal sends bits as a number, and a TIMESTAMP in its own zone, which it does not name.
  if (column.kind == mysql::ValueKind::Bit && type.id == TypeId::Bytes) return Type::decimal(20, 0);
  if (type.id == TypeId::Decimal) return decimal_or_string(type.precision - type.scale, type.scale);
  return Type::of(type.is_timestamp() ? TypeId::Timestamp : type.id, type.precision);
}

Type debezium_type(const JsonNode& field, const WireType& wire) {
  static const std::map<std::string_view, TypeId> kPlainTypes = {
      {"boolean", TypeId::Boolean}, {"int8", TypeId::TinyInt}, {"int16", TypeId::SmallInt},
      {"int32", TypeId::Int},       {"int64", TypeId::BigInt}, {"float", TypeId::Float},
      {"double", TypeId::Double},   {"bytes", TypeId::Bytes}};
  const int fraction_digits = std::min(wire.scale, kMaxFractionDigits);
  switch (wire.meaning) {
    case Meaning::Decimal: {
      const JsonNode& digits = field["parameters"]["connect.decimal.precision"];
      return decimal_or_string(
          (digits.is_null() ? kMaxDecimalDigits : std::clamp<int64_t>(digits.integer(), 0, 1000)) -
              wire.scale,
          wire.scale);
    }
    case Meaning::Unsigned:
      return Type::decimal(20, 0);
    case Meaning::Days:
      return Type::of(TypeId::Date);
    case Meaning::TimeOfDay:
      return Type::of(TypeId::Time, fraction_digits);
    case Meaning::WallClock:
      return Type::of(TypeId::Timestamp, fraction_digits);
    case Meaning::Geometry:
      return Type::of(TypeId::Bytes);
    default:
      if (field["name"].text == "io.debezium.time.ZonedTimestamp")
        return Type::of(TypeId::TimestampLtz, kMaxFractionDigits);
      const auto plain = kPlainTypes.find(field["type"].text);
      return plain == kPlainTypes.end() ? kString : Type::of(plain->second);
  }
}

ColumnDefault debezium_default(const JsonNode& field, const Type& type, WireType wire, const Format& format) {
  const JsonNode& value = field["default"];
  // MySQL fills a NOT NULL column that has no default, but so it does one that is AUTO_INCREMENT.
  if (value.is_null()) return {field["optional"].text == "false" ? Kind::Computed : Kind::Stated};
  const Zone utc;
  Column column(type.physical());
  ValueReader reader(type, format, utc, Sign::Signed);
  reader.set_wire_type(wire);
  try {
    if (!reader.append(value, column)) return {Kind::Stated};
  } catch (const Malformed&) {
    return {Kind::Computed};
  }
  // That is how Debezium spells CURRENT_TIMESTAMP.
  if (type.is_timestamp() && column.at<int64_t>(0) == 0) return {Kind::Computed};
  return stated(column, type);
}

int whole_digits(const Type& type) {
  if (!type.is_integer()) return type.precision - type.scale;
  return type.id == TypeId::TinyInt ? 3 : type.id == TypeId::SmallInt ? 5 : type.id == TypeId::Int ? 10 : 19;
}

}  // namespace

TableShape canal_shape(const JsonNode& message) {
  TableShape shape;
  for (const JsonNode& field : message["mysqlType"]) {
    mysql::Tokens tokens(field.text);
    // Some of Canal's imitators leave the digits out.
    const bool is_bare_decimal = mysql::same_word(field.text, "decimal");
    shape.columns.push_back({std::string(field.key), is_bare_decimal ? Type::decimal(kMaxDecimalDigits, 18)
                                                                     : canal_type(mysql::read_type(tokens))});
  }
  for (const JsonNode& name : message["pkNames"]) shape.key.emplace_back(name.text);
  return shape;
}

TableShape debezium_shape(const JsonNode& row, const Format& format) {
  TableShape shape;
  for (const JsonNode& field : row["fields"]) {
    const std::string name(field["field"].text);
    WireType wire = wire_type_of(field);
    if (wire.meaning == Meaning::Int64 && format.is_unsigned(name)) wire = {Meaning::Unsigned};
    const Type type = debezium_type(field, wire);
    shape.columns.push_back({name, type, debezium_default(field, type, wire, format)});
  }
  return shape;
}

ColumnShape canal_column(const std::string& name, const mysql::ColumnDefinition& definition) {
  mysql::ColumnDefinition column = definition;
  mysql::classify(column);
  if (column.charset.empty()) column.charset = "utf8mb4";
  const ColumnPtr value = mysql::default_of(column);
  // Canal may send a label as its number.
  const bool is_known = value && (value->is_null(0) || !column.has_labels());
  return {name, canal_type(column), is_known ? stated(*value, column.type) : ColumnDefault{Kind::Computed}};
}

std::optional<Type> wider_type(const Type& a, const Type& b) {
  if (a.same_values(b)) return a;
  if (a.id > b.id) return wider_type(b, a);
  if (b.is_integer() && a.is_integer()) return b;
  if (a.is_numeric() && b.is_numeric()) {
    if (a.is_floating() || b.is_floating()) return Type::of(TypeId::Double);
    return decimal_or_string(std::max(whole_digits(a), whole_digits(b)), std::max(a.scale, b.scale));
  }
  if (a.id == b.id || (a.id == TypeId::Date && b.id == TypeId::Timestamp))
    return Type::of(b.id, std::max(a.precision, b.precision));
  if (b.id != TypeId::Bytes && (a.id == TypeId::String || b.id == TypeId::String)) return kString;
  return std::nullopt;
}

}  // namespace widen
