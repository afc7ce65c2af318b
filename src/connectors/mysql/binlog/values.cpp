#include "connectors/mysql/binlog/values.h"

#include <fmt/core.h>

#include <array>
#include <iterator>
#include <utility>

#include "connectors/mysql/binlog/bytes.h"
#include "data/decimal.h"
#include "data/time.h"

namespace widen::mysql {
namespace {

// A decimal is stored in groups of nine digits, counted from the point, each a big-endian number.
constexpr int kGroupDigits = 9;
constexpr std::array<uint8_t, kGroupDigits + 1> kGroupSizes = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

/// The first bit is set in a positive number, and a negative one has all its bits inverted.
bool is_negative_decimal(std::string_view bytes) { return (bytes[0] & 0x80) == 0; }

/// Calls `visit(value, digits)` for each group, from the left.
template <typename Visit>
void for_each_group(std::string_view bytes, int precision, int scale, Visit visit) {
  const uint8_t inversion = is_negative_decimal(bytes) ? 0xFF : 0;
  uint8_t sign_bit = 0x80;
  const char* next = bytes.data();
  const auto group = [&](int digits) {
    uint32_t value = 0;
    for (int i = 0; i < kGroupSizes[digits]; ++i) {
      value = value << 8 | static_cast<uint8_t>(*next++ ^ inversion ^ std::exchange(sign_bit, 0));
    }
    visit(value, digits);
  };
  const int whole = precision - scale;
  if (whole % kGroupDigits != 0) group(whole % kGroupDigits);
  for (int i = 0; i < whole / kGroupDigits + scale / kGroupDigits; ++i) group(kGroupDigits);
  if (scale % kGroupDigits != 0) group(scale % kGroupDigits);
}

/// Each byte of a fraction of a second holds two digits.
int64_t fraction_micros(uint64_t fraction, size_t size) {
  constexpr std::array<int64_t, 4> kUnits = {0, 10'000, 100, 1};
  return static_cast<int64_t>(fraction) * kUnits[size];
}

int64_t fraction_micros(std::string_view bytes) { return fraction_micros(big_endian(bytes), bytes.size()); }

}  // namespace

size_t decimal_size(int precision, int scale) {
  if (precision == 0 || scale > precision) throw_damaged();
  const auto size = [](int digits) { return digits / kGroupDigits * 4 + kGroupSizes[digits % kGroupDigits]; };
  return size(precision - scale) + size(scale);
}

Int128 decode_decimal(std::string_view bytes, int precision, int scale) {
  UInt128 magnitude = 0;
  for_each_group(bytes, precision, scale, [&](uint32_t value, int digits) {
    magnitude = magnitude * static_cast<uint32_t>(kPowersOfTen[digits]) + value;
  });
  return static_cast<Int128>(is_negative_decimal(bytes) ? -magnitude : magnitude);
}

void format_binary_decimal(std::string_view bytes, int precision, int scale, std::string& out) {
  std::string digits = "0";
  for_each_group(bytes, precision, scale, [&](uint32_t value, int count) {
    fmt::format_to(std::back_inserter(digits), "{:0{}}", value, count);
  });
  const size_t point = digits.size() - scale;
  const size_t first = std::min(digits.find_first_not_of('0'), point - 1);
  if (is_negative_decimal(bytes)) out += '-';
  out.append(digits, first, point - first);
  if (scale > 0) out.append(".").append(digits, point);
}

std::optional<int64_t> decode_date(std::string_view bytes) {
  const auto bits = static_cast<int>(little_endian(bytes));
  return days_from_civil({bits >> 9, bits >> 5 & 15, bits & 31});
}

std::optional<int64_t> decode_datetime(std::string_view bytes) {
  constexpr uint64_t kSignBit = uint64_t{1} << 39;
  const PackedTime time{big_endian(bytes.substr(0, 5)) & ~kSignBit};
  const std::optional<int64_t> days = days_from_civil({time.year(), time.month(), time.day()});
  if (!days) return std::nullopt;
  return *days * kMicrosPerDay + time.seconds_of_day() * kMicrosPerSecond + fraction_micros(bytes.substr(5));
}

std::optional<int64_t> decode_timestamp(std::string_view bytes) {
  const auto seconds = static_cast<int64_t>(big_endian(bytes.substr(0, 4)));
  const int64_t micros = seconds * kMicrosPerSecond + fraction_micros(bytes.substr(4));
  return micros == 0 ? std::nullopt : std::optional(micros);
}

int64_t decode_time(std::string_view bytes) {
  // The fields and the fraction together are one signed number, offset to sort as bytes.
  const size_t fraction_size = bytes.size() - 3;
  const int64_t value = static_cast<int64_t>(big_endian(bytes)) - (int64_t{1} << (8 * bytes.size() - 1));
  const uint64_t magnitude = std::abs(value);
  const uint64_t whole = magnitude >> (8 * fraction_size);
  const int64_t micros = PackedTime{whole}.seconds() * kMicrosPerSecond +
                         fraction_micros(magnitude - (whole << (8 * fraction_size)), fraction_size);
  return value < 0 ? -micros : micros;
}

void format_uuid(std::string_view bytes, std::string& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (i >= 4 && i <= 10 && i % 2 == 0) out += '-';
    out += kDigits[bytes[i] >> 4 & 15];
    out += kDigits[bytes[i] & 15];
  }
}

void format_inet4(std::string_view bytes, std::string& out) {
  for (size_t i = 0; i < bytes.size(); ++i) {
    out.append(i == 0 ? "" : ".").append(std::to_string(static_cast<uint8_t>(bytes[i])));
  }
}

// Unlike inet_ntop(), MariaDB shortens even a single group of zeros.
void format_inet6(std::string_view bytes, std::string& out) {
  constexpr size_t kGroups = 8;
  const auto group = [&](size_t i) { return big_endian(bytes.substr(2 * i, 2)); };
  size_t gap = kGroups;
  size_t gap_size = 0;
  for (size_t i = 0, zeros = 0; i < kGroups; ++i) {
    zeros = group(i) == 0 ? zeros + 1 : 0;
    if (zeros > gap_size) {
      gap = i + 1 - zeros;
      gap_size = zeros;
    }
  }
  if (gap == 0 && (gap_size == 6 || (gap_size == 5 && group(5) == 0xFFFF))) {
    format_inet4(bytes.substr(12), out += gap_size == 6 ? "::" : "::ffff:");
    return;
  }
  for (size_t i = 0; i < kGroups; ++i) {
    if (i == gap) {
      out += "::";
      i += gap_size - 1;
    } else {
      fmt::format_to(std::back_inserter(out), "{}{:x}", i == 0 || i == gap + gap_size ? "" : ":", group(i));
    }
  }
}

}  // namespace widen::mysql
