#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "data/decimal.h"
#include "expr/registry.h"
#include "expr/wide_integer.h"

namespace widen::expr {
namespace {

/// Flink reads MySQL's TINYINT(1) as BOOLEAN, so jobs compare it with both kinds of constant.
/// It reads a string as a number when ordering or in a list, but not for = and <>.
void align_side(Call& call, size_t i, const Type& other) {
  const Type type = call.type(i);
  if (type.id == TypeId::String && other.is_numeric() && call.name != "=" && call.name != "<>")
    call.convert(i, other);
  if (!call.is_constant(i)) return;
  if (type.id == TypeId::Boolean && other.is_integer()) call.convert(i, other);

  if (type.id == TypeId::Int && other.id == TypeId::Boolean && call.constant_integer(i) >> 1 == 0)
    call.convert(i, other);
}

/// Whether converting to the common type would drop digits: it would need more than 38.
bool loses_digits(const Type& a, const Type& b) {
  const std::optional<Type> common = common_type(a, b);
  return common && common->id == TypeId::Decimal && common->scale < std::max(a.scale, b.scale);
}

/// Integers of all widths lie alike in memory, so that they need no cast.
Type align(Call& call) {
  for (size_t i = 1; i < call.size(); ++i) align_side(call, i, call.type(0));
  if (call.name != "IN") align_side(call, 0, call.type(1));
  const bool all_integers =
      std::ranges::all_of(call.arguments, [](const ExprPtr& side) { return side->type.is_integer(); });
  Type common = all_integers ? kBigIntType : call.unify();
  if (common.id == TypeId::Row) call.refuse("a ROW cannot be compared", "Compare its fields.");
  return common;
}

template <typename Holds>
ExprPtr compare(Call& call) {
  if (loses_digits(call.type(0), call.type(1))) {
    const int scale = std::max(call.type(0).scale, call.type(1).scale);
    return call.lift(kBooleanType, [left = kPowersOfTen[scale - call.type(0).scale],
                                    right = kPowersOfTen[scale - call.type(1).scale]](Int128 a, Int128 b) {
      const WideInteger difference = WideInteger::product(a, left) + WideInteger::product(b, -right);
      return Holds()(difference.is_negative() ? -1 : int{!difference.is_zero()}, 0);
    });
  }
  return dispatch(align(call).physical(), [&]<typename T>() {
    return call.lift(kBooleanType, [](T a, T b) { return Holds()(a, b); });
  });
}

ExprPtr equals_any(const Call& in, std::span<const ExprPtr> values) {
  if (values.size() == 1) return call("=", {in.arguments[0], values[0]}, in.context);
  const size_t half = values.size() / 2;
  return call("OR", {equals_any(in, values.first(half)), equals_any(in, values.subspan(half))}, in.context);
}

/// The bytes that stand for a value in a set.
template <typename T>
Text set_key(T& value) {
  if constexpr (std::is_same_v<T, Text>) {
    return value;
  } else {
    value += 0;  // makes -0.0 positive
    return {reinterpret_cast<const char*>(&value), sizeof(T)};
  }
}

ExprPtr in(Call& call) {
  bool is_set = true;
  for (size_t i = 1; i < call.size(); ++i)
    is_set &= call.is_constant(i) && !loses_digits(call.type(0), call.type(i));
  if (!is_set)
    return call.expand([](const Call& in) { return equals_any(in, std::span(in.arguments).subspan(1)); });
  return dispatch(align(call).physical(), [&]<typename T>() {
    constexpr size_t kFasterThanHashing = 6;
    if (call.size() <= 1 + kFasterThanHashing) {
      return call.lift(kBooleanType, [](T value, Rest list) {
        bool found = false;
        for (size_t i = 0; i < list.size(); ++i) found |= list.at<T>(i) == value;
        return found;
      });
    }
    const auto set = std::make_shared<absl::flat_hash_set<std::string>>();
    for (size_t i = 1; i < call.size(); ++i) {
      T value = call.constant(i).at<T>(0);
      set->emplace(set_key(value));
    }
    return call.lift(kBooleanType, [set](T value) {
      const Text key = set_key(value);
      return set->contains(absl::string_view(key.data(), key.size()));
    });
  });
}

ExprPtr not_distinct(const Call& pair) {
  const auto is_null = [&](size_t i) { return call("IS NULL", {pair.arguments[i]}, pair.context); };
  const ExprPtr equal = call("IS TRUE", {call("=", pair.arguments, pair.context)}, pair.context);
  return call("OR", {equal, call("AND", {is_null(0), is_null(1)}, pair.context)}, pair.context);
}

template <typename Better>
ExprPtr extreme(Call& call) {
  const Type type = call.unify();
  return dispatch(type.physical(), [&]<typename T>() {
    return call.lift(type, [](T best, Rest others) {
      for (size_t i = 0; i < others.size(); ++i) best = std::min(best, others.at<T>(i), Better());
      return best;
    });
  });
}

}  // namespace

void add_comparisons(Registry& registry) {
  registry.add({"="}, {kAny, kAny}, compare<std::equal_to<>>);
  registry.add({"<>"}, {kAny, kAny}, compare<std::not_equal_to<>>);
  registry.add({"<"}, {kAny, kAny}, compare<std::less<>>);
  registry.add({"<="}, {kAny, kAny}, compare<std::less_equal<>>);
  registry.add({">"}, {kAny, kAny}, compare<std::greater<>>);
  registry.add({">="}, {kAny, kAny}, compare<std::greater_equal<>>);
  registry.add({"IN"}, {kAny, kAny, kAny.repeated()}, in);
  registry.add({"IS NOT DISTINCT FROM"}, {kAny, kAny}, [](Call& call) { return call.expand(not_distinct); });
  registry.add({"IS DISTINCT FROM"}, {kAny, kAny}, [](Call& pair) {
    return pair.expand([](const Call& sides) { return call("NOT", {not_distinct(sides)}, sides.context); });
  });
  registry.add({"GREATEST"}, {kAny, kAny.repeated()}, extreme<std::greater<>>);
  registry.add({"LEAST"}, {kAny, kAny.repeated()}, extreme<std::less<>>);
}

}  // namespace widen::expr
