#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>

#include "expr/exact.h"
#include "expr/registry.h"

namespace widen::expr {
namespace {

/// Drops `count` digits and appends `zeros`. Nothing if 128 bits cannot hold the result.
std::optional<Int128> drop_digits(Int128 value, int64_t count, int64_t zeros, bool rounds) {
  if (count > kMaxDecimalDigits) return 0;
  const Int128 kept =
      rounds ? rounded_quotient(value, kPowersOfTen[count]) : quotient(value, kPowersOfTen[count]);
  return zeros == 0 ? kept : rescale(kept, 0, static_cast<int>(zeros));
}

/// Works on the shortest decimal that spells the double, as Java does, so that 1.005E0 rounds up.
double round_double(double value, int64_t places, bool rounds) {
  if (!std::isfinite(value)) return value;
  constexpr int kDigits = 16;
  std::array<char, 64> buffer{};
  char* end = std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr;
  char* mark = std::find(buffer.data(), end, 'e');
  int exponent = 0;
  std::from_chars(mark + (mark[1] == '+' ? 2 : 1), end, exponent);
  const int64_t dropped = kDigits - exponent - places;
  if (dropped <= 0) return value;
  const Int128 digits = parse_decimal({buffer.data(), mark}, kMaxDecimalDigits, kDigits).value_or(0);
  end = std::to_chars(buffer.begin(), buffer.end() - 1,
                      static_cast<int64_t>(drop_digits(digits, dropped, 0, rounds).value_or(0)))
            .ptr;
  *end = 'e';
  end = std::to_chars(end + 1, buffer.end(), -places).ptr;
  if (std::from_chars(buffer.data(), end, value).ec != std::errc()) fail_overflow(kDoubleType);
  return value;
}

/// More places than any type has change nothing more.
int64_t bounded(int64_t places) { return std::clamp<int64_t>(places, -400, 400); }

Type rounded_type(const Call& call) {
  const Type& type = call.type(0);
  if (type.id != TypeId::Decimal || !call.is_constant(1) || call.constant_integer(1) >= type.scale)
    return type;
  const int scale = static_cast<int>(std::max<int64_t>(call.constant_integer(1), 0));
  return Type::decimal(std::min(type.precision - type.scale + 1 + scale, kMaxDecimalDigits), scale);
}

ExprPtr bind_round(Call& call) {
  const Type result = rounded_type(call);
  const bool rounds = call.name == "ROUND";
  if (result.is_floating()) {
    return call.lift(result,
                     [rounds, is_float = result.id == TypeId::Float](double value, int64_t places) -> double {
                       const double rounded = round_double(value, bounded(places), rounds);
                       return is_float ? static_cast<float>(rounded) : rounded;
                     });
  }
  return call.lift(result, [rounds, range = ExactRange(result), from = call.type(0).scale, to = result.scale](
                               Int128 value, int64_t places) {
    const int64_t kept = std::min<int64_t>(bounded(places), from);
    return range.check(drop_digits(value, from - kept, to - kept, rounds));
  });
}

ExprPtr bind_whole(Call& call) {
  const Type& type = call.type(0);
  const bool up = call.name != "FLOOR";
  if (type.is_floating())
    return call.lift(type, [up](double value) { return up ? std::ceil(value) : std::floor(value); });
  if (type.scale == 0) return call.arguments[0];
  return call.lift(Type::decimal(type.precision, 0), [up, one = kPowersOfTen[type.scale]](Int128 value) {
    const Int128 whole = quotient(value, one);
    return up ? whole + int{value > whole * one} : whole - int{value < whole * one};
  });
}

ExprPtr bind_abs(Call& call) {
  const Type& type = call.type(0);
  if (type.is_floating()) return call.lift(type, [](double value) { return std::abs(value); });
  return call.lift(
      type, [range = ExactRange(type)](Int128 value) { return range.check(value < 0 ? -value : value); });
}

ExprPtr bind_sign(Call& call) {
  const Type& type = call.type(0);
  if (type.is_floating())
    return call.lift(type, [](double value) { return value > 0 ? 1 : (value < 0 ? -1 : value); });
  return call.lift(type, [range = ExactRange(type), one = kPowersOfTen[type.scale]](Int128 value) {
    return range.check(one * (int{value > 0} - int{value < 0}));
  });
}

/// One loop serves all of these: the call through a pointer costs little beside the function itself.
void add_real(Registry& registry, const char* name, double (*function)(double)) {
  registry.add({name}, {kDouble}, kDoubleType, [function](double value) { return function(value); });
}

void add_real(Registry& registry, Registry::Names names, double (*function)(double, double)) {
  registry.add(names, {kDouble, kDouble}, kDoubleType,
               [function](double a, double b) { return function(a, b); });
}

}  // namespace

void add_numbers(Registry& registry) {
  registry.add({"ROUND", "TRUNCATE"}, {kNumber, kInteger.or_else("0")}, bind_round);
  registry.add({"FLOOR", "CEIL", "CEILING"}, {kNumber}, bind_whole);
  registry.add({"ABS"}, {kNumber}, bind_abs);
  registry.add({"SIGN"}, {kNumber}, bind_sign);
  registry.add({"PI"}, {}, kDoubleType, [] { return std::numbers::pi; });
  registry.add({"E"}, {}, kDoubleType, [] { return std::numbers::e; });
  add_real(registry, {"POWER"}, [](double base, double exponent) { return std::pow(base, exponent); });
  add_real(registry, {"LOG"}, [](double base, double x) { return std::log(x) / std::log(base); });
  add_real(registry, {"ATAN2"}, [](double y, double x) { return std::atan2(y, x); });
  add_real(registry, "SQRT", [](double x) { return std::sqrt(x); });
  add_real(registry, "EXP", [](double x) { return std::exp(x); });
  add_real(registry, "LN", [](double x) { return std::log(x); });
  add_real(registry, "LOG", [](double x) { return std::log(x); });
  add_real(registry, "LOG2", [](double x) { return std::log(x) / std::numbers::ln2; });
  add_real(registry, "LOG10", [](double x) { return std::log10(x); });
  add_real(registry, "SIN", [](double x) { return std::sin(x); });
  add_real(registry, "COS", [](double x) { return std::cos(x); });
  add_real(registry, "TAN", [](double x) { return std::tan(x); });
  add_real(registry, "COT", [](double x) { return 1 / std::tan(x); });
  add_real(registry, "ASIN", [](double x) { return std::asin(x); });
  add_real(registry, "ACOS", [](double x) { return std::acos(x); });
  add_real(registry, "ATAN", [](double x) { return std::atan(x); });
  add_real(registry, "SINH", [](double x) { return std::sinh(x); });
  add_real(registry, "COSH", [](double x) { return std::cosh(x); });
  add_real(registry, "TANH", [](double x) { return std::tanh(x); });
  add_real(registry, "DEGREES", [](double x) { return x * (180 / std::numbers::pi); });
  add_real(registry, "RADIANS", [](double x) { return x * (std::numbers::pi / 180); });
}

}  // namespace widen::expr
