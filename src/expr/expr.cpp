#include "expr/expr.h"

#include <fmt/core.h>

#include <algorithm>

#include "data/text.h"
#include "expr/call.h"

namespace widen::expr {
namespace {

Column repeat(const Column& value, size_t rows) { return take(value, Selection(rows, 0)); }

/// COALESCE, IS NULL and their like would otherwise turn a failure's NULL into a value.
ColumnPtr without_failed(ColumnPtr values, std::span<const Failure> failures) {
  if (std::ranges::all_of(failures, [&](const Failure& failure) { return values->is_null(failure.row); }))
    return values;
  Selection rows = row_range(0, values->size());
  for (const Failure& failure : failures) rows[failure.row] = kNoRow;
  return share(take(*values, rows));
}

void describe_to(const Expr& expression, std::string& out) {
  if (expression.kind == Expr::Kind::Column) {
    out += fmt::format("${}", expression.column);
  } else if (expression.kind == Expr::Kind::Call) {
    out += expression.name + "(";
    for (const ExprPtr& argument : expression.arguments) {
      if (&argument != expression.arguments.data()) out += ", ";
      describe_to(*argument, out);
    }
    if (expression.name.find("CAST") != std::string::npos) out += " AS " + expression.type.name();
    out += ")";
  } else if (expression.value->is_null(0)) {
    out += expression.type.name() + " NULL";
  } else {
    const Type& type = expression.type;
    std::string text;
    text_printer(type)(*expression.value, 0, type, {}, text);
    if (type.id == TypeId::Int || type.id == TypeId::Boolean) {
      out += text;
      return;
    }
    out += type.id == TypeId::String ? "'" : type.name() + " '";
    for (const char c : text) out.append(c == '\'' ? 2 : 1, c);
    out += "'";
  }
}

}  // namespace

ColumnPtr evaluate(const Expr& expression, const Batch& input, Failures& failures) {
  if (input.rows == 0) return share(Column(expression.type.physical()));
  if (expression.kind == Expr::Kind::Column) return input.columns[expression.column];
  if (expression.kind == Expr::Kind::Literal) return share(repeat(*expression.value, input.rows));
  const size_t earlier = failures.size();
  ColumnPtr values = expression.run(expression, input, failures);
  return without_failed(std::move(values), std::span(failures).subspan(earlier));
}

ColumnPtr evaluate_rows(const Expr& expression, const Batch& input, SelectionView rows, Failures& failures) {
  if (rows.size() == input.rows) return evaluate(expression, input, failures);
  std::vector<bool> used(input.columns.size());
  mark_columns(expression, used);
  Batch chosen{std::vector<ColumnPtr>(used.size()), rows.size()};
  for (size_t i = 0; i < used.size(); ++i) {
    if (used[i]) chosen.columns[i] = share(take(input[i], rows));
  }
  const size_t earlier = failures.size();
  ColumnPtr values = evaluate(expression, chosen, failures);
  for (Failure& failure : std::span(failures).subspan(earlier)) failure.row = rows[failure.row];
  return values;
}

ExprPtr column(size_t index, Type type) {
  return std::make_shared<const Expr>(
      Expr{.kind = Expr::Kind::Column, .type = std::move(type), .column = index});
}

ExprPtr constant(Type type, Column value) {
  type.nullable = value.is_null(0);
  return std::make_shared<const Expr>(
      Expr{.kind = Expr::Kind::Literal, .type = std::move(type), .value = share(std::move(value))});
}

ExprPtr literal(const Type& type, const std::string& text, const Context& context) {
  Column value(type.physical());
  if (type.id == TypeId::Null) {
    value.append_null();
  } else if (!text_parser(type)(text, type, context.zone, value)) {
    throw UsageError(context.place, fmt::format("{} is not a valid {}", excerpt(text), type.name()),
                     type.is_numeric() ? "" : "Write a date as '2024-01-31', and a time as '23:59:59.123'.");
  }
  return constant(type, std::move(value));
}

std::string describe(const Expr& expression) {
  std::string text;
  describe_to(expression, text);
  return text;
}

void mark_columns(const Expr& expression, std::vector<bool>& used) {
  if (expression.kind == Expr::Kind::Column) used[expression.column] = true;
  for (const ExprPtr& argument : expression.arguments) mark_columns(*argument, used);
}

}  // namespace widen::expr
