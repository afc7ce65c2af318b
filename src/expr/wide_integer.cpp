#include "expr/wide_integer.h"

#include <algorithm>
#include <bit>

#include "data/decimal.h"

namespace widen::expr {
namespace {

constexpr UInt128 kLow64 = UINT64_MAX;

UInt128 magnitude(Int128 value) { return value < 0 ? -static_cast<UInt128>(value) : value; }

}  // namespace

WideInteger WideInteger::product(Int128 a, Int128 b) {
  const UInt128 x = magnitude(a);
  const UInt128 y = magnitude(b);
  const UInt128 middle = (x >> 64) * (y & kLow64) + (x & kLow64) * (y >> 64);
  const WideInteger outer((x >> 64) * (y >> 64), (x & kLow64) * (y & kLow64));
  return (outer + WideInteger(middle >> 64, middle << 64)).with_sign((a < 0) != (b < 0));
}

WideInteger WideInteger::operator+(const WideInteger& other) const {
  const UInt128 low = low_ + other.low_;
  return {high_ + other.high_ + (low < low_ ? 1 : 0), low};
}

WideInteger WideInteger::with_sign(bool negative) const {
  return negative == is_negative() ? *this : WideInteger(~high_, ~low_) + WideInteger(0, 1);
}

UInt128 WideInteger::divide_magnitude(UInt128 divisor) {
  UInt128 rest = high_ % divisor;
  high_ /= divisor;
  if (rest == 0) {
    rest = low_ % divisor;
    low_ /= divisor;
    return rest;
  }
  // Long division, taking as many bits a step as fit above the divisor.
  const auto top = static_cast<uint64_t>(divisor >> 64);
  const int room = top == 0 ? 64 : std::max(1, std::countl_zero(top));
  for (int left = 128; left > 0; left -= room) {
    const int bits = std::min(left, room);
    rest = rest << bits | low_ >> (128 - bits);
    low_ = low_ << bits | rest / divisor;
    rest %= divisor;
  }
  return rest;
}

std::optional<Int128> WideInteger::divide(Int128 divisor) const {
  WideInteger quotient = with_sign(false);
  const UInt128 rest = quotient.divide_magnitude(magnitude(divisor));
  if (rest >= magnitude(divisor) - rest) quotient = quotient + WideInteger(0, 1);
  const auto result = static_cast<Int128>(quotient.low_);
  if (quotient.high_ != 0 || result < 0) return std::nullopt;
  return is_negative() != (divisor < 0) ? -result : result;
}

std::optional<Int128> WideInteger::drop_digits(int count) const {
  // Only the first dropped digit decides the rounding, so those after it may simply be cut off.
  WideInteger kept = with_sign(false);
  for (; count > kMaxInt64Digits; count -= kMaxInt64Digits)
    kept.divide_magnitude(kPowersOfTen[kMaxInt64Digits]);
  return kept.with_sign(is_negative()).divide(kPowersOfTen[count]);
}

Int128 WideInteger::remainder(Int128 divisor) const {
  const auto rest = static_cast<Int128>(with_sign(false).divide_magnitude(magnitude(divisor)));
  return is_negative() ? -rest : rest;
}

}  // namespace widen::expr
