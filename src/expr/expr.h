#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/batch.h"
#include "data/error.h"
#include "data/time.h"

/// Typed expressions, evaluated a column at a time. They are immutable, and pure: the same row always
/// gives the same value or the same failure, which is what lets operators withdraw what they sent.
namespace widen::expr {

/// A row for which an expression has no value, such as an overflow or a bad cast.
struct Failure {
  uint32_t row;
  /// A phrase such as "cannot cast 'abc' to INT".
  std::string cause;
};
/// In no order; a row may occur more than once.
using Failures = std::vector<Failure>;

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

struct Expr {
  enum class Kind { Column, Literal, Call };

  Kind kind;
  Type type;
  /// Column: its number in the input.
  size_t column = 0;
  /// Literal: one row.
  ColumnPtr value;
  /// Call: the name given to call(), or "CAST" or "TRY_CAST", and the arguments after coercion.
  /// A call that was folded into a Literal keeps its name.
  std::string name;
  std::vector<ExprPtr> arguments;
  /// Call: computes a value for every row of the input. Use evaluate().
  std::function<ColumnPtr(const Expr& self, const Batch& input, Failures& failures)> run;
};

/// A failed row's value is NULL. A branch that CASE, COALESCE, IF, AND or OR does not need cannot fail.
/// Columns of `input` that the expression does not read may be absent.
ColumnPtr evaluate(const Expr& expression, const Batch& input, Failures& failures);

// What follows builds expressions. It folds constants, and throws UsageError at `place`.

struct Context {
  Place place;
  /// The session's zone.
  Zone zone;
  /// If set, called where a TIMESTAMP meets a TIMESTAMP_LTZ without a CAST. It returns the zone of that
  /// wall-clock operand, or throws.
  std::function<Zone(const Expr& wall_clock)> zone_of;
};

ExprPtr column(size_t index, Type type);
/// Reads `text` as sql::Expression holds it. TypeId::Null gives NULL.
ExprPtr literal(const Type& type, const std::string& text, const Context& context);
/// A function or operator, named as in sql::Expression. An unknown name gets a suggestion.
ExprPtr call(const std::string& name, std::vector<ExprPtr> arguments, const Context& context);
/// Returns `value` itself if it already has the same values. `to.nullable` is ignored.
ExprPtr cast(ExprPtr value, const Type& to, const Context& context);
ExprPtr try_cast(ExprPtr value, const Type& to, const Context& context);
/// A field of a ROW.
ExprPtr field(ExprPtr row, const std::string& name, const Context& context);

/// The type that holds the values of both, as for `=`, CASE or UNION ALL.
std::optional<Type> common_type(const Type& a, const Type& b);
/// Whether the cast keeps different values different, so that a key stays a key.
bool cast_is_injective(const Type& from, const Type& to);

/// A canonical text such as "+($0, 1)". Equal texts over one input mean equal expressions.
std::string describe(const Expr& expression);
/// Sets `used[i]` for each input column `i` that is read.
void mark_columns(const Expr& expression, std::vector<bool>& used);

}  // namespace widen::expr
