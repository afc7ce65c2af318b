// EXTRACT and its short forms, and FLOOR and CEIL to a unit.
#include <algorithm>

#include "expr/calendar.h"
#include "expr/registry.h"

namespace widen::expr {
namespace {

int64_t day_of(int64_t wall) { return floor_div(wall, kMicrosPerDay); }
CivilDate date_of(int64_t wall) { return civil_from_days(day_of(wall)); }

struct Part {
  Text name;
  /// The function that extracts only this part, if there is one.
  const char* function;
  int64_t (*of)(int64_t wall);
  bool is_of_clock = false;
};

constexpr Part kParts[] = {
    {"MILLENNIUM", nullptr, [](int64_t t) -> int64_t { return (date_of(t).year + 999) / 1000; }},
    {"CENTURY", nullptr, [](int64_t t) -> int64_t { return (date_of(t).year + 99) / 100; }},
    {"DECADE", nullptr, [](int64_t t) -> int64_t { return date_of(t).year / 10; }},
    {"YEAR", "YEAR", [](int64_t t) -> int64_t { return date_of(t).year; }},
    {"ISOYEAR", nullptr, [](int64_t t) -> int64_t { return iso_week(day_of(t)).year; }},
    {"QUARTER", "QUARTER", [](int64_t t) -> int64_t { return (date_of(t).month + 2) / 3; }},
    {"MONTH", "MONTH", [](int64_t t) -> int64_t { return date_of(t).month; }},
    {"WEEK", "WEEK", [](int64_t t) -> int64_t { return iso_week(day_of(t)).week; }},
    {"DOY", "DAYOFYEAR", [](int64_t t) -> int64_t { return day_of_year(day_of(t)); }},
    {"DAY", "DAYOFMONTH", [](int64_t t) -> int64_t { return date_of(t).day; }},
    {"DOW", "DAYOFWEEK", [](int64_t t) -> int64_t { return day_of_week(day_of(t)) + 1; }},
    {"ISODOW", nullptr, [](int64_t t) -> int64_t { return day_of_week(day_of(t) - 1) + 1; }},
    {"EPOCH", nullptr, [](int64_t t) { return floor_div(t, kMicrosPerSecond); }},
    {"HOUR", "HOUR", [](int64_t t) { return floor_mod(t, kMicrosPerDay) / kMicrosPerHour; }, true},
    {"MINUTE", "MINUTE", [](int64_t t) { return floor_mod(t, kMicrosPerHour) / kMicrosPerMinute; }, true},
    {"SECOND", "SECOND", [](int64_t t) { return floor_mod(t, kMicrosPerMinute) / kMicrosPerSecond; }, true},
    {"MILLISECOND", nullptr, [](int64_t t) { return floor_mod(t, kMicrosPerSecond) / kMicrosPerMilli; },
     true},
    {"MICROSECOND", nullptr, [](int64_t t) { return floor_mod(t, kMicrosPerSecond); }, true},
    {"NANOSECOND", nullptr, [](int64_t t) { return floor_mod(t, kMicrosPerSecond) * 1000; }, true},
};

/// Of the first argument.
ExprPtr extract(const Part& part, Call& call) {
  const Type type = call.type(0);
  if (type.id == TypeId::Time && !part.is_of_clock)
    call.refuse("a TIME has no " + std::string(part.name), "Use a TIMESTAMP.");

  call.arguments[0] = cast(call.arguments[0], Type::of(TypeId::Timestamp, type.precision), call.context);
  return call.lift(kBigIntType, [of = part.of](int64_t time) { return of(time); });
}

ExprPtr bind_extract(Call& call) {
  const auto* part = std::ranges::find(kParts, call.constant_text(0), &Part::name);
  if (part == std::end(kParts)) {
    call.refuse("EXTRACT has no unit " + excerpt(call.constant_text(0)),
                "Use YEAR, QUARTER, MONTH, WEEK, DAY, DOW, DOY, HOUR, MINUTE, SECOND or EPOCH.");
  }
  std::swap(call.arguments[0], call.arguments[1]);
  return extract(*part, call);
}

/// Weeks start on Sunday, and centuries with the year 1, as in Flink.
int64_t round_wall(int64_t wall, Unit unit, bool up) {
  const int64_t length = length_of(unit);
  if (!counts_months(unit)) {
    const int64_t start = wall - floor_mod(wall + (unit == Unit::Week ? 4 * kMicrosPerDay : 0), length);
    return checked_time(up && start < wall ? start + length : start);
  }
  int64_t month = month_of(day_of(wall));
  month -= floor_mod(month - (unit >= Unit::Century ? 12 : 0), length);
  const int64_t start = first_day_of_month(month) * kMicrosPerDay;
  return checked_time(up && start < wall ? first_day_of_month(month + length) * kMicrosPerDay : start);
}

ExprPtr bind_round(Call& call) {
  const Type& type = call.type(0);
  const Unit unit = unit_argument(call, 1);
  const bool up = call.name != "FLOOR";
  if (type.id == TypeId::Time && unit > Unit::Hour) call.refuse("a TIME has no days", "Use a TIMESTAMP.");
  if (type.id == TypeId::Date)
    return call.lift(type, [=](int64_t day) { return day_of(round_wall(day * kMicrosPerDay, unit, up)); });
  if (type.id == TypeId::Time)
    return call.lift(type, [=](int64_t time) { return round_wall(time, unit, up) % kMicrosPerDay; });
  if (type.id == TypeId::Timestamp)
    return call.lift(type, [=](int64_t wall) { return round_wall(wall, unit, up); });
  return call.lift(type, [=, zone = call.context.zone](int64_t instant) {
    const int64_t wall = zone.to_wall(instant);
    const int64_t rounded = round_wall(wall, unit, up);
    // Moving the instant itself keeps apart the two hours that read the same when the clocks go back.
    return unit <= Unit::Hour ? instant + (rounded - wall) : zone.to_instant(rounded);
  });
}

}  // namespace

void add_time_parts(Registry& registry) {
  registry.add({"EXTRACT"}, {kText, kTemporal}, bind_extract);
  for (const Part& part : kParts) {
    if (part.function != nullptr)
      registry.add({part.function}, {kTemporal}, [&part](Call& call) { return extract(part, call); });
  }
  registry.add({"FLOOR", "CEIL", "CEILING"}, {kTemporal, kText}, bind_round);
}

}  // namespace widen::expr
