#include "connectors/clickhouse/types.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "connectors/clickhouse/syntax.h"
#include "data/decimal.h"

namespace widen::clickhouse {
namespace {

constexpr std::string_view kFixedZonePrefix = "Fixed/";

std::string zone_name(const Zone& zone) {
  static const RE2 kOffset(R"((?:GMT|UTC)?[+-].*|Z)");
  if (!RE2::FullMatch(zone.name(), kOffset)) return zone.name();
  const int64_t offset = zone.to_wall(0);
  if (offset == 0) return "UTC";
  std::string name = fmt::format("{}UTC{}", kFixedZonePrefix, offset < 0 ? '-' : '+');
  format_time(std::abs(offset), 0, name);
  return name;
}

std::optional<Zone> zone_named(std::string_view name) {
  if (!name.starts_with(kFixedZonePrefix)) return Zone::named(name);
  return Zone::named(name.substr(kFixedZonePrefix.size(), std::string_view("UTC+08:00").size()));
}

std::string value_type_for(const Type& type, const Zone& session_zone) {
  switch (type.id) {
    case TypeId::Boolean:
      return "Bool";
    case TypeId::Null:
    case TypeId::TinyInt:
      return "Int8";
    case TypeId::SmallInt:
      return type.from_unsigned ? "UInt8" : "Int16";
    case TypeId::Int:
      return type.from_unsigned ? "UInt16" : "Int32";
    case TypeId::BigInt:
      return type.from_unsigned ? "UInt32" : "Int64";
    case TypeId::IntervalMonths:
    case TypeId::IntervalMicros:
      return "Int64";
    case TypeId::Float:
      return "Float32";
    case TypeId::Double:
      return "Float64";
    case TypeId::Decimal:
      return type.from_unsigned ? "UInt64" : fmt::format("Decimal({}, {})", type.precision, type.scale);
    case TypeId::Date:
      return "Date32";
    case TypeId::Timestamp:  // in UTC, every wall-clock time exists once and reads as it was written
      return fmt::format("DateTime64({}, 'UTC')", type.precision);
    case TypeId::TimestampLtz:
      return fmt::format("DateTime64({}, {})", type.precision, quote_text(zone_name(session_zone)));
    case TypeId::String:
    case TypeId::Bytes:
    case TypeId::Time:
    case TypeId::Row:
      break;
  }
  return "String";
}

StoredType integer_type(bool is_unsigned, int bits) {
  const int signed_bits = is_unsigned ? bits * 2 : bits;
  const TypeId id = signed_bits == 8    ? TypeId::TinyInt
                    : signed_bits == 16 ? TypeId::SmallInt
                    : signed_bits == 32 ? TypeId::Int
                                        : TypeId::BigInt;
  const Int128 count = Int128{1} << bits;
  const Int128 least = is_unsigned ? 0 : -count / 2;
  Type type = signed_bits > 64 ? Type::decimal(20, 0) : Type::of(id);
  type.from_unsigned = is_unsigned;
  return {.type = type, .width = static_cast<size_t>(bits / 8), .least = least, .most = least + count - 1};
}

StoredType decimal_type(int precision, int scale) {
  const size_t width = precision <= 9 ? 4 : (precision <= kMaxInt64Digits ? 8 : 16);
  const Int128 most = kPowersOfTen[precision] - 1;
  return {
      .type = Type::decimal(precision, scale), .width = width, .scale = scale, .least = -most, .most = most};
}

StoredType long_date_type(const Calendar& calendar) {
  return {.type = Type::of(TypeId::Date),
          .width = 4,
          .least = days_from_civil({calendar.is_long ? 1 : 1900, 1, 1}).value(),
          .most = days_from_civil({calendar.is_long ? 9999 : 2299, 12, 31}).value()};
}

/// `digits` is empty for DateTime, which counts seconds in 32 bits.
std::optional<StoredType> time_type(const std::string& digits, const std::string& zone_text,
                                    const Calendar& calendar) {
  const auto zone = zone_named(zone_text.empty() ? calendar.zone : zone_text);
  if (!zone) return std::nullopt;
  if (digits.empty()) {
    return StoredType{.type = Type::of(TypeId::Timestamp), .width = 4, .most = UINT32_MAX, .zone = *zone};
  }
  const int scale = std::stoi(digits);
  const StoredType days = long_date_type(calendar);
  const Int128 per_day = kMicrosPerDay / kMicrosPerSecond * kPowersOfTen[scale];
  return StoredType{.type = Type::of(TypeId::Timestamp, std::min(scale, kMaxFractionDigits)),
                    .width = 8,
                    .scale = scale,
                    .least = std::max<Int128>(days.least * per_day, INT64_MIN),
                    .most = std::min<Int128>((days.most + 1) * per_day - 1, INT64_MAX),
                    .zone = *zone};
}

std::optional<StoredType> parse_value_type(const std::string& name, const Calendar& calendar) {
  static const RE2 kInteger("(U?)Int(8|16|32|64)");
  static const RE2 kDecimal(R"(Decimal\((\d+), (\d+)\))");
  static const RE2 kTime(R"(DateTime(?:64)?(?:\((\d?)(?:, )?(?:'(.*)')?\))?)");
  if (name == "String") return StoredType{.type = Type::of(TypeId::String)};
  if (name == "Bool") return StoredType{.type = Type::of(TypeId::Boolean), .width = 1, .most = 1};
  if (name == "Float32") return StoredType{.type = Type::of(TypeId::Float), .width = 4};
  if (name == "Float64") return StoredType{.type = Type::of(TypeId::Double), .width = 8};
  if (name == "Date") return StoredType{.type = Type::of(TypeId::Date), .width = 2, .most = UINT16_MAX};
  if (name == "Date32") return long_date_type(calendar);
  std::string text;
  std::string zone;
  int digits = 0;
  int scale = 0;
  if (RE2::FullMatch(name, kInteger, &text, &digits)) return integer_type(text == "U", digits);
  if (RE2::FullMatch(name, kDecimal, &digits, &scale) && digits <= kMaxDecimalDigits) {
    return decimal_type(digits, scale);
  }
  if (RE2::FullMatch(name, kTime, &text, &zone)) return time_type(text, zone, calendar);
  return std::nullopt;
}

bool is_exact_number(const Type& type) {
  return type.physical() != Physical::String && !type.is_floating() && !type.is_timestamp() &&
         type.id != TypeId::Date && type.id != TypeId::Time;
}

}  // namespace

std::string type_for(const Type& type, const Zone& session_zone) {
  const std::string name = value_type_for(type, session_zone);
  return type.nullable ? fmt::format("Nullable({})", name) : name;
}

std::optional<StoredType> parse_type(const std::string& name, const Calendar& calendar) {
  static const RE2 kLowCardinality(R"(LowCardinality\((.*)\))");
  static const RE2 kNullable(R"(Nullable\((.*)\))");
  std::string inner = name;
  RE2::FullMatch(name, kLowCardinality, &inner);
  const std::string wire_name = inner;
  const bool nullable = RE2::FullMatch(wire_name, kNullable, &inner);
  auto stored = parse_value_type(inner, calendar);
  if (stored) {
    stored->wire_name = wire_name;
    stored->nullable = nullable;
  }
  return stored;
}

bool holds(const StoredType& stored, const Type& type) {
  switch (stored.type.id) {
    case TypeId::String:
      return type.physical() == Physical::String || type.id == TypeId::Time;
    case TypeId::Float:
    case TypeId::Date:
      return type.id == stored.type.id;
    case TypeId::Double:
      return type.is_floating();
    case TypeId::Timestamp:
      return type.is_timestamp();
    default:
      return is_exact_number(type);
  }
}

bool contains(const StoredType& wide, const StoredType& narrow) {
  if (!holds(wide, narrow.type) || wide.scale < narrow.scale) return false;
  const Int128 factor = kPowersOfTen[wide.scale - narrow.scale];
  return wide.least / factor <= narrow.least && wide.most / factor >= narrow.most;
}

}  // namespace widen::clickhouse
