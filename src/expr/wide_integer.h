#pragma once

#include <cstdint>
#include <optional>

#include "data/type.h"

namespace widen::expr {

/// A signed integer of 256 bits, for the steps between 38-digit operands and a 38-digit result.
class WideInteger {
 public:
  static WideInteger product(Int128 a, Int128 b);

  WideInteger operator+(const WideInteger& other) const;
  bool is_negative() const { return static_cast<Int128>(high_) < 0; }
  bool is_zero() const { return high_ == 0 && low_ == 0; }

  // These round half away from zero, and give nothing if 128 bits cannot hold the result.
  std::optional<Int128> divide(Int128 divisor) const;
  std::optional<Int128> drop_digits(int count) const;
  /// With the sign of the dividend.
  Int128 remainder(Int128 divisor) const;

 private:
  WideInteger(UInt128 high, UInt128 low) : high_(high), low_(low) {}

  WideInteger with_sign(bool negative) const;
  /// Divides a value that is not negative in place, and returns the remainder.
  UInt128 divide_magnitude(UInt128 divisor);

  UInt128 high_;
  UInt128 low_;
};

}  // namespace widen::expr
