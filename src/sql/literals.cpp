#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "data/decimal.h"
#include "data/time.h"
#include "sql/grammar.h"

namespace widen::sql {
namespace {

/// A part of an interval's text, such as the minutes in '1 02:03:04' DAY TO SECOND.
struct IntervalField {
  std::string_view name;
  TypeId type;
  int64_t size;
  /// What stands before it when it follows the field above; '\0' if it cannot follow that one.
  char separator = '\0';
};

constexpr IntervalField kIntervalFields[] = {
    {"QUARTER", TypeId::IntervalMonths, 3},
    {"YEAR", TypeId::IntervalMonths, 12},
    {"MONTH", TypeId::IntervalMonths, 1, '-'},
    {"WEEK", TypeId::IntervalMicros, 7 * kMicrosPerDay},
    {"DAY", TypeId::IntervalMicros, kMicrosPerDay},
    {"HOUR", TypeId::IntervalMicros, kMicrosPerHour, ' '},
    {"MINUTE", TypeId::IntervalMicros, kMicrosPerMinute, ':'},
    {"SECOND", TypeId::IntervalMicros, kMicrosPerSecond, ':'},
    {"MILLISECOND", TypeId::IntervalMicros, kMicrosPerMilli},
};

const IntervalField* find_field(std::string word) {
  if (word.ends_with('S')) word.pop_back();
  const auto* field = std::ranges::find(kIntervalFields, word, &IntervalField::name);
  return field == std::end(kIntervalFields) ? nullptr : field;
}

const IntervalField* interval_field(Cursor& in) {
  const IntervalField* field = find_field(in.keyword());
  if (field == nullptr) in.fail_expected("a unit such as SECOND, MINUTE, HOUR, DAY or MONTH");
  in.next();
  if (in.accept("(")) {
    in.list([](Cursor& list) { return list.integer("the precision"); });
    in.expect(")");
  }
  return field;
}

/// The months or microseconds that `text` spells in the given fields.
std::optional<Int128> interval_value(std::string_view text, std::span<const IntervalField> fields) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  Int128 total = 0;
  for (const IntervalField& field : fields) {
    const bool is_first = &field == fields.data();
    if (!is_first && !text.starts_with(field.separator)) return std::nullopt;
    if (!is_first) text.remove_prefix(1);
    const bool is_seconds = field.size == kMicrosPerSecond;
    const std::string_view digits =
        text.substr(0, text.find_first_not_of(is_seconds ? "0123456789." : "0123456789"));
    const auto count = parse_decimal(digits, kMaxInt64Digits, is_seconds ? kMaxFractionDigits : 0);
    if (!count) return std::nullopt;
    const Int128 part = is_seconds ? *count : *count * field.size;
    if (!is_first && part >= (&field - 1)->size) return std::nullopt;
    total += part;
    text.remove_prefix(digits.size());
  }
  if (!text.empty() || !decimal_fits(total, kMaxInt64Digits)) return std::nullopt;
  return negative ? -total : total;
}

ExpressionPtr interval(Cursor& in) {
  const Place place = in.place();
  in.next();
  const bool negative = in.accept_any({"-", "+"}) == "-";
  const bool is_constant = in.at(Token::Kind::String) || in.at(Token::Kind::Number);
  const ExpressionPtr factor = is_constant ? nullptr : arithmetic(in);
  const std::string text = is_constant ? std::string(absl::StripAsciiWhitespace(in.next().text)) : "1";
  const IntervalField* first = interval_field(in);
  // Any other TO is that of FLOOR(t - INTERVAL '1' DAY TO MONTH).
  const IntervalField* after_to = find_field(in.keyword(1));
  const bool is_range = after_to != nullptr && after_to > first && after_to->type == first->type;
  const IntervalField* last = is_range && in.accept("TO") ? interval_field(in) : first;
  const auto value = interval_value(text, {first, last + 1});
  if (!value) {
    throw UsageError(place, fmt::format("{} is not a valid interval of that unit", excerpt(text)),
                     "Write it like INTERVAL '90' MINUTE, '1.5' SECOND or '1 12:00' DAY TO MINUTE.");
  }
  const auto amount = static_cast<int64_t>(negative ? -*value : *value);
  const ExpressionPtr constant = make_literal(Type::of(first->type), std::to_string(amount), place);
  return factor ? make_call("*", {factor, constant}, place) : constant;
}

bool at_interval(const Cursor& in) {
  if (!in.at("INTERVAL")) return false;
  const size_t sign = in.at("-", 1) || in.at("+", 1) ? 1 : 0;
  if (in.at(Token::Kind::String, 1 + sign)) return true;
  // Otherwise it may be a column of that name, unless a unit follows.
  return in.at("(", 1) || (!in.at_reserved(1) && (in.at(Token::Kind::Number, 1 + sign) || in.at_name(1)) &&
                           find_field(in.keyword(2 + sign)) != nullptr);
}

ExpressionPtr number(Cursor& in) {
  const Place place = in.place();
  const std::string sign = in.accept("-") ? "-" : "";
  std::string digits = in.next().text;
  if (digits.find_first_of("eE") != std::string::npos)
    return make_literal(Type::of(TypeId::Double), sign + digits, place);
  if (digits.ends_with('.')) digits.pop_back();
  const size_t point = digits.find('.');
  if (int64_t value = 0; point == std::string::npos && absl::SimpleAtoi(sign + digits, &value)) {
    const TypeId id = integer_fits(TypeId::Int, value) ? TypeId::Int : TypeId::BigInt;
    return make_literal(Type::of(id), std::to_string(value), place);
  }
  const size_t precision = digits.size() - (point == std::string::npos ? 0 : 1);
  const size_t scale = point == std::string::npos ? 0 : precision - point;
  if (precision > kMaxDecimalDigits) {
    throw UsageError(place, fmt::format("this number has more than {} digits", kMaxDecimalDigits),
                     "Shorten it, or add E0 to make it a DOUBLE.");
  }
  return make_literal(Type::decimal(static_cast<int>(precision), static_cast<int>(scale)), sign + digits,
                      place);
}

/// DATE '...', TIME '...' or TIMESTAMP '...', as precise as it is written.
ExpressionPtr date_or_time(Cursor& in, TypeId id) {
  const Place place = in.place();
  in.next();
  const std::string& text = in.next().text;
  const size_t point = text.find('.');
  const size_t digits = point == std::string::npos ? 0 : text.size() - point - 1;
  if (digits > kMaxFractionDigits) {
    throw UsageError(place, "times are kept to the microsecond", "Write at most 6 digits after the point.");
  }
  return make_literal(Type::of(id, static_cast<int>(digits)), text, place);
}

}  // namespace

ExpressionPtr make_literal(Type type, std::string text, const Place& place) {
  type.nullable = type.id == TypeId::Null;
  return make_node(
      {.kind = Expression::Kind::Literal, .place = place, .type = std::move(type), .text = std::move(text)});
}

ExpressionPtr make_string(std::string_view text, const Place& place) {
  return make_literal(Type::of(TypeId::String), std::string(text), place);
}

ExpressionPtr make_null(const Place& place) { return make_literal(Type::of(TypeId::Null), "", place); }

ExpressionPtr literal(Cursor& in) {
  const Place place = in.place();
  if (in.at(Token::Kind::Number, in.at("-") ? 1 : 0)) return number(in);
  if (in.at(Token::Kind::String)) return make_string(in.next().text, place);
  if (in.at(Token::Kind::Bytes)) return make_literal(Type::of(TypeId::Bytes), in.next().text, place);
  if (in.accept("NULL")) return make_null(place);
  if (in.accept("TRUE")) return make_literal(Type::of(TypeId::Boolean), "true", place);
  if (in.accept("FALSE")) return make_literal(Type::of(TypeId::Boolean), "false", place);
  if (at_interval(in)) return interval(in);
  if (!in.at(Token::Kind::String, 1)) return nullptr;
  if (in.at("DATE")) return date_or_time(in, TypeId::Date);
  if (in.at("TIME")) return date_or_time(in, TypeId::Time);
  return in.at("TIMESTAMP") ? date_or_time(in, TypeId::Timestamp) : nullptr;
}

}  // namespace widen::sql
