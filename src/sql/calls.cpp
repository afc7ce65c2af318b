// Function calls. Those with keywords among their arguments become plain calls with string arguments.
#include <absl/strings/ascii.h>

#include <algorithm>

#include "sql/grammar.h"

namespace widen::sql {
namespace {

using Arguments = std::vector<ExpressionPtr>;

ExpressionPtr make_cast(Expression::Kind kind, ExpressionPtr value, const Type& type, const Place& place) {
  return make_node({.kind = kind, .place = place, .type = type, .arguments = {std::move(value)}});
}

/// As in Flink, a cast cuts a string to the declared length, and CHAR and BINARY also pad it.
ExpressionPtr cast(Cursor& in, Expression::Kind kind, const Place& place) {
  const ExpressionPtr value = expression(in);
  in.expect("AS");
  const DeclaredType to = declared_type(in);
  in.expect(")");
  ExpressionPtr result = make_cast(kind, value, to.type, place);
  if (!to.length) return result;
  const ExpressionPtr length = make_literal(Type::of(TypeId::Int), std::to_string(*to.length), place);
  if (!to.is_padded) return make_call("LEFT", {result, length}, place);
  const std::string padding(1, to.type.id == TypeId::String ? ' ' : '\0');
  return make_call("RPAD", {result, length, make_literal(to.type, padding, place)}, place);
}

ExpressionPtr time_unit(Cursor& in) {
  if (!in.at(Token::Kind::Word)) in.fail_expected("a unit such as SECOND, DAY or MONTH");
  const Place place = in.place();
  std::string unit = absl::AsciiStrToUpper(in.next().text);
  if (unit.ends_with('S')) unit.pop_back();
  return make_string(unit.starts_with("SQL_TSI_") ? unit.substr(8) : unit, place);
}

/// The first of `phrases` stands in if none is there.
ExpressionPtr keyword_argument(Cursor& in, std::initializer_list<std::string_view> phrases) {
  const Place place = in.place();
  const std::string_view found = in.accept_any(phrases);
  return make_string(found.empty() ? *phrases.begin() : found, place);
}

Arguments plain(Cursor& in) {
  if (in.at(")")) return {};
  if (in.at("=>", 1)) in.fail("this function has no named arguments", "Give them in order, without names.");
  return in.list(expression);
}

/// Arguments that commas or the given words separate, as in SUBSTRING(s FROM 2 FOR 3).
Arguments separated(Cursor& in, std::initializer_list<std::string_view> words) {
  Arguments arguments{arithmetic(in)};
  for (const std::string_view word : words) {
    if (in.accept_any({word, ","}).empty()) break;
    arguments.push_back(arithmetic(in));
  }
  return arguments;
}

Arguments substring(Cursor& in) { return separated(in, {"FROM", "FOR"}); }
Arguments position(Cursor& in) { return separated(in, {"IN", "FROM"}); }
Arguments overlay(Cursor& in) { return separated(in, {"PLACING", "FROM", "FOR"}); }

Arguments unit_first(Cursor& in) {
  Arguments arguments{time_unit(in)};
  if (!in.accept("FROM")) in.expect(",");
  std::ranges::move(in.list(expression), std::back_inserter(arguments));
  return arguments;
}

Arguments rounding(Cursor& in) {
  Arguments arguments{expression(in)};
  if (in.accept("TO")) arguments.push_back(time_unit(in));
  return arguments;
}

/// (side, characters, text).
Arguments trim(Cursor& in) {
  const ExpressionPtr side = keyword_argument(in, {"BOTH", "LEADING", "TRAILING"});
  const ExpressionPtr space = make_string(" ", in.place());
  if (in.accept("FROM")) return {side, space, expression(in)};
  const ExpressionPtr first = expression(in);
  if (in.accept("FROM")) return {side, first, expression(in)};
  return {side, space, first};
}

Arguments json_and_path(Cursor& in) {
  const ExpressionPtr json = expression(in);
  in.expect(",");
  return {json, expression(in)};
}

/// The index of the argument that ON EMPTY or ON ERROR sets, given that of ON EMPTY and the distance.
size_t json_event(Cursor& in, size_t on_empty, size_t distance) {
  if (in.accept("ON EMPTY")) return on_empty;
  in.expect("ON ERROR");
  return on_empty + distance;
}

/// (json, path, behaviour if empty, its default, behaviour on error, its default). The defaults have the
/// type of the result.
Arguments json_value(Cursor& in) {
  Arguments arguments = json_and_path(in);
  const Place place = in.place();
  const Type type = in.accept("RETURNING") ? declared_type(in).type : Type::of(TypeId::String);
  const ExpressionPtr use_default = make_string("DEFAULT", place);
  const ExpressionPtr null = make_cast(Expression::Kind::Cast, make_null(place), type, place);
  arguments.insert(arguments.end(), {use_default, null, use_default, null});
  while (in.at("NULL") || in.at("ERROR") || in.at("DEFAULT")) {
    const std::string_view behaviour = in.accept_any({"NULL", "ERROR", "DEFAULT"});
    const ExpressionPtr value =
        behaviour == "DEFAULT" ? make_cast(Expression::Kind::Cast, expression(in), type, place) : null;
    const size_t slot = json_event(in, 2, 2);
    arguments[slot] = behaviour == "ERROR" ? make_string(behaviour, place) : use_default;
    arguments[slot + 1] = value;
  }
  return arguments;
}

/// (json, path, wrapper, behaviour if empty, behaviour on error).
Arguments json_query(Cursor& in) {
  Arguments arguments = json_and_path(in);
  if (in.accept("RETURNING")) in.expect("STRING");
  const bool has_wrapper = in.at("WITH") || in.at("WITHOUT");
  arguments.push_back(keyword_argument(in, {"WITHOUT", "WITH CONDITIONAL", "WITH UNCONDITIONAL", "WITH"}));
  if (has_wrapper && !in.accept("ARRAY WRAPPER")) in.expect("WRAPPER");
  arguments.resize(5, make_string("NULL", in.place()));
  while (in.at("NULL") || in.at("ERROR") || in.at("EMPTY")) {
    const ExpressionPtr behaviour = keyword_argument(in, {"NULL", "ERROR", "EMPTY ARRAY", "EMPTY OBJECT"});
    arguments[json_event(in, 3, 1)] = behaviour;
  }
  return arguments;
}

/// (json, path, behaviour on error).
Arguments json_exists(Cursor& in) {
  Arguments arguments = json_and_path(in);
  arguments.push_back(
      keyword_argument(in, {"FALSE ON ERROR", "TRUE ON ERROR", "UNKNOWN ON ERROR", "ERROR ON ERROR"}));
  return arguments;
}

/// (what to do with NULL, key, value, key, value, ...).
Arguments json_object(Cursor& in) {
  Arguments arguments{nullptr};
  while (!in.at(")") && (arguments.size() == 1 || in.accept(","))) {
    in.accept("KEY");
    arguments.push_back(expression(in));
    if (!in.accept(":")) in.expect("VALUE");
    arguments.push_back(expression(in));
  }
  arguments[0] = keyword_argument(in, {"NULL ON NULL", "ABSENT ON NULL"});
  return arguments;
}

/// (what to do with NULL, value, ...).
Arguments json_array(Cursor& in) {
  Arguments arguments = plain(in);
  arguments.insert(arguments.begin(), keyword_argument(in, {"ABSENT ON NULL", "NULL ON NULL"}));
  return arguments;
}

struct SpecialForm {
  std::string_view name;
  Arguments (*parse)(Cursor&);
};

constexpr SpecialForm kSpecialForms[] = {
    {"EXTRACT", unit_first},
    {"TIMESTAMPADD", unit_first},
    {"TIMESTAMPDIFF", unit_first},
    {"FLOOR", rounding},
    {"CEIL", rounding},
    {"CEILING", rounding},
    {"SUBSTRING", substring},
    {"POSITION", position},
    {"OVERLAY", overlay},
    {"TRIM", trim},
    {"JSON_VALUE", json_value},
    {"JSON_QUERY", json_query},
    {"JSON_EXISTS", json_exists},
    {"JSON_OBJECT", json_object},
    {"JSON_ARRAY", json_array},
};

SortKey sort_key(Cursor& in) {
  SortKey key{.value = expression(in)};
  key.descending = in.accept_any({"ASC", "DESC"}) == "DESC";
  const std::string_view nulls = in.accept_any({"NULLS FIRST", "NULLS LAST"});
  if (!nulls.empty()) key.nulls_first = nulls == "NULLS FIRST";
  return key;
}

Over over(Cursor& in) {
  if (!in.accept("("))
    in.fail("named windows are not supported", "Write OVER (PARTITION BY ... ORDER BY ...).");
  Over window;
  if (in.accept("PARTITION BY")) window.partition_by = in.list(expression);
  if (in.accept("ORDER BY")) window.order_by = in.list(sort_key);
  if (in.at("ROWS") || in.at("RANGE")) {
    in.fail("aggregates over a frame of rows are not supported",
            "Use a HOP or CUMULATE window, or join a subquery with GROUP BY.");
  }
  in.expect(")");
  return window;
}

}  // namespace

ExpressionPtr function_call(Cursor& in) {
  const Place place = in.place();
  Expression call{
      .kind = Expression::Kind::Call, .place = place, .text = absl::AsciiStrToUpper(in.next().text)};
  in.expect("(");
  if (call.text == "CAST") return cast(in, Expression::Kind::Cast, place);
  if (call.text == "TRY_CAST") return cast(in, Expression::Kind::TryCast, place);
  const auto* form = std::ranges::find(kSpecialForms, call.text, &SpecialForm::name);
  if (form != std::end(kSpecialForms)) {
    call.arguments = form->parse(in);
  } else if (call.text != "COUNT" || !in.accept("*")) {
    call.distinct = in.accept_any({"DISTINCT", "ALL"}) == "DISTINCT";
    if (call.distinct && in.at(")")) in.fail_expected("an expression");
    call.arguments = plain(in);
  }
  in.expect(")");
  if (in.accept("FILTER (")) {
    in.expect("WHERE");
    call.filter = expression(in);
    in.expect(")");
  }
  if (in.accept("OVER")) call.over = over(in);
  return make_node(std::move(call));
}

}  // namespace widen::sql
