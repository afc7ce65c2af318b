#include "formats/mysql/column.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "formats/mysql/tokens.h"

namespace widen::mysql {
namespace {

struct KnownType {
  std::string_view name;
  ValueKind kind;
  TypeId id;
  size_t width = 0;
};

using enum ValueKind;

// Other types are found by the end of their name: "longtext", "multipolygon".
constexpr auto kTypes = std::to_array<KnownType>({
    {"tinyint", Integer, TypeId::TinyInt, 1},
    {"smallint", Integer, TypeId::SmallInt, 2},
    {"mediumint", Integer, TypeId::Int, 3},
    {"bigint", Integer, TypeId::BigInt, 8},
    {"point", Bytes, TypeId::Bytes},
    {"int", Integer, TypeId::Int, 4},
    {"year", Year, TypeId::Int},
    {"float", Float, TypeId::Float},
    {"double", Double, TypeId::Double},
    {"decimal", Decimal, TypeId::Decimal},
    {"bit", Bit, TypeId::Bytes},
    {"date", Date, TypeId::Date},
    {"datetime", DateTime, TypeId::Timestamp},
    {"time", Time, TypeId::Time},
    {"timestamp", Timestamp, TypeId::TimestampLtz},
    {"char", Text, TypeId::String},
    {"text", Text, TypeId::String},
    {"enum", Enum, TypeId::String},
    {"set", Set, TypeId::String},
    {"json", Json, TypeId::String},
    {"uuid", Uuid, TypeId::String, 16},
    {"inet4", Inet4, TypeId::String, 4},
    {"inet6", Inet6, TypeId::String, 16},
    {"binary", Bytes, TypeId::Bytes},
    {"blob", Bytes, TypeId::Bytes},
    {"vector", Bytes, TypeId::Bytes},
    {"geometry", Bytes, TypeId::Bytes},
    {"linestring", Bytes, TypeId::Bytes},
    {"polygon", Bytes, TypeId::Bytes},
    {"collection", Bytes, TypeId::Bytes},
});

Collation collation_named(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  const bool unicode = name.starts_with("utf") || name.starts_with("ucs2");
  const bool ignores_case = name.ends_with("_ci");
  return {.ignores_case = ignores_case,
          .ignores_accents = has("_ai_") || (ignores_case && !has("_as_") && (unicode || has("_swedish_"))),
          .ignores_trailing_spaces = !name.empty() && name != "binary" && !has("_0900_") && !has("_nopad_")};
}

Type unsigned_type(const KnownType& known) {
  Type type = known.width == 8   ? Type::decimal(20, 0)
              : known.width == 4 ? Type::of(TypeId::BigInt)
              : known.width == 1 ? Type::of(TypeId::SmallInt)
                                 : Type::of(TypeId::Int);
  type.from_unsigned = known.width != 3;  // a MEDIUMINT is more than half an INT
  return type;
}

}  // namespace

void classify(ColumnDefinition& column) {
  Tokens tokens(column.sql_type);
  const std::string name = tokens.name();
  const std::vector<std::string> arguments = tokens.list();
  const auto argument = [&](size_t i) {
    uint16_t number = 0;
    if (i < arguments.size())
      std::from_chars(arguments[i].data(), arguments[i].data() + arguments[i].size(), number);
    return int{number};
  };
  const auto* known =
      std::ranges::find_if(kTypes, [&](const KnownType& t) { return name.ends_with(t.name); });
  column.kind = Unsupported;
  if (known == kTypes.end() || column.sql_type == "year(2)") return;

  column.kind = known->kind;
  column.type = Type::of(known->id);
  column.width = name == "binary" ? argument(0) : known->width;
  if (column.kind == Integer || column.kind == Year) {
    const bool is_unsigned = tokens.accept("unsigned");
    if (is_unsigned) column.type = unsigned_type(*known);
    column.sql_type = name + (is_unsigned ? " unsigned" : "");  // newer servers drop the display width
  } else if (column.kind == Decimal && argument(0) > kMaxDecimalDigits) {
    column.kind = WideDecimal;
    column.type = Type::of(TypeId::String);
  } else if (column.kind == Decimal) {
    column.type = Type::decimal(argument(0), std::min(argument(0), argument(1)));
  } else if (column.kind == Bit && argument(0) == 1) {
    column.type = Type::of(TypeId::Boolean);
  } else if (column.kind == Time || column.type.is_timestamp()) {
    column.type.precision = std::min(argument(0), kMaxFractionDigits);
  }
  column.type.collation = collation_named(column.collation);
  // A zero date is read as NULL.
  column.type.nullable = column.nullable || column.kind == Date || column.type.is_timestamp();
}

std::string ColumnDefinition::signature() const {
  const std::string rules = newest_spelling(collation);
  return fmt::format("{} {}{}{}{}", name, sql_type, rules.empty() ? "" : " COLLATE ", rules,
                     nullable ? "" : " NOT NULL");
}

std::vector<std::string> ColumnDefinition::labels() const {
  if (!has_labels()) return {};
  Tokens tokens(sql_type);
  tokens.name();
  return tokens.list();
}

std::string newest_spelling(const std::string& name) {
  return name == "utf8" || name.starts_with("utf8_") ? "utf8mb3" + name.substr(4) : name;
}

std::string charset_of(const std::string& collation) {
  return newest_spelling(collation.substr(0, collation.find('_')));
}

}  // namespace widen::mysql
