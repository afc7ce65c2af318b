#pragma once

#include <functional>

#include "plan/relation.h"

// Expressions that the planner needs and users cannot write.
namespace widen::plan {

ExprPtr constant(TypeId type, const std::string& text);
/// For each of the input's `width` columns, whether `value` reads it.
std::vector<bool> columns_read(const expr::Expr& value, size_t width);
/// `value` with each reference to a column replaced by what `replacement` makes of it.
ExprPtr with_columns(const ExprPtr& value, const std::function<ExprPtr(const ExprPtr&)>& replacement);
/// AND, where `first` may be null.
ExprPtr both(const ExprPtr& first, const ExprPtr& second);
/// The same bits as another type.
ExprPtr relabeled(const ExprPtr& value, Type type);
/// It errs towards yes.
bool can_fail(const expr::Expr& value);
/// True where one of `values` fails.
ExprPtr any_fails(std::vector<ExprPtr> values);
/// The hidden key of a target.
Field row_id_field();
/// A value that is equal where the strings are equal under `collation`. Other types stay as they are.
ExprPtr collated(const ExprPtr& value, Collation collation);
/// Fails where `value` is NULL.
ExprPtr not_null(const ExprPtr& value, const std::string& column);
/// Fails where a sum, which is computed in 128 bits, has more digits than a DECIMAL can.
ExprPtr within_digits(const ExprPtr& sum);
/// The value of a ROW_NUMBER(). It is 1, but is not the same expression as a literal 1.
ExprPtr first_rank();
/// The processing time of a row that has none: it can pick a lookup join, but not be computed.
ExprPtr missing_processing_time(const Place& place);
/// Throws if `value` would compute missing_processing_time().
void require_computable(const expr::Expr& value);

}  // namespace widen::plan
