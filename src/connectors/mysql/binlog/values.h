#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "data/type.h"

// MySQL's binary forms of values. Each function takes exactly the bytes of one value.
namespace widen::mysql {

size_t decimal_size(int precision, int scale);
/// The unscaled integer, for up to 38 digits.
Int128 decode_decimal(std::string_view bytes, int precision, int scale);
/// Appends the text, for any number of digits.
void format_binary_decimal(std::string_view bytes, int precision, int scale, std::string& out);

/// Days or microseconds, as in data/type.h. Nothing for a zero date, or for a day that does not exist.
std::optional<int64_t> decode_date(std::string_view bytes);
std::optional<int64_t> decode_datetime(std::string_view bytes);
std::optional<int64_t> decode_timestamp(std::string_view bytes);
int64_t decode_time(std::string_view bytes);

/// The bit fields in which a DATETIME or a TIME keeps all but its fraction.
struct PackedTime {
  uint64_t bits;

  int year() const { return static_cast<int>((bits >> 22) / 13); }
  int month() const { return static_cast<int>((bits >> 22) % 13); }
  int day() const { return static_cast<int>(bits >> 17 & 31); }
  /// Since midnight.
  int64_t seconds_of_day() const { return PackedTime{bits & 0x1FFFF}.seconds(); }
  /// Of a TIME, whose hours take the place of the date.
  int64_t seconds() const {
    return static_cast<int64_t>((bits >> 12) * 3600 + (bits >> 6 & 63) * 60 + (bits & 63));
  }
};

/// These append what MariaDB shows for 16, 4 and 16 bytes.
void format_uuid(std::string_view bytes, std::string& out);
void format_inet4(std::string_view bytes, std::string& out);
void format_inet6(std::string_view bytes, std::string& out);

}  // namespace widen::mysql
