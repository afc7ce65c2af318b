// Operators, from the loosest to the tightest, and the operands between them.
#include <fmt/core.h>

#include <algorithm>

#include "sql/grammar.h"
#include "sql/parser.h"

namespace widen::sql {
namespace {

constexpr std::string_view kSubqueryCause = "a subquery cannot stand in an expression";
constexpr std::string_view kSubqueryFix =
    "Join it instead, as in LEFT JOIN (SELECT k, ... FROM t GROUP BY k) s ON s.k = ..., and test s.k for "
    "NULL.";
constexpr std::string_view kUseJson =
    "Keep it as JSON text: JSON_OBJECT and JSON_ARRAY build that, JSON_VALUE reads it.";

constexpr Refusal kOperandRefusals[] = {
    {"EXISTS (", kSubqueryCause, kSubqueryFix},
    {"ARRAY [", "ARRAY is not supported", kUseJson},
    {"MAP [", "MAP is not supported", kUseJson},
    {"ROW (", "a ROW cannot be built in a query", kUseJson},
    {"?", "a pipeline has no parameters", "Write the value."},
};
constexpr Refusal kOperatorRefusals[] = {
    {"[", "ARRAY and MAP are not supported", kUseJson},
    {"==", "== is not an operator", "Write =."},
    {"<= >", "<=> is not an operator", "Write IS NOT DISTINCT FROM."},
    {": :", ":: is not an operator", "Write CAST(value AS type)."},
    {"RLIKE", "RLIKE is not an operator", "Write REGEXP(text, pattern)."},
    {"REGEXP", "REGEXP is not an operator", "Write REGEXP(text, pattern)."},
    {"OVERLAPS", "OVERLAPS is not supported", "Write start1 <= end2 AND start2 <= end1."},
};

/// Reserved words that no operand can be confused with where one is due.
bool at_column_with_reserved_name(const Cursor& in) {
  for (const std::string_view word :
       {"LEFT", "RIGHT", "FULL", "INNER", "OUTER", "OFFSET", "LIMIT", "WINDOW", "SET", "ORDER", "GROUP"}) {
    if (in.at(word)) return !in.at("BY", 1) && !in.at("JOIN", 1);
  }
  return in.at(".", 1);
}

void refuse_subquery(const Cursor& in) {
  if (in.at("SELECT") || in.at("WITH")) in.fail(std::string(kSubqueryCause), std::string(kSubqueryFix));
}

/// `CASE x WHEN a, b THEN ...` becomes `CASE WHEN x IN (a, b) THEN ...`.
ExpressionPtr case_expression(Cursor& in, const Place& place) {
  const ExpressionPtr subject = in.at("WHEN") ? nullptr : expression(in);
  std::vector<ExpressionPtr> arguments;
  do {
    in.expect("WHEN");
    if (subject) {
      std::vector<ExpressionPtr> values = in.list(expression);
      const Place first = values[0]->place;
      const char* test = values.size() == 1 ? "=" : "IN";
      values.insert(values.begin(), subject);
      arguments.push_back(make_call(test, std::move(values), first));
    } else {
      arguments.push_back(expression(in));
    }
    in.expect("THEN");
    arguments.push_back(expression(in));
  } while (in.at("WHEN"));
  arguments.push_back(in.accept("ELSE") ? expression(in) : make_null(place));
  in.expect("END");
  return make_call("CASE", std::move(arguments), place);
}

ExpressionPtr parenthesised(Cursor& in) {
  refuse_subquery(in);
  ExpressionPtr inner = expression(in);
  if (in.at(","))
    in.fail("a list of values cannot stand here", "Compare the values one by one, joined by AND.");
  in.expect(")");
  return inner;
}

ExpressionPtr operand(Cursor& in) {
  const Place place = in.place();
  if (ExpressionPtr constant = literal(in)) return constant;
  in.refuse(kOperandRefusals);
  if (const std::string_view sign = in.accept_any({"-", "+"}); !sign.empty()) {
    const Cursor::Nested nested(in);
    return make_call(std::string(sign), {operand(in)}, place);
  }
  if (in.accept("(")) return parenthesised(in);
  if (in.accept("CASE")) return case_expression(in, place);
  if (!in.at_name() || (in.at_reserved() && !at_column_with_reserved_name(in)))
    in.fail_expected("an expression");
  if (in.at("(", 1)) return function_call(in);
  const std::string_view clock =
      in.accept_any({"CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "LOCALTIMESTAMP", "LOCALTIME"});
  if (!clock.empty()) return make_call(std::string(clock), {}, place);
  Path path = in.path("a column");
  if (in.at("(")) {
    throw UsageError(place, "user-defined functions are not supported",
                     "Write its logic with the built-in functions.");
  }
  return make_node({.kind = Expression::Kind::Column, .place = place, .path = std::move(path)});
}

ExpressionPtr left_to_right(Cursor& in, std::initializer_list<std::string_view> operators,
                            ExpressionPtr (*side)(Cursor&)) {
  ExpressionPtr left = side(in);
  while (true) {
    in.refuse(kOperatorRefusals);
    const Place place = in.place();
    const std::string_view name = in.accept_any(operators);
    if (name.empty()) return left;
    left = make_call(std::string(name), {left, side(in)}, place);
  }
}

ExpressionPtr product(Cursor& in) { return left_to_right(in, {"*", "/", "%", "||"}, operand); }

ExpressionPtr between(Cursor& in, const ExpressionPtr& value, const Place& place) {
  const bool symmetric = in.accept_any({"SYMMETRIC", "ASYMMETRIC"}) == "SYMMETRIC";
  const ExpressionPtr low = arithmetic(in);
  in.expect("AND");
  const ExpressionPtr high = arithmetic(in);
  const auto within = [&](const ExpressionPtr& from, const ExpressionPtr& to) {
    return make_call("AND", {make_call(">=", {value, from}, place), make_call("<=", {value, to}, place)},
                     place);
  };
  return symmetric ? make_call("OR", {within(low, high), within(high, low)}, place) : within(low, high);
}

/// BETWEEN, IN, LIKE or SIMILAR TO, each perhaps after NOT. Null if none follows.
ExpressionPtr membership(Cursor& in, const ExpressionPtr& value) {
  const Place place = in.place();
  const bool negated = in.at("NOT") && !in.at("NULL", 1) && in.accept("NOT");
  const std::string name(in.accept_any({"BETWEEN", "IN", "LIKE", "SIMILAR TO"}));
  if (name.empty() && negated) in.fail_expected("BETWEEN, IN or LIKE");
  if (name.empty()) return nullptr;
  std::vector<ExpressionPtr> arguments{value};
  if (name == "IN") {
    const Cursor::Nested nested(in);
    in.expect("(");
    refuse_subquery(in);
    std::ranges::move(in.list(expression), std::back_inserter(arguments));
    in.expect(")");
  } else if (name != "BETWEEN") {
    arguments.push_back(arithmetic(in));
    if (in.accept("ESCAPE")) arguments.push_back(arithmetic(in));
  }
  const ExpressionPtr test =
      name == "BETWEEN" ? between(in, value, place) : make_call(name, std::move(arguments), place);
  return negated ? make_call("NOT", {test}, place) : test;
}

/// What follows IS.
ExpressionPtr is_test(Cursor& in, const ExpressionPtr& value, const Place& place) {
  const bool negated = in.accept("NOT");
  const std::string prefix = negated ? "IS NOT " : "IS ";
  if (in.accept("DISTINCT FROM")) return make_call(prefix + "DISTINCT FROM", {value, arithmetic(in)}, place);
  if (in.accept("JSON")) {
    const std::string_view kind = in.accept_any({"VALUE", "OBJECT", "ARRAY", "SCALAR"});
    const ExpressionPtr test =
        make_call("IS JSON", {value, make_string(kind.empty() ? "VALUE" : kind, place)}, place);
    return negated ? make_call("NOT", {test}, place) : test;
  }
  const std::string what(in.accept_any({"NULL", "UNKNOWN", "TRUE", "FALSE"}));
  if (what.empty()) in.fail_expected("NULL, TRUE, FALSE or DISTINCT FROM");
  return make_call(prefix + (what == "UNKNOWN" ? "NULL" : what), {value}, place);
}

ExpressionPtr comparison(Cursor& in) {
  ExpressionPtr left = arithmetic(in);
  while (true) {
    const Place place = in.place();
    if (const std::string name(in.accept_any({"=", "<>", "!=", "<", "<=", ">", ">="})); !name.empty()) {
      left = make_call(name == "!=" ? "<>" : name, {left, arithmetic(in)}, place);
    } else if (in.accept("IS")) {
      left = is_test(in, left, place);
    } else if (ExpressionPtr test = membership(in, left)) {
      left = std::move(test);
    } else {
      return left;
    }
  }
}

ExpressionPtr negation(Cursor& in) {
  const Place place = in.place();
  if (!in.accept("NOT")) return comparison(in);
  const Cursor::Nested nested(in);
  return make_call("NOT", {negation(in)}, place);
}

/// `places[i]` is of the operator after `terms[i]`.
ExpressionPtr balance(const char* name, std::span<const ExpressionPtr> terms, std::span<const Place> places) {
  if (terms.size() == 1) return terms[0];
  const size_t half = (terms.size() + 1) / 2;
  return make_call(
      name,
      {balance(name, terms.first(half), places), balance(name, terms.subspan(half), places.subspan(half))},
      places[half - 1]);
}

/// Generated SQL has chains of thousands of conditions, which a balanced tree keeps shallow.
ExpressionPtr chain(Cursor& in, const char* name, ExpressionPtr (*term)(Cursor&)) {
  std::vector<ExpressionPtr> terms;
  std::vector<Place> places;
  do {
    terms.push_back(term(in));
    places.push_back(in.place());
  } while (in.accept(name));
  return balance(name, terms, places);
}

ExpressionPtr conjunction(Cursor& in) { return chain(in, "AND", negation); }

}  // namespace

ExpressionPtr expression(Cursor& in) { return chain(in, "OR", conjunction); }

ExpressionPtr arithmetic(Cursor& in) {
  const Cursor::Nested nested(in);
  return left_to_right(in, {"+", "-"}, product);
}

ExpressionPtr make_node(Expression node) {
  const auto count = [&](const ExpressionPtr& child) {
    node.height = std::max(node.height, child->height + 1);
    node.terms += child->terms;
  };
  std::ranges::for_each(node.arguments, count);
  if (node.filter) count(node.filter);
  if (node.height > kMaxNesting) fail_too_deep(node.place);
  // BETWEEN and CASE repeat their operand, so a short text can stand for a huge tree.
  if (node.terms > kMaxExpressionTerms) {
    throw UsageError(node.place, fmt::format("this expression has more than {} terms", kMaxExpressionTerms),
                     "Put a long list of values in a table, and join it.");
  }
  return std::make_shared<const Expression>(std::move(node));
}

ExpressionPtr make_call(std::string name, std::vector<ExpressionPtr> arguments, const Place& place) {
  return make_node({.kind = Expression::Kind::Call,
                    .place = place,
                    .text = std::move(name),
                    .arguments = std::move(arguments)});
}

}  // namespace widen::sql
