#pragma once

#include <string>
#include <vector>

#include "expr/expr.h"
#include "expr/lift.h"

namespace widen::expr {

inline const Type kBooleanType = Type::of(TypeId::Boolean);
inline const Type kIntType = Type::of(TypeId::Int);
inline const Type kBigIntType = Type::of(TypeId::BigInt);
inline const Type kDoubleType = Type::of(TypeId::Double);
inline const Type kStringType = Type::of(TypeId::String);
inline const Type kBytesType = Type::of(TypeId::Bytes);
inline const Type kDateType = Type::of(TypeId::Date);

/// A call on its way to becoming an expression.
struct Call {
  std::string name;
  std::vector<ExprPtr> arguments;
  Context context;
  /// Given to a string result.
  Collation collation;

  size_t size() const { return arguments.size(); }
  const Type& type(size_t i) const { return arguments[i]->type; }
  /// Whether it is a constant other than NULL.
  bool is_constant(size_t i) const;
  /// These refuse an argument that is not constant.
  Text constant_text(size_t i) const { return constant(i).text(0); }
  int64_t constant_integer(size_t i) const { return constant(i).at<int64_t>(0); }
  const Column& constant(size_t i) const;

  /// Casts an argument, with the zone that the context gives for an implicit cast.
  void convert(size_t i, const Type& to);
  /// Converts the given arguments, or all of them, to their common type, and returns it.
  Type unify(std::span<const size_t> which);
  Type unify();

  [[noreturn]] void refuse(const std::string& cause, const std::string& fix) const;

  /// Finishes the call with a lambda over single values (see lift.h), which also decides `nullable`.
  template <typename Scalar>
  ExprPtr lift(const Type& result, Scalar scalar) const {
    using Loop = Lifted<Scalar>;
    return build(result.with_nullable(Loop::kMayReturnNull || any_nullable(Loop::kStrict)),
                 [scalar](const Expr& self, const Batch& input, Failures& failures) {
                   return Loop::run(scalar, self, input, failures);
                 });
  }
  /// Finishes it with a kernel over columns.
  ExprPtr build(Type result, decltype(Expr::run) run) const;
  /// Finishes it as its first argument's values under another type.
  ExprPtr relabel(const Type& result) const;
  /// Finishes it as an expression over stand-ins for the arguments, which it may use many times while
  /// each is computed once.
  ExprPtr expand(ExprPtr (*definition)(const Call& stand_ins)) const;

  /// Among the first `count` arguments.
  bool any_nullable(size_t count = SIZE_MAX) const;
};

ExprPtr constant(Type type, Column value);
/// The values for `rows` only, in their order. The other rows cannot fail. `rows` must be ascending.
ColumnPtr evaluate_rows(const Expr& expression, const Batch& input, SelectionView rows, Failures& failures);
/// The decimal type that holds an integer type or is the given one.
Type as_decimal(const Type& exact);

}  // namespace widen::expr
