#include "data/time.h"

#include <absl/time/time.h>

#include <array>
#include <chrono>

#include "data/decimal.h"

namespace widen {
namespace {

/// Reads a date or time from left to right.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : at_(text.begin()), end_(text.end()) {}

  bool done() const { return at_ == end_; }
  bool skip(char wanted) {
    if (done() || *at_ != wanted) return false;
    ++at_;
    return true;
  }

  /// -1 if there are fewer than `least` digits.
  int number(int least, int most) {
    int value = 0;
    int digits = 0;
    for (; digits < most && at_digit(); ++digits) value = value * 10 + (*at_++ - '0');
    return digits >= least ? value : -1;
  }

  std::optional<int64_t> date() {
    const int year = number(4, 4);
    if (year < 0 || done() || (*at_ != '-' && *at_ != '/' && *at_ != '.')) return std::nullopt;
    const char separator = *at_++;
    const int month = number(1, 2);
    if (!skip(separator)) return std::nullopt;
    return days_from_civil({year, month, number(1, 2)});
  }

  std::optional<int64_t> time(int most_hours) {
    const int hours = number(1, 3);
    const int minutes = skip(':') ? number(1, 2) : -1;
    const bool has_seconds = skip(':');
    const int seconds = has_seconds ? number(1, 2) : 0;
    if (hours < 0 || hours > most_hours || minutes < 0 || minutes > 59 || seconds < 0 || seconds > 59)
      return std::nullopt;
    int64_t micros = ((hours * 60 + minutes) * 60 + seconds) * kMicrosPerSecond;
    if (has_seconds && skip('.')) {
      for (int unit = 100'000; at_digit(); unit /= 10) micros += int64_t{unit} * (*at_++ - '0');
    }
    return micros;
  }

  /// "Z", "+08", "+8:00" or "-0330".
  std::optional<int64_t> offset() {
    if (skip('Z') || skip('z')) return 0;
    const bool negative = skip('-');
    if (!negative && !skip('+')) return std::nullopt;
    const int hours = number(1, 2);
    const int minutes = skip(':') || !done() ? number(2, 2) : 0;
    if (hours < 0 || hours > 18 || minutes < 0 || minutes > 59) return std::nullopt;
    return (hours * 60 + minutes) * (negative ? -kMicrosPerMinute : kMicrosPerMinute);
  }

 private:
  bool at_digit() const { return !done() && *at_ >= '0' && *at_ <= '9'; }

  const char* at_;
  const char* end_;
};

/// Builds a text from its end, to be appended in one piece.
class Backwards {
 public:
  Backwards& number(uint64_t value, int least_digits) {
    for (int count = 0; count < least_digits || value > 0; ++count, value /= 10)
      mark(static_cast<char>('0' + value % 10));
    return *this;
  }
  Backwards& mark(char c) {
    text_[--start_] = c;
    return *this;
  }
  void append_to(std::string& out) const { out.append(&text_[start_], kSize - start_); }

 private:
  static constexpr size_t kSize = 32;
  std::array<char, kSize> text_{};
  size_t start_ = kSize;
};

int64_t micros_of_last_digit(int precision) {
  return static_cast<int64_t>(kPowersOfTen[kMaxFractionDigits - precision]);
}

}  // namespace

std::optional<int64_t> days_from_civil(CivilDate date) {
  if (date.year < 0 || date.year > 9999 || date.month < 1 || date.month > 12 || date.day < 1 ||
      date.day > 31) {
    return std::nullopt;
  }
  const auto civil = std::chrono::year(date.year) / date.month / date.day;
  if (!civil.ok()) return std::nullopt;
  return std::chrono::sys_days(civil).time_since_epoch().count();
}

CivilDate civil_from_days(int64_t days) {
  const std::chrono::year_month_day civil{std::chrono::sys_days(std::chrono::days(days))};
  return {static_cast<int>(civil.year()), static_cast<int>(static_cast<unsigned>(civil.month())),
          static_cast<int>(static_cast<unsigned>(civil.day()))};
}

int64_t truncate_fraction(int64_t micros, int precision) {
  // Constant divisors for the usual precisions: this runs for every decoded time.
  if (precision >= kMaxFractionDigits) return micros;
  if (precision == 3) return micros - floor_mod(micros, kMicrosPerMilli);
  return micros - floor_mod(micros, micros_of_last_digit(precision));
}

struct Zone::Rules {
  absl::TimeZone zone;
};

std::optional<Zone> Zone::named(std::string_view name) {
  Zone zone;
  zone.name_ = name;
  if (name == "UTC" || name == "GMT") return zone;
  Scanner scanner(name.substr(name.starts_with("GMT") || name.starts_with("UTC") ? 3 : 0));
  if (const auto offset = scanner.offset(); offset && scanner.done()) {
    zone.fixed_offset_ = *offset;
    return zone;
  }
  const bool is_region = name.find('/') != std::string_view::npos &&
                         name.find_first_of(".:") == std::string_view::npos && !name.starts_with('/');
  Rules rules;
  if (!(is_region || name == "PRC") || !absl::LoadTimeZone(zone.name_, &rules.zone)) return std::nullopt;
  zone.rules_ = std::make_shared<const Rules>(rules);
  return zone;
}

int64_t Zone::to_wall(int64_t instant) const {
  if (!rules_) return instant + fixed_offset_;
  return instant + rules_->zone.At(absl::FromUnixMicros(instant)).offset * kMicrosPerSecond;
}

int64_t Zone::to_instant(int64_t wall) const {
  if (!rules_) return wall - fixed_offset_;
  const absl::CivilSecond civil = absl::CivilSecond(1970) + floor_div(wall, kMicrosPerSecond);
  return absl::ToUnixMicros(rules_->zone.At(civil).pre) + floor_mod(wall, kMicrosPerSecond);
}

std::optional<int64_t> parse_date(std::string_view text) {
  Scanner scanner(text);
  const auto days = scanner.date();
  return scanner.done() ? days : std::nullopt;
}

std::optional<int64_t> parse_time(std::string_view text) {
  constexpr int kMostHoursInMySql = 838;
  Scanner scanner(text);
  const bool negative = scanner.skip('-');
  const auto micros = scanner.time(kMostHoursInMySql);
  if (!micros || !scanner.done()) return std::nullopt;
  return negative ? -*micros : *micros;
}

std::optional<ParsedTimestamp> parse_timestamp(std::string_view text) {
  Scanner scanner(text);
  const auto days = scanner.date();
  if (!days) return std::nullopt;
  ParsedTimestamp parsed{*days * kMicrosPerDay};
  if (scanner.done()) return parsed;
  const auto micros = scanner.skip(' ') || scanner.skip('T') ? scanner.time(23) : std::nullopt;
  if (!micros) return std::nullopt;
  parsed.wall += *micros;
  if (scanner.done()) return parsed;
  scanner.skip(' ');
  parsed.offset = scanner.offset();
  return parsed.offset && scanner.done() ? std::optional(parsed) : std::nullopt;
}

void format_date(int64_t days, std::string& out) {
  const CivilDate date = civil_from_days(days);
  if (date.year < 0) out += '-';
  Backwards()
      .number(date.day, 2)
      .mark('-')
      .number(date.month, 2)
      .mark('-')
      .number(std::abs(date.year), 4)
      .append_to(out);
}

void format_time(int64_t micros, int precision, std::string& out) {
  if (micros < 0) out += '-';
  micros = std::abs(micros);
  Backwards text;
  if (precision > 0)
    text.number(micros % kMicrosPerSecond / micros_of_last_digit(precision), precision).mark('.');
  text.number(micros / kMicrosPerSecond % 60, 2)
      .mark(':')
      .number(micros / kMicrosPerMinute % 60, 2)
      .mark(':');
  text.number(micros / kMicrosPerHour, 2).append_to(out);
}

void format_timestamp(int64_t wall, int precision, std::string& out) {
  format_date(floor_div(wall, kMicrosPerDay), out);
  format_time(floor_mod(wall, kMicrosPerDay), precision, out += ' ');
}

}  // namespace widen
