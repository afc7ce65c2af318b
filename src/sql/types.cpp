#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "sql/grammar.h"

namespace widen::sql {
namespace {

struct Spelling {
  std::string_view phrase;
  TypeId id;
  /// Whether it takes a length, and whether CAST pads to that length.
  bool has_length = false;
  bool is_padded = false;
};

constexpr Spelling kSpellings[] = {
    {"BOOLEAN", TypeId::Boolean},
    {"TINYINT", TypeId::TinyInt},
    {"SMALLINT", TypeId::SmallInt},
    {"INT", TypeId::Int},
    {"INTEGER", TypeId::Int},
    {"BIGINT", TypeId::BigInt},
    {"FLOAT", TypeId::Float},
    {"REAL", TypeId::Float},
    {"DOUBLE PRECISION", TypeId::Double},
    {"DOUBLE", TypeId::Double},
    {"DECIMAL", TypeId::Decimal},
    {"DEC", TypeId::Decimal},
    {"NUMERIC", TypeId::Decimal},
    {"STRING", TypeId::String},
    {"VARCHAR", TypeId::String, true},
    {"CHAR VARYING", TypeId::String, true},
    {"CHARACTER VARYING", TypeId::String, true},
    {"CHAR", TypeId::String, true, true},
    {"CHARACTER", TypeId::String, true, true},
    {"BYTES", TypeId::Bytes},
    {"VARBINARY", TypeId::Bytes, true},
    {"BINARY VARYING", TypeId::Bytes, true},
    {"BINARY", TypeId::Bytes, true, true},
    {"DATE", TypeId::Date},
    {"TIME", TypeId::Time},
    {"TIMESTAMP", TypeId::Timestamp},
    {"TIMESTAMP_LTZ", TypeId::TimestampLtz},
    {"ROW", TypeId::Row},
};

constexpr std::string_view kUseJson = "Declare the column as STRING, and read its JSON text with JSON_VALUE.";
constexpr Refusal kCollections[] = {
    {"ARRAY", "ARRAY is not supported", kUseJson},
    {"MULTISET", "MULTISET is not supported", kUseJson},
};
constexpr Refusal kOtherTypes[] = {
    {"MAP", "MAP is not supported", kUseJson},
    {"VARIANT", "VARIANT is not supported", kUseJson},
    {"RAW", "RAW is not supported", "Use BYTES."},
    {"INTERVAL", "an interval cannot be stored or cast to",
     "Use BIGINT, and multiply it by INTERVAL '1' SECOND."},
    {"DATETIME", "DATETIME is not a type of Flink SQL", "Use TIMESTAMP."},
    {"TEXT", "TEXT is not a type of Flink SQL", "Use STRING."},
    {"JSON", "JSON is not a type of Flink SQL", kUseJson},
};
constexpr Refusal kSuffixes[] = {
    {"WITH TIME ZONE", "a time cannot carry its own zone", "Use TIMESTAMP_LTZ."},
    {"UNSIGNED", "UNSIGNED is not part of Flink SQL",
     "Use the next wider type, or DECIMAL(20, 0) for a BIGINT."},
};

const Spelling& spelling(Cursor& in) {
  in.refuse(kCollections);
  in.refuse(kOtherTypes);
  for (const Spelling& candidate : kSpellings) {
    if (in.accept(candidate.phrase)) return candidate;
  }
  if (!in.at(Token::Kind::Word)) in.fail_expected("a type");
  std::vector<std::string> names;
  for (const Spelling& candidate : kSpellings) names.emplace_back(candidate.phrase);
  in.fail(fmt::format("unknown type {}", excerpt(in.peek().text)), suggest(in.keyword(), names));
}

int bounded(Cursor& in, std::string_view what, int min, int max) {
  const Place place = in.place();
  const int value = in.integer(fmt::format("the {}", what));
  if (value < min || value > max) {
    throw UsageError(place, fmt::format("a {} of {} is not supported", what, value),
                     fmt::format("Use {} to {}.", min, max));
  }
  return value;
}

std::optional<int> parameter(Cursor& in, std::string_view what, int min, int max) {
  if (!in.accept("(")) return std::nullopt;
  const int value = bounded(in, what, min, max);
  in.expect(")");
  return value;
}

Type decimal(Cursor& in) {
  if (!in.accept("(")) return Type::decimal(10, 0);
  const int precision = bounded(in, "precision", 1, kMaxDecimalDigits);
  const int scale = in.accept(",") ? bounded(in, "scale", 0, precision) : 0;
  in.expect(")");
  return Type::decimal(precision, scale);
}

Type time(Cursor& in, TypeId id) {
  const int fallback = id == TypeId::Time ? 0 : kMaxFractionDigits;
  const int precision = parameter(in, "precision", 0, kMaxFractionDigits).value_or(fallback);
  if (id == TypeId::Timestamp && in.accept("WITH LOCAL TIME ZONE"))
    return Type::of(TypeId::TimestampLtz, precision);
  in.accept("WITHOUT TIME ZONE");
  return Type::of(id, precision);
}

Type row(Cursor& in) {
  const Cursor::Nested nested(in);
  const bool is_round = in.accept("(");
  if (!is_round) in.expect("<");
  Schema fields;
  do {
    const Name name = in.name("a field's name");
    if (std::ranges::count(fields, name.text, &Field::name) > 0) {
      throw UsageError(name.place, fmt::format("the field {} is declared twice", excerpt(name.text)),
                       "Remove one.");
    }
    fields.push_back({name.text, declared_type(in).type});
    if (in.accept("COMMENT") || in.at(Token::Kind::String)) in.string("the comment");
  } while (in.accept(","));
  in.expect(is_round ? ")" : ">");
  return {.id = TypeId::Row, .row_fields = std::make_shared<const Schema>(std::move(fields))};
}

}  // namespace

DeclaredType declared_type(Cursor& in) {
  constexpr int kUnlimited = std::numeric_limits<int>::max();
  const Spelling& found = spelling(in);
  DeclaredType result{.type = Type::of(found.id), .is_padded = found.is_padded};
  if (found.has_length) {
    const int length = parameter(in, "length", 1, kUnlimited).value_or(found.is_padded ? 1 : kUnlimited);
    if (length != kUnlimited) result.length = length;
  } else if (found.id == TypeId::Decimal) {
    result.type = decimal(in);
  } else if (found.id == TypeId::Time || result.type.is_timestamp()) {
    result.type = time(in, found.id);
  } else if (found.id == TypeId::Row) {
    result.type = row(in);
  } else if (in.at("(")) {
    in.fail(fmt::format("{} takes no length", found.phrase), "Remove the parentheses.");
  }
  in.refuse(kSuffixes);
  result.type.nullable = in.accept_any({"NOT NULL", "NULL"}) != "NOT NULL";
  in.refuse(kCollections);
  return result;
}

}  // namespace widen::sql
