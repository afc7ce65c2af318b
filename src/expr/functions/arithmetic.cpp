// + - * / % on numbers. Those on times and intervals are in intervals.cpp.
#include <algorithm>
#include <cmath>

#include "expr/exact.h"
#include "expr/registry.h"
#include "expr/wide_integer.h"

namespace widen::expr {
namespace {

template <typename T>
T divisor(T value) {
  if (value == 0) [[unlikely]]
    throw Fault("division by zero");
  return value;
}

template <typename Operation>
ExprPtr on_integers(const Call& call, const Type& result, Operation operation) {
  return call.lift(result, [operation, range = ExactRange(result)](int64_t a, int64_t b) {
    return static_cast<int64_t>(range.check(operation(Int128{a}, Int128{b})));
  });
}

template <typename Operation>
ExprPtr on_floats(Call& call, Operation operation) {
  const Type result = call.unify();
  return call.lift(result, [operation, result, is_float = result.id == TypeId::Float](double a, double b) {
    const double value = is_float ? static_cast<float>(operation(a, b)) : operation(a, b);
    if (std::isinf(value) && std::isfinite(a) && std::isfinite(b)) [[unlikely]]
      fail_overflow(result);
    return value;
  });
}

/// Flink's rule for a result of more than 38 digits: give up the fraction, down to 6 digits.
Type capped_decimal(int whole_digits, int scale) {
  constexpr int kKeptScale = 6;
  if (whole_digits + scale <= kMaxDecimalDigits) return Type::decimal(whole_digits + scale, scale);
  return Type::decimal(kMaxDecimalDigits,
                       std::max(kMaxDecimalDigits - whole_digits, std::min(scale, kKeptScale)));
}

/// The digits of two exact operands.
struct Digits {
  explicit Digits(const Call& call)
      : left_scale(call.type(0).scale),
        right_scale(call.type(1).scale),
        left_whole(as_decimal(call.type(0)).precision - left_scale),
        right_whole(as_decimal(call.type(1)).precision - right_scale),
        scale(std::max(left_scale, right_scale)),
        left_factor(kPowersOfTen[scale - left_scale]),
        right_factor(kPowersOfTen[scale - right_scale]) {}

  int left_scale;
  int right_scale;
  int left_whole;
  int right_whole;
  /// The larger scale, and what brings each operand to it.
  int scale;
  Int128 left_factor;
  Int128 right_factor;
};

ExprPtr add_decimals(const Call& call) {
  const Digits digits(call);
  const int whole = std::max(digits.left_whole, digits.right_whole) + 1;
  const Type result = capped_decimal(whole, digits.scale);
  const Int128 left = digits.left_factor;
  const Int128 right = call.name == "-" ? -digits.right_factor : digits.right_factor;
  if (whole + digits.scale <= kMaxDecimalDigits)
    return call.lift(result, [=](Int128 a, Int128 b) { return a * left + b * right; });
  return call.lift(result, [=, range = ExactRange(result), dropped = digits.scale - result.scale](Int128 a,
                                                                                                  Int128 b) {
    return range.check((WideInteger::product(a, left) + WideInteger::product(b, right)).drop_digits(dropped));
  });
}

ExprPtr multiply_decimals(const Call& call) {
  const Digits digits(call);
  const int whole = digits.left_whole + digits.right_whole + 1;
  const int scale = digits.left_scale + digits.right_scale;
  const Type result = capped_decimal(whole, scale);
  if (whole + scale <= kMaxDecimalDigits) return call.lift(result, [](Int128 a, Int128 b) { return a * b; });
  return call.lift(result, [range = ExactRange(result), dropped = scale - result.scale](Int128 a, Int128 b) {
    if (dropped == 0 && fits_64_bits(a) && fits_64_bits(b)) return a * b;
    return range.check(WideInteger::product(a, b).drop_digits(dropped));
  });
}

ExprPtr divide_decimals(const Call& call) {
  const Digits digits(call);
  const int scale = std::max(6, digits.left_scale + digits.right_whole + digits.right_scale + 1);
  const Type result = capped_decimal(digits.left_whole + digits.right_scale, scale);
  const int shift = result.scale - digits.left_scale + digits.right_scale;
  // A shift of more than 38 digits takes two steps. If the first overflows, so does the quotient.
  const int early = std::max(0, shift - kMaxDecimalDigits);
  return call.lift(
      result, [early, range = ExactRange(result), factor = kPowersOfTen[shift - early]](Int128 a, Int128 b) {
        if (early > 0) a = range.check(rescale(a, 0, early));
        if (fits_64_bits(a) && fits_64_bits(factor))
          return range.check(rounded_quotient(a * factor, divisor(b)));
        return range.check(WideInteger::product(a, factor).divide(divisor(b)));
      });
}

ExprPtr remainder_of_decimals(const Call& call) {
  const Digits digits(call);
  const Type result = digits.scale == 0
                          ? call.type(1)
                          : capped_decimal(std::min(digits.left_whole, digits.right_whole), digits.scale);
  return call.lift(result, [digits](Int128 a, Int128 b) {
    // Only one operand is scaled up. If that is the divisor and it overflows, it exceeds the dividend.
    const std::optional<Int128> scaled = rescale(divisor(b), digits.right_scale, digits.scale);
    return scaled ? WideInteger::product(a, digits.left_factor).remainder(*scaled) : a;
  });
}

template <typename OnIntegers, typename OnFloats>
void add_operator(Registry& registry, Registry::Names names, OnIntegers integers, OnFloats floats,
                  ExprPtr (*decimals)(const Call&)) {
  registry.add(names, {kNumber, kNumber}, [=](Call& call) {
    const Type common = *common_type(call.type(0), call.type(1));
    if (common.is_floating()) return on_floats(call, floats);
    if (!common.is_integer()) return decimals(call);
    const bool is_remainder = decimals == remainder_of_decimals;
    return on_integers(call, is_remainder ? call.type(1) : common, integers);
  });
}

ExprPtr negate(Call& call) {
  const Type& type = call.type(0);
  if (type.is_floating()) return call.lift(type, [](double value) { return -value; });
  return call.lift(type, [range = ExactRange(type)](Int128 value) { return range.check(-value); });
}

}  // namespace

void add_arithmetic(Registry& registry) {
  add_operator(registry, {"+"}, std::plus(), std::plus(), add_decimals);
  add_operator(registry, {"-"}, std::minus(), std::minus(), add_decimals);
  add_operator(registry, {"*"}, std::multiplies(), std::multiplies(), multiply_decimals);
  add_operator(
      registry, {"/"}, [](Int128 a, Int128 b) { return quotient(a, divisor(b)); },
      [](double a, double b) { return a / divisor(b); }, divide_decimals);
  add_operator(
      registry, {"%", "MOD"}, [](Int128 a, Int128 b) { return a - quotient(a, divisor(b)) * b; },
      [](double a, double b) { return std::fmod(a, divisor(b)); }, remainder_of_decimals);
  registry.add({"+"}, {kNumber}, [](Call& call) { return call.arguments[0]; });
  registry.add({"-"}, {kNumber}, negate);
}

}  // namespace widen::expr
