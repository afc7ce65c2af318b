// Moving a time by an interval, and the distance between two.
#include "expr/calendar.h"
#include "expr/exact.h"
#include "expr/registry.h"

namespace widen::expr {
namespace {

/// The arguments are a time and a count of `step` months or microseconds.
ExprPtr shift(const Call& call, bool in_months, int64_t step) {
  const Type& type = call.type(0);
  if (type.id == TypeId::Time) {
    if (in_months) call.refuse("a TIME has no months to add to", "Use a TIMESTAMP.");
    return call.lift(type, [step, precision = type.precision](int64_t time, int64_t count) {
      const auto moved = static_cast<int64_t>((time + Int128{count} * step) % kMicrosPerDay);
      return truncate_fraction(floor_mod(moved, kMicrosPerDay), precision);
    });
  }
  if (in_months) {
    const Zone zone = type.id == TypeId::TimestampLtz ? call.context.zone : Zone();
    const int64_t tick = type.id == TypeId::Date ? kMicrosPerDay : 1;
    return call.lift(type, [zone, tick, step, range = ExactRange(kIntType)](int64_t time, int64_t count) {
      const auto months = static_cast<int64_t>(range.check(Int128{count} * step));
      return zone.to_instant(add_months(zone.to_wall(time * tick), months)) / tick;
    });
  }
  if (type.id == TypeId::Date) {
    return call.lift(type, [step](int64_t day, int64_t count) {
      return checked_time((day + quotient(Int128{count} * step, kMicrosPerDay)) * kMicrosPerDay) /
             kMicrosPerDay;
    });
  }
  return call.lift(type, [step, precision = type.precision](int64_t time, int64_t count) {
    return truncate_fraction(checked_time(time + Int128{count} * step), precision);
  });
}

/// A result keeps the fraction of a second that is added to it.
void make_room_for(int64_t micros, Call& call) {
  Type type = call.type(0);
  if (type.id == TypeId::Date) return;
  while (truncate_fraction(micros, type.precision) != micros) ++type.precision;
  call.convert(0, type);
}

ExprPtr bind_shift(Call& call) {
  const bool in_months = call.type(1).id == TypeId::IntervalMonths;
  if (!in_months && call.is_constant(1)) make_room_for(call.constant_integer(1), call);
  return shift(call, in_months, call.name == "-" ? -1 : 1);
}

ExprPtr bind_timestamp_add(Call& call) {
  const Unit unit = unit_argument(call, 0);
  call.arguments = {call.arguments[2], call.arguments[1], call.arguments[0]};
  if (call.type(0).id == TypeId::Date && unit < Unit::Day)
    call.convert(0, Type::of(TypeId::Timestamp, kMaxFractionDigits));
  if (unit < Unit::Second) make_room_for(length_of(unit), call);
  return shift(call, counts_months(unit), length_of(unit));
}

/// The most months that can be added to `from` without passing `to`, which is not earlier.
int64_t whole_months(int64_t from, int64_t to) {
  const int64_t months = month_of(floor_div(to, kMicrosPerDay)) - month_of(floor_div(from, kMicrosPerDay));
  return add_months(from, months) > to ? months - 1 : months;
}

ExprPtr bind_timestamp_diff(Call& call) {
  const Unit unit = unit_argument(call, 0);
  const Type common = call.unify(std::array<size_t, 2>{1, 2});
  const int64_t tick = common.id == TypeId::Date ? kMicrosPerDay : 1;
  const Zone zone = common.id == TypeId::TimestampLtz ? call.context.zone : Zone();
  return call.lift(kIntType, [=, length = length_of(unit), range = ExactRange(kIntType)](
                                 Text /*unit*/, int64_t from, int64_t to) {
    if (!counts_months(unit)) return range.check((to - from) * tick / length);
    from = zone.to_wall(from * tick);
    to = zone.to_wall(to * tick);
    return range.check((from <= to ? whole_months(from, to) : -whole_months(to, from)) / length);
  });
}

ExprPtr bind_scale(Call& call) {
  const Type result = call.type(0);
  if (call.type(1).is_floating()) call.convert(1, Type::decimal(kMaxDecimalDigits, kMaxFractionDigits));
  return call.lift(result, [result, divides = call.name == "/", one = kPowersOfTen[call.type(1).scale]](
                               int64_t interval, Int128 number) {
    if (divides && number == 0) throw Fault("division by zero");
    Int128 product = 0;
    if (__builtin_mul_overflow(interval, divides ? one : number, &product)) fail_overflow(result);
    const Int128 scaled = quotient(product, divides ? number : one);
    if (!decimal_fits(scaled, kMaxInt64Digits)) fail_overflow(result);
    return scaled;
  });
}

ExprPtr bind_sum(Call& call) {
  const Type result = call.unify();
  return call.lift(result, [result, sign = call.name == "-" ? -1 : 1](int64_t a, int64_t b) {
    if (!decimal_fits(a + sign * b, kMaxInt64Digits)) fail_overflow(result);
    return a + sign * b;
  });
}

Registry::Bind swapped(ExprPtr (*bind)(Call&)) {
  return [bind](Call& call) {
    std::swap(call.arguments[0], call.arguments[1]);
    return bind(call);
  };
}

}  // namespace

void add_intervals(Registry& registry) {
  registry.add({"+", "-"}, {kTemporal, kInterval}, bind_shift);
  registry.add({"+"}, {kInterval, kTemporal}, swapped(bind_shift));
  registry.add({"+", "-"}, {kInterval, kInterval}, bind_sum);
  registry.add({"-"}, {kInterval},
               [](Call& call) { return call.lift(call.type(0), [](int64_t value) { return -value; }); });
  registry.add({"*", "/"}, {kInterval, kNumber}, bind_scale);
  registry.add({"*"}, {kNumber, kInterval}, swapped(bind_scale));
  registry.add({"TIMESTAMPADD"}, {kText, kInteger, kTemporal}, bind_timestamp_add);
  registry.add({"TIMESTAMPDIFF"}, {kText, kTemporal, kTemporal}, bind_timestamp_diff);
}

}  // namespace widen::expr
