#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "data/buffer.h"
#include "data/decimal.h"
#include "data/time.h"
#include "formats/words.h"

namespace widen {

/// Reads the spellings that nearly all values have, several times faster than the general parsers: integers
/// and decimals without a sign, and dates and timestamps with two digits in each place. It has no loops,
/// whose ends a processor would mispredict, and so reads up to 8 bytes past the text.
class UsualValues {
 public:
  /// The result for other text, which may still be a value.
  static constexpr int64_t kUnusual = -1;

  explicit UsualValues(const Type& type) : scale_(type.scale), precision_(type.precision) {
    if (type.id == TypeId::Date) form_ = Form::Date;
    if (type.id == TypeId::Timestamp) form_ = Form::Timestamp;
    if (type.id == TypeId::Decimal && type.physical() == Physical::Int64) {
      form_ = scale_ == 0 ? Form::Integer : Form::Decimal;
      limit_ = power_of_ten(precision_);
    }
    for (const int64_t most : std::array<int64_t, 4>{INT8_MAX, INT16_MAX, INT32_MAX, INT64_MAX}) {
      if (!type.is_integer() || !integer_fits(type.id, most)) break;
      form_ = Form::Integer;
      limit_ = most;
    }
  }

  [[gnu::always_inline]] int64_t read(std::string_view text) {
    if (form_ == Form::Timestamp) return timestamp(text);
    if (form_ == Form::Date) return text.size() == date_.size() ? date(text.data()) : kUnusual;
    if (form_ == Form::None) return kUnusual;
    const int64_t value = form_ == Form::Integer ? digits(text.data(), text.size()) : decimal(text);
    return value < limit_ ? value : kUnusual;
  }

 private:
  enum class Form : uint8_t { None, Integer, Decimal, Date, Timestamp };

  static int64_t power_of_ten(size_t exponent) { return static_cast<int64_t>(kPowersOfTen[exponent]); }

  static int64_t up_to_eight_digits(const char* text, size_t size) {
    uint64_t word = (load<uint64_t>(text) ^ in_each_byte('0')) << (64 - 8 * size);
    if (above_nine(word) != 0) return kUnusual;
    word = (word * 10 + (word >> 8)) & 0x00ff'00ff'00ff'00ff;
    word = (word * 100 + (word >> 16)) & 0x0000'ffff'0000'ffff;
    return static_cast<int64_t>((word * 10'000 + (word >> 32)) & 0xffff'ffff);
  }

  [[gnu::always_inline]] static int64_t digits(const char* text, size_t size) {
    if (size >= 1 && size <= 8) return up_to_eight_digits(text, size);
    if (size == 0 || size > 16) return kUnusual;
    const int64_t high = up_to_eight_digits(text, size - 8);
    const int64_t low = up_to_eight_digits(text + size - 8, 8);
    return (high | low) < 0 ? kUnusual : high * 100'000'000 + low;
  }

  int64_t decimal(std::string_view text) const {
    if (text.size() <= scale_ || text.size() > kMaxInt64Digits) return kUnusual;
    const size_t point = text.size() - scale_ - 1;
    const int64_t whole = digits(text.data(), point);
    const int64_t fraction = digits(&text[point + 1], scale_);
    return text[point] != '.' || (whole | fraction) < 0 ? kUnusual : whole * power_of_ten(scale_) + fraction;
  }

  static int64_t date(const char* text) {
    const auto year = static_cast<int>(digits(text, 4));
    const auto month = static_cast<int>(digits(text + 5, 2));
    const auto day = static_cast<int>(digits(text + 8, 2));
    if (text[4] != '-' || text[7] != '-' || (year | month | day) < 0) return kUnusual;
    return days_from_civil({year, month, day}).value_or(kUnusual);
  }

  int64_t timestamp(std::string_view text) {
    constexpr size_t kPoint = sizeof("2024-01-31 14:05:00") - 1;
    if (text.size() < kPoint || text.size() > kPoint + 1 + precision_) return kUnusual;
    // Neighbouring rows are mostly of the same day.
    if (std::memcmp(text.data(), date_.data(), date_.size()) != 0) {
      std::memcpy(date_.data(), text.data(), date_.size());
      midnight_ = date(text.data()) * kMicrosPerDay;
    }
    const uint64_t clock = load<uint64_t>(&text[11]) ^ load<uint64_t>("00:00:00");
    const uint64_t pairs = clock * 10 + (clock >> 8);
    const auto hours = static_cast<uint8_t>(pairs);
    const auto minutes = static_cast<uint8_t>(pairs >> 24);
    const auto seconds = static_cast<uint8_t>(pairs >> 48);
    if (midnight_ < 0 || (text[10] != ' ' && text[10] != 'T') || (clock & 0x0000'ff00'00ff'0000) != 0 ||
        above_nine(clock) != 0 || hours > 23 || minutes > 59 || seconds > 59) {
      return kUnusual;
    }
    const int64_t micros = midnight_ + ((hours * 60 + minutes) * 60 + seconds) * kMicrosPerSecond;
    if (text.size() == kPoint) return micros;
    const size_t count = text.size() - kPoint - 1;
    const int64_t fraction = digits(text.data() + kPoint + 1, count);
    if (text[kPoint] != '.' || fraction < 0) return kUnusual;
    return micros + fraction * power_of_ten(kMaxFractionDigits - count);
  }

  Form form_ = Form::None;
  size_t scale_;
  size_t precision_;
  /// Numbers below it fit the type.
  int64_t limit_ = 0;
  std::array<char, sizeof("2024-01-31") - 1> date_{};
  int64_t midnight_ = kUnusual;
};

}  // namespace widen
