#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

#include "data/text.h"
#include "expr/call.h"
#include "expr/exact.h"
#include "expr/utf8.h"

namespace widen::expr {
namespace {

bool is_exact(const Type& type) { return type.is_integer() || type.id == TypeId::Decimal; }
bool is_interval(const Type& type) {
  return type.id == TypeId::IntervalMonths || type.id == TypeId::IntervalMicros;
}

std::string cannot_cast(Text value, const Type& to) {
  return fmt::format("cannot cast {} to {}", value, to.name());
}

[[noreturn]] void fail_overflow(Text value, const Type& to) {
  throw Fault(cannot_cast(value, to) + ": it overflows");
}

[[noreturn]] void fail_overflow(Int128 unscaled, int scale, const Type& to) {
  std::string text;
  format_decimal(unscaled, scale, text);
  fail_overflow(text, to);
}

[[noreturn]] void fail_overflow(double value, const Type& to) {
  if (std::isnan(value)) throw Fault(cannot_cast("NaN", to));
  fail_overflow(fmt::format("{}", value), to);
}

/// A cast to an integer cuts the fraction off, and a cast to a decimal rounds it.
ExprPtr exact_to_exact(const Call& call, const Type& to) {
  const Type& from = call.type(0);
  const ExactRange range(to);
  const int scale = from.scale;
  if (to.scale == scale && from.physical() == to.physical() && range.max() >= ExactRange(from).max())
    return call.relabel(to);
  if (to.scale >= scale) {
    const Int128 factor = kPowersOfTen[to.scale - scale];
    const Int128 max = range.max() / factor;
    const Int128 min = to.is_integer() ? -max - 1 : -max;
    return call.lift(to, [=](Int128 value) {
      if (value < min || value > max) [[unlikely]]
        fail_overflow(value, scale, to);
      return value * factor;
    });
  }
  return call.lift(to, [=, divisor = kPowersOfTen[scale - to.scale], cuts = to.is_integer()](Int128 value) {
    const Int128 result = cuts ? quotient(value, divisor) : rounded_quotient(value, divisor);
    if (!range.holds(result)) [[unlikely]]
      fail_overflow(value, scale, to);
    return result;
  });
}

ExprPtr exact_to_floating(const Call& call, const Type& to) {
  const int scale = call.type(0).scale;
  const auto divisor = static_cast<double>(kPowersOfTen[scale]);
  return call.lift(to, [=, is_float = to.id == TypeId::Float](std::string& text, Int128 value) -> double {
    // Within these bounds both operands are exact doubles, so that the quotient is rounded only once.
    constexpr Int128 kExactBelow = Int128{1} << 53;
    constexpr int kMaxExactScale = 22;
    double result = 0;
    if (value > -kExactBelow && value < kExactBelow && scale <= kMaxExactScale) {
      result = static_cast<double>(static_cast<int64_t>(value)) / divisor;
    } else {
      format_decimal(value, scale, text);
      std::from_chars(text.data(), text.data() + text.size(), result);
    }
    return is_float ? static_cast<float>(result) : result;
  });
}

ExprPtr from_floating(const Call& call, const Type& to) {
  if (to.id == TypeId::Double) return call.relabel(to);
  if (to.id == TypeId::Float) {
    return call.lift(to, [to](double value) -> double {
      const auto result = static_cast<float>(value);
      if (std::isinf(result) && !std::isinf(value)) fail_overflow(value, to);
      return result;
    });
  }
  if (to.is_integer()) {
    return call.lift(to, [to, limit = static_cast<double>(ExactRange(to).max() + 1)](double value) {
      const double whole = std::trunc(value);
      if (std::isnan(whole) || whole < -limit || whole >= limit) fail_overflow(value, to);
      return static_cast<int64_t>(whole);
    });
  }
  // Through the shortest text that spells the double, as Java does: 1.005E0 rounds to 1.01.
  return call.lift(to, [to](double value) {
    std::array<char, 32> digits{};
    const Text text(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
    const std::optional<Int128> result = parse_decimal(text, to.precision, to.scale);
    if (!result) fail_overflow(value, to);
    return *result;
  });
}

ExprPtr from_number(const Call& call, const Type& to) {
  const bool is_floating = call.type(0).is_floating();
  if (to.id == TypeId::Boolean) {
    return is_floating ? call.lift(to, [](double value) { return value != 0; })
                       : call.lift(to, [](Int128 value) { return value != 0; });
  }
  if (!to.is_numeric()) return nullptr;
  if (is_floating) return from_floating(call, to);
  return is_exact(to) ? exact_to_exact(call, to) : exact_to_floating(call, to);
}

ExprPtr from_time(const Call& call, const Type& to) {
  const Type& from = call.type(0);
  const bool is_temporal = to.id == TypeId::Date || to.id == TypeId::Time || to.is_timestamp();
  if (!is_temporal || (from.id != to.id && !from.is_timestamp() && !to.is_timestamp())) return nullptr;
  if (from.id == to.id && to.precision >= from.precision) return call.relabel(to);
  if (from.id == to.id)
    return call.lift(to, [to](int64_t time) { return truncate_fraction(time, to.precision); });
  return call.lift(to, [from = from.id, to, zone = call.context.zone](int64_t value) {
    int64_t wall = from == TypeId::Date ? value * kMicrosPerDay : value;
    if (from == TypeId::TimestampLtz) wall = zone.to_wall(value);
    if (to.id == TypeId::Date) return floor_div(wall, kMicrosPerDay);
    wall = truncate_fraction(wall, to.precision);
    if (to.id == TypeId::Time) return floor_mod(wall, kMicrosPerDay);
    return to.id == TypeId::TimestampLtz ? zone.to_instant(wall) : wall;
  });
}

/// What Flink reads although data/text.h does not: '1.9' as an integer, a timestamp as a date.
Text without_ignored_tail(Text text, const Type& to) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  if (to.id == TypeId::Date) return text.substr(0, text.find(' '));
  const size_t point = text.find('.');
  const bool has_fraction =
      point != Text::npos && text.find_first_not_of("0123456789 ", point + 1) == Text::npos;
  if (!to.is_integer() || !has_fraction) return text;
  return point == 0 && text.size() > 1 ? "0" : text.substr(0, point);
}

/// Bad text is ordinary under TRY_CAST, so this loop neither throws nor words a failure there.
ExprPtr from_string(const Call& call, const Type& to) {
  if (to.id == TypeId::Bytes) return call.relabel(to);
  if (to.id == TypeId::Row) return nullptr;
  const bool is_try = call.name == "TRY_CAST";
  return call.build(
      to.with_nullable(is_try || call.any_nullable()),
      [is_try, zone = call.context.zone](const Expr& self, const Batch& input, Failures& failures) {
        const ColumnPtr texts = evaluate(*self.arguments[0], input, failures);
        const TextParser parse = text_parser(self.type);
        Column values(self.type.physical());
        values.reserve(input.rows);
        for (uint32_t row = 0; row < input.rows; ++row) {
          const Text text = texts->text(row);
          if (texts->is_null(row)) {
            values.append_null();
          } else if (!parse(text, self.type, zone, values) &&
                     !parse(without_ignored_tail(text, self.type), self.type, zone, values)) {
            values.append_null();
            if (!is_try) failures.push_back({row, cannot_cast(excerpt(text), self.type)});
          }
        }
        return share(std::move(values));
      });
}

ExprPtr to_string(const Call& call) {
  const Type& from = call.type(0);
  if (from.id == TypeId::Boolean)
    return call.lift(kStringType, [](int64_t value) -> Text { return value != 0 ? "TRUE" : "FALSE"; });
  if (from.id == TypeId::Bytes) {
    return call.lift(kStringType, [](Text bytes) {
      if (!is_utf8(bytes)) throw Fault("cannot cast bytes that are not UTF-8 to STRING");
      return bytes;
    });
  }
  return call.lift(kStringType, [from, print = text_printer(from), zone = call.context.zone](std::string& out,
                                                                                             Rest value) {
    print(*value.operands[0].column, value.row & value.operands[0].row_mask, from, zone, out);
  });
}

/// Null if there is no such cast.
ExprPtr convert(const Call& call, const Type& to) {
  const Type& from = call.type(0);
  if (from.id == TypeId::Null) return constant(to, Column::all_null(to.physical(), 1));
  if (from.id == TypeId::Row) return common_type(from, to) ? call.arguments[0] : nullptr;
  if (from.same_values(to)) return call.arguments[0];
  if (is_interval(from) || is_interval(to) || to.id == TypeId::Null) return nullptr;
  if (to.id == TypeId::String) return to_string(call);
  if (from.id == TypeId::String) return from_string(call, to);
  if (from.id == TypeId::Bytes) return nullptr;
  if (from.id == TypeId::Boolean) {
    return to.is_numeric() ? cast(call.relabel(Type::of(TypeId::TinyInt)), to, call.context) : nullptr;
  }
  return from.is_numeric() ? from_number(call, to) : from_time(call, to);
}

const char* advice(const Type& from, const Type& to) {
  if (from.is_numeric() && to.is_timestamp())
    return "Use TO_TIMESTAMP_LTZ(n, 0) for seconds since 1970, or (n, 3) for milliseconds.";
  if (from.is_timestamp() && to.is_numeric())
    return "Use UNIX_TIMESTAMP(CAST(t AS STRING)) for the seconds since 1970.";
  if (from.id == TypeId::Row && to.id == TypeId::Row)
    return "Declare both with the same field names and types.";
  if (from.id == TypeId::Row) return "Select one of its fields, or use JSON_STRING.";
  return "Convert it with a function: docs/functions.md lists them.";
}

ExprPtr bind_cast(const Call& call, const Type& to) {
  ExprPtr result = convert(call, to);
  if (!result) call.refuse(cannot_cast(call.type(0).name(), to), advice(call.type(0), to));
  return result;
}

}  // namespace

ExprPtr cast(ExprPtr value, const Type& to, const Context& context) {
  return bind_cast({"CAST", {std::move(value)}, context}, to);
}

ExprPtr try_cast(ExprPtr value, const Type& to, const Context& context) {
  const Call call{"TRY_CAST", {std::move(value)}, context};
  if (call.type(0).id == TypeId::String || call.type(0).same_values(to)) return bind_cast(call, to);
  const ExprPtr strict = cast(column(0, call.type(0)), to, context);
  return call.build(
      to.with_nullable(true), [strict](const Expr& self, const Batch& input, Failures& failures) {
        Failures ignored;
        return evaluate(*strict, {{evaluate(*self.arguments[0], input, failures)}, input.rows}, ignored);
      });
}

}  // namespace widen::expr
