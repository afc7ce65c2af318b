#pragma once

#include "data/time.h"
#include "expr/call.h"

namespace widen::expr {

enum class Unit {
  Microsecond,
  Millisecond,
  Second,
  Minute,
  Hour,
  Day,
  Week,  // of a fixed length
  Month,
  Quarter,
  Year,
  Decade,
  Century,
  Millennium,  // counted in months
};

/// Reads a keyword argument, and refuses one that is no unit.
Unit unit_argument(const Call& call, size_t i);
inline bool counts_months(Unit unit) { return unit >= Unit::Month; }
/// In months or in microseconds.
int64_t length_of(Unit unit);

/// Whether it is in the years 0 to 9999.
bool is_valid_time(Int128 micros);
/// Returns a valid time, or fails the row.
int64_t checked_time(Int128 micros);
/// The first day of a month, counted from January of the year 0.
int64_t first_day_of_month(int64_t month);
int64_t month_of(int64_t day);
/// A day past the end of the month becomes its last.
int64_t add_months(int64_t wall, int64_t months);
int day_of_year(int64_t day);
/// 0 for Sunday.
inline int day_of_week(int64_t day) { return static_cast<int>(floor_mod(day + 4, 7)); }

struct WeekDate {
  int year;
  int week;
};
/// Weeks start on Monday, and the first has 4 January.
WeekDate iso_week(int64_t day);
/// Weeks start on Sunday, and the first has 1 January.
WeekDate american_week(int64_t day);

}  // namespace widen::expr
