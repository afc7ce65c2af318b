#pragma once

#include <memory>
#include <vector>

#include "sql/ast.h"

namespace widen::sql {

/// Limits that make it safe to recurse over the tree. A chain such as `a + b + c` has a level for each
/// operator, except that chains of AND and of OR arrive balanced.
inline constexpr size_t kMaxNesting = 200;
inline constexpr size_t kMaxExpressionTerms = 200'000;

/// Throws UsageError at the first thing that is wrong or not supported.
std::vector<Statement> parse(const std::shared_ptr<const SqlFile>& file);

/// Parses an expression that stands in an option's value. Errors point at `place`.
ExpressionPtr parse_expression(const std::string& text, const Place& place);

}  // namespace widen::sql
