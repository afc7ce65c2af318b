#include "connectors/clickhouse/translation.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>

#include "connectors/clickhouse/syntax.h"
#include "connectors/clickhouse/types.h"
#include "data/decimal.h"
#include "data/text.h"
#include "expr/call.h"
#include "expr/exact.h"

namespace widen::clickhouse {
namespace {

using expr::Expr;
using expr::ExprPtr;

constexpr int kMostDigits = 76;

bool is_exact(const Type& type) { return type.is_integer() || type.id == TypeId::Decimal; }

bool is_one_of(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

bool is_arithmetic(const Expr& value) {
  return value.kind == Expr::Kind::Call && is_exact(value.type) &&
         is_one_of(value.name, {"+", "-", "*", "/", "ABS", "ROUND", "CAST"}) &&
         std::ranges::all_of(value.arguments, [](const ExprPtr& operand) { return is_exact(operand->type); });
}

/// `digits` picks the width that the server computes in.
std::string as_decimal(const std::string& sql, int digits, int scale) {
  const int width = digits <= kMaxInt64Digits
                        ? kMaxInt64Digits
                        : (digits <= kMaxDecimalDigits ? kMaxDecimalDigits : kMostDigits);
  return fmt::format("CAST({}, 'Nullable(Decimal({}, {}))')", sql, width, scale);
}

/// `value`, unless `fails` is true. A NULL has some number under it, which must not fail.
std::string unless(const std::string& fails, const std::string& cause, const std::string& value) {
  return fmt::format("if(throwIf(ifNull({0}, false), 'widen: {1}') = 0 AND isNotNull({0}), {2}, NULL)", fails,
                     cause, value);
}

}  // namespace

/// A number with as many digits as it could need, whatever its type in the query.
struct Translation::Exact {
  std::string sql;
  int whole;
  int scale;

  /// With one to spare for rounding up.
  std::string with_digits(int digits) const { return as_decimal(sql, digits + 1, scale); }
  Exact rounded(int places, std::string_view function = "round") const {
    if (places >= scale) return *this;
    const std::string text = fmt::format("{}({}, {})", function, with_digits(whole + scale), places);
    return {as_decimal(text, whole + 1 + places, places), whole + 1, places};
  }
};

std::string Translation::of(const Expr& value) const {
  // Half of what a server takes as one statement.
  constexpr size_t kLongest = 128 << 10;
  if (value.kind == Expr::Kind::Literal) return literal(value);
  if (value.kind == Expr::Kind::Column) {
    const std::string name = column_name_(value.column);
    return value.type.from_unsigned ? cast(name, value.type) : name;
  }
  std::string sql = is_arithmetic(value) ? checked(exact(value), value.type) : call(value);
  if (sql.size() > kLongest) refuse("so long an expression");
  return sql;
}

std::string Translation::call(const Expr& value) const {
  // `{}` stands for all arguments.
  static const std::map<std::string, std::string> kAlike = {
      {"AND", "and({})"},
      {"OR", "or({})"},
      {"NOT", "not({})"},
      {"IS NULL", "isNull({})"},
      {"IS NOT NULL", "isNotNull({})"},
      {"IS TRUE", "ifNull({}, false)"},
      {"IS NOT TRUE", "not(ifNull({}, false))"},
      {"IS FALSE", "not(ifNull({}, true))"},
      {"IS NOT FALSE", "ifNull({}, true)"},
      {"CASE", "multiIf({})"},
      {"IF", "multiIf({})"},
      {"COALESCE", "coalesce({})"},
      {"IFNULL", "coalesce({})"},
      {"||", "concat({})"},
      {"CONCAT", "concat({})"},
  };
  if (const auto form = kAlike.find(value.name); form != kAlike.end())
    return fmt::format(fmt::runtime(form->second), absl::StrJoin(arguments(value), ", "));
  if (value.name == "CONCAT_WS" && value.arguments[0]->kind == Expr::Kind::Literal &&
      !value.arguments[0]->type.nullable) {
    const std::vector<std::string> texts = arguments(value);
    return fmt::format("arrayStringConcat([{}], {})", absl::StrJoin(texts.begin() + 1, texts.end(), ", "),
                       texts[0]);
  }
  if (is_one_of(value.name, {"CAST", "REINTERPRET_CAST"})) return conversion(value);
  if (is_one_of(value.name, {"+", "-", "*", "/"})) return floating(value);
  return comparison(value);
}

std::string Translation::comparison(const Expr& value) const {
  const std::string& name = value.name;
  const Type& first = value.arguments[0]->type;
  // A TIME is stored as text, which is not in its order.
  const bool compares_alike = std::ranges::all_of(value.arguments, [&](const ExprPtr& side) {
    return (side->type.id == first.id && first.id != TypeId::Time) || side->type.id == TypeId::Null ||
           (is_exact(side->type) && is_exact(first));
  });
  if (!compares_alike) refuse(value);
  const std::vector<std::string> sides = arguments(value);
  if (is_one_of(name, {"=", "<>", "<", "<=", ">", ">="}))
    return fmt::format("({} {} {})", sides[0], name, sides[1]);
  if (name == "NULLIF") return fmt::format("if({0} = {1}, NULL, {0})", sides[0], sides[1]);
  if (is_one_of(name, {"IS DISTINCT FROM", "IS NOT DISTINCT FROM"})) {
    return fmt::format("{2}(ifNull({0} = {1}, isNull({0}) AND isNull({1})))", sides[0], sides[1],
                       name == "IS DISTINCT FROM" ? "not" : "");
  }
  if (name == "IN") {
    std::string any = "or(false";
    for (size_t i = 1; i < sides.size(); ++i) any += fmt::format(", {} = {}", sides[0], sides[i]);
    return any + ")";
  }
  if (!is_one_of(name, {"GREATEST", "LEAST"}) || first.is_floating()) refuse(value);
  return fmt::format("if(isNull({}), NULL, {}({}))", absl::StrJoin(sides, ") OR isNull("),
                     name == "LEAST" ? "least" : "greatest", absl::StrJoin(sides, ", "));
}

std::string Translation::conversion(const Expr& value) const {
  const Type& from = value.arguments[0]->type;
  const std::string given = of(*value.arguments[0]);
  if (value.name == "CAST") {
    if (!from.is_timestamp() || from.id != value.type.id || from.precision > value.type.precision)
      refuse(value);
    return cast(given, value.type);
  }
  if (from.is_timestamp()) return fmt::format("toUnixTimestamp64Micro({})", given);
  if (from.id == TypeId::Date) return fmt::format("toInt64(toInt32({}))", given);
  if (!from.is_integer()) refuse("a range of " + from.name());
  return fmt::format("toInt64({})", given);
}

std::string Translation::floating(const Expr& value) const {
  if (value.type.id != TypeId::Double) refuse(value);
  const std::vector<std::string> sides = arguments(value);
  if (sides.size() == 1) return fmt::format("negate({})", sides[0]);
  const std::string result = fmt::format("({} {} {})", sides[0], value.name, sides[1]);
  return unless(fmt::format("isFinite({}) AND isFinite({}) AND NOT isFinite({})", sides[0], sides[1], result),
                "division by zero, or the result overflows DOUBLE", result);
}

std::string Translation::literal(const Expr& value) const {
  const Column& one = *value.value;
  const Type& type = value.type;
  std::string text;
  if (one.is_null(0)) {
    text = "NULL";
  } else if (type.is_timestamp()) {
    text = fmt::format("fromUnixTimestamp64Micro(toInt64({}), 'UTC')", one.at<int64_t>(0));
  } else if (type.id == TypeId::Date) {
    text = fmt::format("toDate32('1970-01-01') + {}", one.at<int64_t>(0));
  } else if (type.is_floating()) {
    text = fmt::format("reinterpretAsFloat64(toUInt64({}))", std::bit_cast<uint64_t>(one.at<double>(0)));
  } else if (type.id == TypeId::Bytes) {
    text = fmt::format("unhex('{}')", absl::BytesToHexString(std::string(one.text(0))));
  } else {
    text_printer(type)(one, 0, type, {}, text);
    text = quote_text(text);
  }
  return type.physical() == Physical::String && !one.is_null(0) ? text : cast(text, type);
}

/// Only the last of a chain of operations is checked for overflow, so that no operand is written twice.
Translation::Exact Translation::exact(const Expr& value) const {
  if (!is_arithmetic(value))
    return {of(value), expr::as_decimal(value.type).precision - value.type.scale, value.type.scale};
  const Exact result = arithmetic(value);
  if (result.whole + result.scale >= kMostDigits) refuse("arithmetic on so many digits");
  return result.rounded(value.type.scale, value.type.is_integer() ? "trunc" : "round");
}

Translation::Exact Translation::arithmetic(const Expr& value) const {
  const std::string& name = value.name;
  Exact a = exact(*value.arguments[0]);
  if (name == "CAST") return a;
  if (name == "ROUND") {
    if (value.arguments.size() == 1) return a.rounded(0);
    const Expr& places = *value.arguments[1];
    if (places.kind != Expr::Kind::Literal || places.type.nullable || places.value->at<int64_t>(0) < 0)
      refuse(value);
    return a.rounded(static_cast<int>(std::min<int64_t>(places.value->at<int64_t>(0), a.scale)));
  }
  if (value.arguments.size() == 1) {
    return {fmt::format("{}({})", name == "ABS" ? "abs" : "negate", a.with_digits(a.whole + a.scale)),
            a.whole, a.scale};
  }
  const Exact b = exact(*value.arguments[1]);
  if (name == "/") {
    // The quotient is cut off at the dividend's scale, so one more place tells how to round.
    const int scale = std::max(a.scale, value.type.scale + (value.type.is_integer() ? 0 : 1));
    const int digits = std::max(a.whole + scale, b.whole) + b.scale;
    const std::string divisor = b.with_digits(digits);
    return {unless(fmt::format("{} = 0 AND isNotNull({})", divisor, a.sql), "division by zero",
                   fmt::format("{0} / if({1} != 0, {1}, 1)", as_decimal(a.sql, digits + 1, scale), divisor)),
            a.whole + b.scale, scale};
  }
  const int whole = name == "*" ? a.whole + b.whole : std::max(a.whole, b.whole) + 1;
  const int scale = name == "*" ? a.scale + b.scale : std::max(a.scale, b.scale);
  return {fmt::format("({} {} {})", a.with_digits(whole + scale), name, b.with_digits(whole + scale)), whole,
          scale};
}

/// A cast by itself would wrap an integer, and let a decimal have more digits than its type.
std::string Translation::checked(const Exact& number, const Type& type) const {
  const int whole = expr::as_decimal(type).precision - type.scale;
  std::string result = cast(number.sql, type);
  if (number.whole + (type.is_integer() ? 1 : 0) <= whole) return result;
  const Int128 most = expr::ExactRange(type).max();
  const auto bound = [&](Int128 value) {
    std::string text;
    format_decimal(value, type.scale, text);
    return as_decimal(quote_text(text), number.whole + type.scale, type.scale);
  };
  return unless(
      fmt::format("{} NOT BETWEEN {} AND {}", as_decimal(number.sql, number.whole + type.scale, type.scale),
                  bound(type.is_integer() ? -most - 1 : -most), bound(most)),
      "the result overflows " + type.name(), result);
}

std::string Translation::cast(const std::string& sql, Type type) const {
  type.nullable = true;
  type.from_unsigned = false;
  return fmt::format("CAST({}, {})", sql, quote_text(type_for(type, target_.zone)));
}

std::vector<std::string> Translation::arguments(const Expr& value) const {
  std::vector<std::string> texts;
  for (const ExprPtr& argument : value.arguments) texts.push_back(of(*argument));
  return texts;
}

void Translation::refuse(const Expr& value) const {
  if (value.name == "NOT_NULL") refuse("a column that must not be NULL");
  const std::string types =
      absl::StrJoin(value.arguments, ", ",
                    [](std::string* out, const ExprPtr& argument) { *out += argument->type.name(); });
  refuse(value.name.starts_with("COLLATE") ? "a key with a collation"
                                           : fmt::format("{} of ({})", value.name, types));
}

void Translation::refuse(const std::string& what) const {
  throw UsageError(
      target_.options.place("join-at"),
      fmt::format("ClickHouse cannot compute {} over columns of several tables exactly as widen does", what),
      "Select those columns, and let readers combine them. Or set 'join-at' = 'write' for this table.\n"
      "Any expression over the columns of one table works.");
}

}  // namespace widen::clickhouse
