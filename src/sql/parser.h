#pragma once

#include <memory>
#include <vector>

#include "sql/ast.h"

namespace widen::sql {

/// Throws UsageError at the first thing that is wrong or not supported.
std::vector<Statement> parse(const std::shared_ptr<const SqlFile>& file);

/// Parses an expression that stands in an option's value. Errors point at `place`.
ExpressionPtr parse_expression(const std::string& text, const Place& place);

}  // namespace widen::sql
