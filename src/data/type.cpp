#include "data/type.h"

#include <fmt/core.h>

namespace widen {

Physical Type::physical() const {
  switch (id) {
    case TypeId::Float:
    case TypeId::Double:
      return Physical::Double;
    case TypeId::Decimal:
      return precision > kMaxInt64Digits ? Physical::Int128 : Physical::Int64;
    case TypeId::String:
    case TypeId::Bytes:
    case TypeId::Row:
      return Physical::String;
    default:
      return Physical::Int64;
  }
}

bool Type::same_values(const Type& other) const {
  return id == other.id && precision == other.precision && scale == other.scale;
}

Type Type::with_nullable(bool value) const {
  Type copy = *this;
  copy.nullable = value;
  return copy;
}

std::string Type::name() const {
  switch (id) {
    case TypeId::Null:
      return "NULL";
    case TypeId::Boolean:
      return "BOOLEAN";
    case TypeId::TinyInt:
      return "TINYINT";
    case TypeId::SmallInt:
      return "SMALLINT";
    case TypeId::Int:
      return "INT";
    case TypeId::BigInt:
      return "BIGINT";
    case TypeId::Float:
      return "FLOAT";
    case TypeId::Double:
      return "DOUBLE";
    case TypeId::Decimal:
      return fmt::format("DECIMAL({}, {})", precision, scale);
    case TypeId::String:
      return "STRING";
    case TypeId::Bytes:
      return "BYTES";
    case TypeId::Date:
      return "DATE";
    case TypeId::Time:
      return fmt::format("TIME({})", precision);
    case TypeId::Timestamp:
      return fmt::format("TIMESTAMP({})", precision);
    case TypeId::TimestampLtz:
      return fmt::format("TIMESTAMP_LTZ({})", precision);
    case TypeId::IntervalMonths:
      return "INTERVAL YEAR TO MONTH";
    case TypeId::IntervalMicros:
      return "INTERVAL DAY TO SECOND";
    case TypeId::Row:
      break;
  }
  std::string fields;
  if (row_fields) {
    for (const Field& field : *row_fields) {
      fields += fmt::format("{}{} {}", fields.empty() ? "" : ", ", field.name, field.type.name());
    }
  }
  return "ROW<" + fields + ">";
}

bool integer_fits(TypeId id, int64_t value) {
  switch (id) {
    case TypeId::TinyInt:
      return value == static_cast<int8_t>(value);
    case TypeId::SmallInt:
      return value == static_cast<int16_t>(value);
    case TypeId::Int:
      return value == static_cast<int32_t>(value);
    default:
      return true;
  }
}

}  // namespace widen
