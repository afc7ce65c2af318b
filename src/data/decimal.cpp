#include "data/decimal.h"

#include <fmt/format.h>

#include <charconv>

namespace widen {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The usual spelling: digits, perhaps a point, no rounding, and room in 64 bits.
std::optional<int64_t> parse_short(std::string_view text, int scale) {
  if (text.size() + scale > kMaxInt64Digits) return std::nullopt;
  int64_t value = 0;
  size_t at = 0;
  for (; at < text.size() && is_digit(text[at]); ++at) value = value * 10 + (text[at] - '0');
  if (at == 0) return std::nullopt;
  if (at < text.size() && text[at] == '.') {
    for (++at; at < text.size() && scale > 0 && is_digit(text[at]); ++at, --scale)
      value = value * 10 + (text[at] - '0');
  }
  if (at < text.size()) return std::nullopt;
  return value * static_cast<int64_t>(kPowersOfTen[scale]);
}

std::optional<Int128> parse_any(std::string_view text, int scale) {
  int exponent = 0;
  if (const size_t mark = text.find_first_of("eE"); mark != std::string_view::npos) {
    std::string_view power = text.substr(mark + 1);
    if (power.size() > 1 && power[0] == '+' && is_digit(power[1])) power.remove_prefix(1);
    const auto [end, error] = std::from_chars(power.begin(), power.end(), exponent);
    if (error != std::errc() || end != power.end()) return std::nullopt;
    text = text.substr(0, mark);
  }
  const size_t point = std::min(text.find('.'), text.size());
  if (text.empty() || text == ".") return std::nullopt;

  // How many more digits belong to the result. The one after them decides the rounding.
  int64_t wanted = static_cast<int64_t>(point) + exponent + scale;
  Int128 value = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (at == point) continue;
    if (!is_digit(text[at])) return std::nullopt;
    if (wanted > 0) {
      if (value >= kPowersOfTen[kMaxDecimalDigits - 1]) return std::nullopt;
      value = value * 10 + (text[at] - '0');
    } else if (wanted == 0 && text[at] >= '5') {
      ++value;
    }
    --wanted;
  }
  if (wanted <= 0 || value == 0) return value;
  return wanted > kMaxDecimalDigits ? std::nullopt : rescale(value, 0, static_cast<int>(wanted));
}

}  // namespace

std::optional<Int128> rescale(Int128 unscaled, int from_scale, int to_scale) {
  if (unscaled == 0 || from_scale - to_scale > kMaxDecimalDigits) return 0;
  if (to_scale >= from_scale) {
    Int128 result = 0;
    if (to_scale - from_scale > kMaxDecimalDigits ||
        __builtin_mul_overflow(unscaled, kPowersOfTen[to_scale - from_scale], &result)) {
      return std::nullopt;
    }
    return result;
  }
  const Int128 divisor = kPowersOfTen[from_scale - to_scale];
  const Int128 quotient = unscaled / divisor;
  const Int128 remainder = unscaled - quotient * divisor;
  return quotient + (remainder >= divisor / 2 ? 1 : 0) - (-remainder >= divisor / 2 ? 1 : 0);
}

std::optional<Int128> parse_decimal(std::string_view text, int precision, int scale) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  std::optional<Int128> value = parse_short(text, scale);
  if (!value) value = parse_any(text, scale);
  if (!value || *value >= kPowersOfTen[precision]) return std::nullopt;
  return negative ? -*value : *value;
}

void format_decimal(Int128 unscaled, int scale, std::string& out) {
  if (unscaled < 0) out += '-';
  const UInt128 magnitude = unscaled < 0 ? -static_cast<UInt128>(unscaled) : unscaled;
  std::array<char, kMaxDecimalDigits + 2> digits{};
  const char* end = magnitude <= UINT64_MAX
                        ? std::to_chars(digits.begin(), digits.end(), static_cast<uint64_t>(magnitude)).ptr
                        : fmt::format_to(digits.data(), "{}", magnitude);
  const auto count = static_cast<int>(end - digits.data());
  const int whole = std::max(count - scale, 0);
  whole == 0 ? out.append("0") : out.append(digits.data(), whole);
  if (scale > 0)
    out.append(".").append(scale - (count - whole), '0').append(digits.data() + whole, count - whole);
}

}  // namespace widen
