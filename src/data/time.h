#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace widen {

inline constexpr int64_t kMicrosPerMilli = 1000;
inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;

/// Division and remainder that round down, as times before 1970 need. `b` is positive.
constexpr int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t floor_mod(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }

struct CivilDate {
  int year;
  int month;
  int day;
};

/// Days since 1970-01-01, or nothing if there is no such day.
std::optional<int64_t> days_from_civil(CivilDate date);
CivilDate civil_from_days(int64_t days);

/// Cuts a time down to `precision` digits of a second.
int64_t truncate_fraction(int64_t micros, int precision);

/// A time zone. Cheap to copy, and safe to share between threads.
class Zone {
 public:
  /// UTC.
  Zone() = default;
  /// "Asia/Shanghai", "UTC", "+08:00" or "GMT+08:00". Nothing for an unknown name, or for an
  /// abbreviation such as "CST" that stands for several zones.
  static std::optional<Zone> named(std::string_view name);

  const std::string& name() const { return name_; }
  int64_t to_wall(int64_t instant) const;
  /// A time that occurs twice is the earlier instant; one that is skipped moves on by the gap.
  int64_t to_instant(int64_t wall) const;

 private:
  struct Rules;

  std::string name_ = "UTC";
  int64_t fixed_offset_ = 0;
  std::shared_ptr<const Rules> rules_;
};

/// "2024-01-31" or "2024/1/31".
std::optional<int64_t> parse_date(std::string_view text);
/// "12:34", "12:34:56.789", or MySQL's "-838:59:59".
std::optional<int64_t> parse_time(std::string_view text);

struct ParsedTimestamp {
  int64_t wall;
  /// From a final "Z" or "+08:00": how far `wall` is ahead of UTC, in microseconds.
  std::optional<int64_t> offset;
};
/// A date, then optionally a space or "T", a time of day and an offset.
std::optional<ParsedTimestamp> parse_timestamp(std::string_view text);

/// These append, with exactly `precision` digits of a second.
void format_date(int64_t days, std::string& out);
void format_time(int64_t micros, int precision, std::string& out);
void format_timestamp(int64_t wall, int precision, std::string& out);

}  // namespace widen
