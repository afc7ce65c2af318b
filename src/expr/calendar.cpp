#include "expr/calendar.h"

#include <algorithm>
#include <chrono>

namespace widen::expr {
namespace {

struct UnitFacts {
  Text name;
  int64_t length;
};

constexpr UnitFacts kUnits[] = {{"MICROSECOND", 1},
                                {"MILLISECOND", kMicrosPerMilli},
                                {"SECOND", kMicrosPerSecond},
                                {"MINUTE", kMicrosPerMinute},
                                {"HOUR", kMicrosPerHour},
                                {"DAY", kMicrosPerDay},
                                {"WEEK", 7 * kMicrosPerDay},
                                {"MONTH", 1},
                                {"QUARTER", 3},
                                {"YEAR", 12},
                                {"DECADE", 120},
                                {"CENTURY", 1200},
                                {"MILLENNIUM", 12000}};

constexpr int64_t kFirstDay = -719'528;  // 0000-01-01
constexpr int64_t kEndDay = 2'932'897;   // 10000-01-01
constexpr int64_t kMostMonths = int64_t{12} * 10'000;

[[noreturn]] void fail_range() { throw Fault("the time is outside the years 0 to 9999"); }

/// The week that belongs to the year of `anchor`, one of its days.
WeekDate week_around(int64_t anchor) {
  return {civil_from_days(anchor).year, (day_of_year(anchor) - 1) / 7 + 1};
}

}  // namespace

Unit unit_argument(const Call& call, size_t i) {
  const Text name = call.constant_text(i);
  const auto* found = std::ranges::find(kUnits, name, &UnitFacts::name);
  if (found == std::end(kUnits)) {
    call.refuse(call.name + " has no unit " + excerpt(name),
                "Use SECOND, MINUTE, HOUR, DAY, WEEK, MONTH, QUARTER or YEAR.");
  }
  return static_cast<Unit>(found - kUnits);
}

int64_t length_of(Unit unit) { return kUnits[static_cast<size_t>(unit)].length; }

bool is_valid_time(Int128 micros) {
  return micros >= kFirstDay * Int128{kMicrosPerDay} && micros < kEndDay * Int128{kMicrosPerDay};
}

int64_t checked_time(Int128 micros) {
  if (!is_valid_time(micros)) [[unlikely]]
    fail_range();
  return static_cast<int64_t>(micros);
}

int64_t first_day_of_month(int64_t month) {
  const auto first = std::chrono::year(static_cast<int>(floor_div(month, 12))) /
                     static_cast<int>(floor_mod(month, 12) + 1) / 1;
  return std::chrono::sys_days(first).time_since_epoch().count();
}

int64_t month_of(int64_t day) {
  const CivilDate date = civil_from_days(day);
  return int64_t{date.year} * 12 + date.month - 1;
}

int64_t add_months(int64_t wall, int64_t months) {
  if (months <= -kMostMonths || months >= kMostMonths) fail_range();
  const int64_t day = floor_div(wall, kMicrosPerDay);
  const int64_t month = month_of(day) + months;
  const int64_t moved =
      std::min(first_day_of_month(month) + civil_from_days(day).day, first_day_of_month(month + 1)) - 1;
  return checked_time(wall + (moved - day) * kMicrosPerDay);
}

int day_of_year(int64_t day) {
  return static_cast<int>(day - first_day_of_month(int64_t{civil_from_days(day).year} * 12)) + 1;
}

WeekDate iso_week(int64_t day) { return week_around(day - day_of_week(day - 1) + 3); }

WeekDate american_week(int64_t day) { return week_around(day - day_of_week(day) + 6); }

}  // namespace widen::expr
