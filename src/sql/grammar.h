#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/ast.h"
#include "sql/cursor.h"

// The rules of the grammar that its files share. Each reads its construct and moves the cursor past it.
namespace widen::sql {

// tables.cpp

/// The name of a table or view, without Flink's default catalog and database.
Path table_name(Cursor& in, std::string_view what);
/// What follows CREATE TABLE. LIKE may name a table of `earlier`.
CreateTable create_table(Cursor& in, const std::vector<Statement>& earlier);
/// "('name' = 'value', ...)". A missing option will be reported at `owner`.
Options option_list(Cursor& in, const Place& owner);
Options::Entry option(Cursor& in);
/// The table or view that `earlier` creates under that name, or null.
const Statement* find_definition(const std::vector<Statement>& earlier, const Path& name);

// queries.cpp

QueryPtr query(Cursor& in);
bool at_query(const Cursor& in, size_t ahead = 0);

// expressions.cpp

ExpressionPtr expression(Cursor& in);
/// An expression that ends before any comparison, IN, IS, AND or OR.
ExpressionPtr arithmetic(Cursor& in);
/// Finishes a node, and refuses it if it is past the limits.
ExpressionPtr make_node(Expression node);
ExpressionPtr make_call(std::string name, std::vector<ExpressionPtr> arguments, const Place& place);

// calls.cpp

/// A name and its arguments in parentheses, with whatever keywords that function has.
ExpressionPtr function_call(Cursor& in);

// literals.cpp

/// Null if no literal starts here.
ExpressionPtr literal(Cursor& in);
ExpressionPtr make_literal(Type type, std::string text, const Place& place);
ExpressionPtr make_string(std::string_view text, const Place& place);
ExpressionPtr make_null(const Place& place);

// types.cpp

struct DeclaredType {
  Type type;
  /// Of CHAR, VARCHAR, BINARY and VARBINARY. Only CAST heeds it.
  std::optional<int> length;
  bool is_padded = false;
};
DeclaredType declared_type(Cursor& in);

}  // namespace widen::sql
