// Logic, and the forms that compute an argument only for the rows that need it.
#include <algorithm>

#include "expr/registry.h"

namespace widen::expr {
namespace {

/// The rows for which `holds(position in rows)`, found without a branch.
template <typename Predicate>
Selection filter(SelectionView rows, Predicate holds) {
  Selection kept(rows.size());
  size_t count = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    kept[count] = rows[i];
    count += holds(i) ? 1 : 0;
  }
  kept.resize(count);
  return kept;
}

/// One column from pieces that each cover some of its rows. A later piece overrides an earlier one.
class Patchwork {
 public:
  Patchwork(Physical physical, size_t rows) : pieces_(physical), positions_(rows, kNoRow) {}

  void add(const Column& values, SelectionView rows) {
    const size_t first = pieces_.size();
    for (size_t i = 0; i < rows.size(); ++i) positions_[rows[i]] = first + i;
    pieces_.append_rows(values, 0, values.size());
  }

  void add(const Expr& expression, const Batch& input, SelectionView rows, Failures& failures) {
    if (expression.kind != Expr::Kind::Literal)
      return add(*evaluate_rows(expression, input, rows, failures), rows);
    for (const uint32_t row : rows) positions_[row] = pieces_.size();
    pieces_.append_rows(*expression.value, 0, 1);
  }

  ColumnPtr finish() const { return share(take(pieces_, positions_)); }

 private:
  Column pieces_;
  Selection positions_;
};

ColumnPtr run_case(const Expr& self, const Batch& input, Failures& failures) {
  Patchwork result(self.type.physical(), input.rows);
  Selection open = row_range(0, input.rows);
  for (size_t i = 0; i + 1 < self.arguments.size() && !open.empty(); i += 2) {
    const ColumnPtr condition = evaluate_rows(*self.arguments[i], input, open, failures);
    const std::span<const int64_t> holds = condition->values<int64_t>();
    result.add(*self.arguments[i + 1], input, filter(open, [&](size_t at) { return holds[at] != 0; }),
               failures);
    open = filter(open, [&](size_t at) { return holds[at] == 0; });
  }
  result.add(*self.arguments.back(), input, open, failures);
  return result.finish();
}

ExprPtr bind_case(Call& call) {
  std::vector<size_t> results;
  for (size_t i = 0; i < call.size(); ++i) {
    if (i % 2 == 1 || i + 1 == call.size()) {
      results.push_back(i);
    } else if (const TypeId id = call.type(i).id;
               id == TypeId::Boolean || id == TypeId::TinyInt || id == TypeId::Null) {
      call.convert(i, kBooleanType);
    } else {
      call.refuse("a condition must be BOOLEAN, not " + call.type(i).name(), "Compare it with a value.");
    }
  }
  return call.build(call.unify(results), run_case);
}

ColumnPtr run_coalesce(const Expr& self, const Batch& input, Failures& failures) {
  ColumnPtr values = evaluate(*self.arguments[0], input, failures);
  if (self.arguments.size() == 1 || !values->has_nulls()) return values;
  Patchwork result(self.type.physical(), input.rows);
  Selection open = row_range(0, input.rows);
  for (size_t i = 1; i < self.arguments.size(); ++i) {
    if (i > 1) values = evaluate_rows(*self.arguments[i - 1], input, open, failures);
    result.add(*values, open);
    open = filter(open, [&](size_t at) { return values->is_null(at); });
  }
  result.add(*self.arguments.back(), input, open, failures);
  return result.finish();
}

ExprPtr bind_coalesce(Call& call) {
  Type type = call.unify();
  type.nullable =
      std::ranges::all_of(call.arguments, [](const ExprPtr& value) { return value->type.nullable; });
  return call.build(type, run_coalesce);
}

/// AND, which FALSE decides, or OR, which TRUE decides. Either side may decide and so excuse the other's
/// failure, which lets conditions be reordered.
template <int64_t kDecisive>
ColumnPtr run_connective(const Expr& self, const Batch& input, Failures& failures) {
  Failures own;
  Column result = *evaluate(*self.arguments[0], input, own);
  const std::span<int64_t> values = result.values<int64_t>();
  const std::span<uint8_t> nulls = result.nulls();
  const Selection open = filter(row_range(0, input.rows),
                                [&](size_t row) { return ((values[row] ^ kDecisive) | nulls[row]) != 0; });
  const ColumnPtr right = evaluate_rows(*self.arguments[1], input, open, own);
  const std::span<const int64_t> right_values = right->values<int64_t>();
  const std::span<const uint8_t> right_nulls = right->nulls();
  for (size_t i = 0; i < open.size(); ++i) {
    const bool decides = right_values[i] == kDecisive && right_nulls[i] == 0;
    const bool is_null = !decides && (nulls[open[i]] | right_nulls[i]) != 0;
    nulls[open[i]] = is_null;
    values[open[i]] = is_null ? 0 : right_values[i];
  }
  for (Failure& failure : own) {
    if (result.is_null(failure.row)) failures.push_back(std::move(failure));
  }
  return share(std::move(result));
}

template <int64_t kDecisive>
ExprPtr bind_connective(Call& call) {
  return call.build(kBooleanType.with_nullable(call.any_nullable()), run_connective<kDecisive>);
}

template <bool kWanted>
ExprPtr test_null(Call& call) {
  return call.lift(kBooleanType, [](RestOrNull value) { return value.is_null(0) == kWanted; });
}

template <int64_t kValue, bool kWanted>
ExprPtr test_truth(Call& call) {
  return call.lift(kBooleanType, [](RestOrNull value) {
    return (!value.is_null(0) && value.at<int64_t>(0) == kValue) == kWanted;
  });
}

ExprPtr null_if(const Call& pair) {
  const ExprPtr null = literal({}, "", pair.context);
  return call("CASE", {call("=", pair.arguments, pair.context), null, pair.arguments[0]}, pair.context);
}

}  // namespace

void add_conditionals(Registry& registry) {
  registry.add({"AND"}, {kBoolean, kBoolean}, bind_connective<0>);
  registry.add({"OR"}, {kBoolean, kBoolean}, bind_connective<1>);
  registry.add({"NOT"}, {kBoolean}, kBooleanType, [](int64_t value) { return value == 0; });
  registry.add({"IS NULL"}, {kAny}, test_null<true>);
  registry.add({"IS NOT NULL"}, {kAny}, test_null<false>);
  registry.add({"IS TRUE"}, {kBoolean}, test_truth<1, true>);
  registry.add({"IS NOT TRUE"}, {kBoolean}, test_truth<1, false>);
  registry.add({"IS FALSE"}, {kBoolean}, test_truth<0, true>);
  registry.add({"IS NOT FALSE"}, {kBoolean}, test_truth<0, false>);
  registry.add({"CASE"}, {kAny, kAny, kAny, kAny.repeated()}, bind_case);
  registry.add({"IF"}, {kBoolean, kAny, kAny}, bind_case);
  registry.add({"COALESCE"}, {kAny, kAny.repeated()}, bind_coalesce);
  registry.add({"IFNULL"}, {kAny, kAny}, bind_coalesce);
  registry.add({"TYPEOF"}, {kAny},
               [](Call& call) { return literal(kStringType, call.type(0).name(), call.context); });
  registry.add({"NULLIF"}, {kAny, kAny}, [](Call& call) { return call.expand(null_if); });
}

}  // namespace widen::expr
