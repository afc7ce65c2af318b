#include <absl/strings/match.h>

#include <algorithm>

#include "expr/call.h"

namespace widen::expr {
namespace {

int whole_digits(const Type& exact) { return as_decimal(exact).precision - exact.scale; }
bool is_exact(const Type& type) { return type.is_integer() || type.id == TypeId::Decimal; }
bool is_temporal(const Type& type) { return type.id >= TypeId::Date && type.id <= TypeId::TimestampLtz; }

Type common_number(const Type& low, const Type& high) {
  if (high.id != TypeId::Decimal) return Type::of(high.id);
  if (low.is_floating()) return kDoubleType;
  const int whole = std::max(whole_digits(low), whole_digits(high));
  const int scale = std::min(std::max(low.scale, high.scale), kMaxDecimalDigits - whole);
  return Type::decimal(whole + scale, scale);
}

/// A ROW's text holds its fields by name, so two agree only if their names do.
bool same_fields(const Schema& a, const Schema& b) {
  return std::ranges::equal(a, b, [](const Field& x, const Field& y) {
    return absl::EqualsIgnoreCase(x.name, y.name) && x.type.same_values(y.type) &&
           (x.type.id != TypeId::Row || same_fields(*x.type.row_fields, *y.type.row_fields));
  });
}

/// `low.id <= high.id`.
std::optional<Type> common_values(const Type& low, const Type& high) {
  if (low.id == TypeId::Null) return high;
  if (low.is_numeric() && high.is_numeric()) return common_number(low, high);
  if (low.id == TypeId::String && is_temporal(high))
    return Type::of(high.id, high.id == TypeId::Date ? 0 : kMaxFractionDigits);
  if (low.id == TypeId::Row)
    return same_fields(*low.row_fields, *high.row_fields) ? std::optional(low) : std::nullopt;
  if (low.id == high.id || (high.is_timestamp() && (low.id == TypeId::Date || low.id == TypeId::Timestamp))) {
    return Type::of(high.id, std::max(low.precision, high.precision));
  }
  return std::nullopt;
}

}  // namespace

Type as_decimal(const Type& exact) {
  switch (exact.id) {
    case TypeId::TinyInt:
      return Type::decimal(3, 0);
    case TypeId::SmallInt:
      return Type::decimal(5, 0);
    case TypeId::Int:
      return Type::decimal(10, 0);
    case TypeId::BigInt:
      return Type::decimal(19, 0);
    default:
      return Type::decimal(exact.precision, exact.scale);
  }
}

std::optional<Type> common_type(const Type& a, const Type& b) {
  std::optional<Type> common = a.id <= b.id ? common_values(a, b) : common_values(b, a);
  if (!common) return std::nullopt;
  common->nullable = a.nullable || b.nullable;
  common->from_unsigned = a.from_unsigned && b.from_unsigned && a.same_values(b);
  if (common->id == TypeId::String)
    common->collation = a.collation == Collation{} ? b.collation : a.collation;
  return common;
}

bool cast_is_injective(const Type& from, const Type& to) {
  if (from.same_values(to) || from.id == TypeId::Null) return true;
  // A value that does not fit fails, so only lost fractions make two values one.
  if (is_exact(from) && is_exact(to)) return to.scale >= from.scale;
  if (to.id == TypeId::Double)
    return from.id == TypeId::Float || (is_exact(from) && as_decimal(from).precision <= 15);
  if (to.id == TypeId::Float) return is_exact(from) && as_decimal(from).precision <= 6;
  // An instant's wall-clock time repeats when the clocks go back, and a skipped time lands on another.
  if (to.id == TypeId::String) return !from.is_floating() && from.id != TypeId::TimestampLtz;
  if (from.id == TypeId::Date) return to.is_timestamp();
  if (from.id == TypeId::String) return to.id == TypeId::Bytes && from.collation == Collation{};
  return from.id == to.id && to.precision >= from.precision;
}

}  // namespace widen::expr
