#pragma once

#include <limits>

#include "data/decimal.h"
#include "expr/lift.h"

// Steps that casts, operators and functions share for integers and decimals.
namespace widen::expr {

/// The values of an integer or decimal type, unscaled.
class ExactRange {
 public:
  explicit ExactRange(const Type& type) : type_(type) {
    const int bits = type.id == TypeId::TinyInt    ? 8
                     : type.id == TypeId::SmallInt ? 16
                     : type.id == TypeId::Int      ? 32
                                                   : 64;
    max_ = type.id == TypeId::Decimal ? kPowersOfTen[type.precision] - 1 : (Int128{1} << (bits - 1)) - 1;
    min_ = type.id == TypeId::Decimal ? -max_ : -max_ - 1;
  }

  Int128 max() const { return max_; }
  bool holds(Int128 value) const { return value >= min_ && value <= max_; }
  /// Returns the value, or fails the row.
  Int128 check(Int128 value) const {
    if (!holds(value)) [[unlikely]]
      fail_overflow(type_);
    return value;
  }
  Int128 check(const std::optional<Int128>& value) const { return check(value.value_or(max_ + 1)); }

 private:
  Type type_;
  Int128 min_;
  Int128 max_;
};

inline bool fits_64_bits(Int128 value) {
  return value > std::numeric_limits<int64_t>::min() && value <= std::numeric_limits<int64_t>::max();
}

/// Towards zero. A 128-bit division is a library call, and several times slower.
inline Int128 quotient(Int128 a, Int128 b) {
  if (fits_64_bits(a) && fits_64_bits(b)) [[likely]]
    return static_cast<int64_t>(a) / static_cast<int64_t>(b);
  return a / b;
}

/// Half away from zero.
inline Int128 rounded_quotient(Int128 a, Int128 b) {
  const Int128 whole = quotient(a, b);
  const Int128 rest = a - whole * b;
  const Int128 rest_size = rest < 0 ? -rest : rest;
  const Int128 away = (a < 0) == (b < 0) ? 1 : -1;
  return whole + (rest_size >= (b < 0 ? -b : b) - rest_size ? away : 0);
}

}  // namespace widen::expr
