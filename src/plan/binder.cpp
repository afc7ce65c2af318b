#include "plan/binder.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace widen::plan {
namespace {

using Kind = sql::Expression::Kind;

/// `shop.orders` answers to `orders` too.
bool answers_to(const Attribute& attribute, std::span<const sql::Name> qualifier) {
  if (qualifier.empty()) return !attribute.is_shadowed;
  return qualifier.size() <= attribute.qualifier.size() &&
         std::equal(
             qualifier.rbegin(), qualifier.rend(), attribute.qualifier.rbegin(),
             [](const sql::Name& a, const std::string& b) { return absl::EqualsIgnoreCase(a.text, b); });
}

std::string qualified(const Attribute& attribute) {
  return attribute.qualifier.empty() ? attribute.name : attribute.qualifier.back() + "." + attribute.name;
}

/// The type of each function of the current time.
std::optional<Type> clock_type(const sql::Expression& call) {
  static const std::map<std::string, Type> kTypes = {
      {"NOW", Type::of(TypeId::TimestampLtz, 3)},
      {"CURRENT_TIMESTAMP", Type::of(TypeId::TimestampLtz, 3)},
      {"CURRENT_ROW_TIMESTAMP", Type::of(TypeId::TimestampLtz, 3)},
      {"LOCALTIMESTAMP", Type::of(TypeId::Timestamp, 3)},
      {"CURRENT_DATE", Type::of(TypeId::Date)},
      {"CURRENT_TIME", Type::of(TypeId::Time)},
      {"LOCALTIME", Type::of(TypeId::Time)},
      {"UNIX_TIMESTAMP", Type::of(TypeId::BigInt)}};
  const auto found = kTypes.find(call.text);
  if (found == kTypes.end() || (call.text == "UNIX_TIMESTAMP" && !call.arguments.empty()))
    return std::nullopt;
  return found->second;
}

}  // namespace

std::optional<size_t> find_name(std::span<const std::string> names, const std::string& wanted) {
  const auto is_alike = [&](const std::string& name) { return absl::EqualsIgnoreCase(name, wanted); };
  auto found = std::ranges::find(names, wanted);
  if (found == names.end() && std::ranges::count_if(names, is_alike) == 1)
    found = std::ranges::find_if(names, is_alike);
  return found == names.end() ? std::nullopt : std::optional<size_t>(found - names.begin());
}

std::string dotted(std::span<const sql::Name> path) {
  return absl::StrJoin(path, ".", [](std::string* out, const sql::Name& name) { *out += name.text; });
}

bool is_call(const sql::Expression& expression, std::string_view name) {
  return expression.kind == Kind::Call && expression.text == name;
}

bool is_aggregate(const sql::Expression& expression) {
  static const std::set<std::string> kNames = {"COUNT", "SUM", "AVG", "MIN", "MAX"};
  return expression.kind == Kind::Call && !expression.over && kNames.contains(expression.text);
}

std::vector<const sql::Expression*> conjuncts(const sql::ExpressionPtr& condition) {
  if (!condition) return {};
  if (!is_call(*condition, "AND")) return {condition.get()};
  std::vector<const sql::Expression*> all;
  for (const sql::ExpressionPtr& operand : condition->arguments)
    std::ranges::copy(conjuncts(operand), std::back_inserter(all));
  return all;
}

bool settle_rank(const Builder& builder, Relation& relation, const sql::Expression& conjunct) {
  if (relation.ranks.empty() || conjunct.kind != Kind::Call || conjunct.arguments.size() != 2) return false;
  const bool is_mirrored = conjunct.arguments[0]->kind == Kind::Literal;
  const sql::Expression& limit = *conjunct.arguments[is_mirrored ? 0 : 1];
  static const std::set<std::string> kPinsToOne = {"n=1", "n<=1", "n<2", "1=n", "1>=n", "2>n"};
  const std::string test = is_mirrored ? limit.text + conjunct.text + "n" : "n" + conjunct.text + limit.text;
  if (limit.kind != Kind::Literal || !kPinsToOne.contains(test)) return false;
  const ExprPtr value = Binder(builder, relation).bind(*conjunct.arguments[is_mirrored ? 1 : 0]);
  return std::erase_if(relation.ranks, [&](const Rank& rank) { return same(rank.value, value); }) > 0;
}

ExprPtr Binder::bind(const sql::Expression& expression) const {
  if (ExprPtr taken = hook_ ? hook_(expression) : nullptr) return taken;
  const expr::Context context = builder_.context(relation_.node, expression.place);
  switch (expression.kind) {
    case Kind::Column:
      return column(expression.path);
    case Kind::Literal:
      return expr::literal(expression.type, expression.text, context);
    case Kind::Cast:
      return expr::cast(bind(*expression.arguments[0]), expression.type, context);
    case Kind::TryCast:
      return expr::try_cast(bind(*expression.arguments[0]), expression.type, context);
    case Kind::Call:
      break;
  }
  return call(expression);
}

ExprPtr Binder::condition(const sql::Expression& expression) const {
  const ExprPtr value = bind(expression);
  // MySQL's BOOLEAN is a TINYINT.
  if (value->type.id != TypeId::Boolean && value->type.id != TypeId::TinyInt &&
      value->type.id != TypeId::Null) {
    throw UsageError(expression.place,
                     fmt::format("a condition must be BOOLEAN, and this is {}", value->type.name()),
                     "Compare it with something, as in x <> 0.");
  }
  return expr::cast(value, Type::of(TypeId::Boolean), builder_.context(expression.place));
}

const Attribute* Binder::find(std::span<const sql::Name> qualifier, const sql::Name& name) const {
  std::vector<const Attribute*> found;
  for (const Attribute& attribute : relation_.attributes) {
    if (absl::EqualsIgnoreCase(attribute.name, name.text) && answers_to(attribute, qualifier))
      found.push_back(&attribute);
  }
  const auto is_inexact = [&](const Attribute* attribute) { return attribute->name != name.text; };
  if (!std::ranges::all_of(found, is_inexact)) std::erase_if(found, is_inexact);
  if (found.size() > 1) {
    throw UsageError(
        name.place,
        fmt::format("'{}' could be {} or {}", name.text, qualified(*found[0]), qualified(*found[1])),
        "Name its table, or give one of the columns another name with AS.");
  }
  return found.empty() ? nullptr : found[0];
}

ExprPtr Binder::column(const sql::Path& path) const {
  // The longest qualifier that fits wins. What follows the column are fields of a ROW.
  for (size_t at = path.size(); at-- > 0;) {
    const Attribute* attribute = find(std::span(path).first(at), path[at]);
    if (attribute == nullptr || (at + 1 < path.size() && attribute->value->type.id != TypeId::Row)) continue;
    ExprPtr value = attribute->value;
    for (const sql::Name& name : std::span(path).subspan(at + 1))
      value = expr::field(value, name.text, builder_.context(name.place));
    return value;
  }
  std::vector<std::string> names;
  for (const Attribute& attribute : star({path.begin(), path.end() - 1})) names.push_back(attribute.name);
  const std::string nearest = suggest(path.back().text, names);
  throw UsageError(
      path.back().place, fmt::format("unknown column '{}'", dotted(path)),
      nearest.empty() ? fmt::format("The columns here are: {}.", absl::StrJoin(names, ", ")) : nearest);
}

std::vector<Attribute> Binder::star(const sql::Path& qualifier) const {
  std::vector<Attribute> found;
  std::set<std::string> tables;
  for (const Attribute& attribute : relation_.attributes) {
    if (answers_to(attribute, qualifier)) found.push_back(attribute);
    if (!attribute.qualifier.empty()) tables.insert(attribute.qualifier.back());
  }
  if (found.empty() && !qualifier.empty()) {
    throw UsageError(qualifier[0].place, fmt::format("unknown table or alias '{}'", dotted(qualifier)),
                     tables.empty() ? "Leave it out."
                                    : fmt::format("The tables here are: {}.", absl::StrJoin(tables, ", ")));
  }
  return found;
}

ExprPtr Binder::call(const sql::Expression& call) const {
  if (call.over) {
    throw UsageError(
        call.place, "OVER is only supported for a ROW_NUMBER() that is a column of its own, once in a SELECT",
        "For totals use GROUP BY, and join the result back. For a row's successor use FOR SYSTEM_TIME ALL.");
  }
  if (is_aggregate(call)) {
    throw UsageError(
        call.place, fmt::format("{} cannot be used here", call.text),
        "An aggregate belongs in SELECT or HAVING, and not inside another. Compute it in a subquery.");
  }
  if (call.text == "PROCTIME") {
    if (clock_ == Clock::Refused) refuse_clock(call.place);
    if (!relation_.arrival) relation_.arrival = missing_processing_time(call.place);
    return relation_.arrival;
  }
  if (clock_type(call)) return current_time(call);

  std::vector<ExprPtr> arguments;
  for (const sql::ExpressionPtr& argument : call.arguments) arguments.push_back(bind(*argument));
  ExprPtr value = expr::call(call.text, std::move(arguments), builder_.context(relation_.node, call.place));
  if (call.distinct || call.filter) {
    throw UsageError(call.place,
                     fmt::format("{} is no aggregate, so it takes no DISTINCT or FILTER", call.text),
                     "The aggregates are COUNT, SUM, AVG, MIN and MAX.");
  }
  return value;
}

/// It is the time of the row's arrival, which is stored with the row, so that the row can be withdrawn.
ExprPtr Binder::current_time(const sql::Expression& call) const {
  if (clock_ == Clock::Refused || !relation_.arrival || relation_.is_repaired) refuse_clock(call.place);
  relation_.reads_clock = call.place;
  const expr::Context context = builder_.context(call.place);
  const Type type = clock_type(call).value_or(Type());
  if (type.id != TypeId::BigInt) return expr::cast(relation_.arrival, type, context);
  const ExprPtr instant = expr::cast(relation_.arrival, Type::of(TypeId::Timestamp, 3), {call.place});
  return expr::call("EXTRACT", {constant(TypeId::String, "EPOCH"), instant}, context);
}

}  // namespace widen::plan
