#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "data/type.h"

namespace widen {

inline constexpr std::array<Int128, kMaxDecimalDigits + 1> kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalDigits + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

inline bool decimal_fits(Int128 unscaled, int precision) {
  return unscaled < kPowersOfTen[precision] && unscaled > -kPowersOfTen[precision];
}

/// Changes the scale, rounding half away from zero. Nothing if 128 bits cannot hold the result.
std::optional<Int128> rescale(Int128 unscaled, int from_scale, int to_scale);

/// Reads "-12.5" or "1.25E+3" exactly, rounding half away from zero to `scale`. Nothing if the text
/// is no number or needs more than `precision` digits.
std::optional<Int128> parse_decimal(std::string_view text, int precision, int scale);

/// Appends the number with exactly `scale` digits after the point.
void format_decimal(Int128 unscaled, int scale, std::string& out);

}  // namespace widen
