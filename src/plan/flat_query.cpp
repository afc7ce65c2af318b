#include "plan/flat_query.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "plan/expressions.h"

namespace widen::plan {
namespace {

constexpr const char* kStoreInstead = "Or set 'join-at' = 'write' for this table.";

/// Only widen knows which row a fact met on arrival, or can ask for a row by key.
const Join* join_for_readers(const Node& node) {
  const auto* join = std::get_if<Join>(&node.operation);
  return join != nullptr && join->kind != Join::Kind::AtArrival && !join->cache ? join : nullptr;
}

[[noreturn]] void refuse_join(const Join& join, const Place& place, const std::string& fix) {
  throw UsageError(place, fmt::format("{} cannot be joined at query time", join.dimension_name),
                   fmt::format("{}\n{}", fix, kStoreInstead));
}

void refuse_joins_below(const Plan& plan, NodeId facts, const Place& place) {
  std::vector<bool> is_reached(facts + 1);
  is_reached[facts] = true;
  for (NodeId id = facts + 1; id-- > 0;) {
    const Node& node = plan.nodes[id];
    if (!is_reached[id]) continue;
    if (const Join* join = join_for_readers(node)) {
      const auto* lookup = std::get_if<Join>(&plan.nodes[facts].operation);
      refuse_join(*join, place,
                  lookup != nullptr
                      ? fmt::format("The lookup of {} follows it, and must be stored. Put that lookup first.",
                                    lookup->dimension_name)
                      : "A rollup, a window, UNION ALL or a second INSERT needs its result. Do that in a "
                        "subquery, and join afterwards.");
    }
    const bool is_join = std::holds_alternative<Join>(node.operation);
    for (const NodeId input : std::span(node.inputs).first(is_join ? 1 : node.inputs.size()))
      is_reached[input] = true;
  }
}

/// Views that use a column twice would double an expression at each level.
bool fits(const expr::Expr& value, size_t levels, size_t& terms) {
  return levels > 0 && terms-- > 0 && std::ranges::all_of(value.arguments, [&](const ExprPtr& argument) {
           return fits(*argument, levels - 1, terms);
         });
}

void add_conjuncts(const ExprPtr& condition, std::vector<ExprPtr>& conjuncts) {
  if (condition->kind != expr::Expr::Kind::Call || condition->name != "AND")
    return conjuncts.push_back(condition);
  for (const ExprPtr& operand : condition->arguments) add_conjuncts(operand, conjuncts);
}

class Flattener {
 public:
  Flattener(Builder& builder, const Place& place) : builder_(builder), place_(place) {}

  FlatQuery run(NodeId facts, const std::vector<NodeId>& steps) {
    add_input(facts, builder_.node(facts).columns);
    for (const NodeId id : steps) {
      const Node node = builder_.node(id);
      if (const auto* compute = std::get_if<Compute>(&node.operation)) {
        add(*compute);
      } else if (const auto* top_row = std::get_if<TopRow>(&node.operation)) {
        choose_among_facts(*top_row);
      } else {
        add_join(node);
      }
    }
    return std::move(query_);
  }

 private:
  void add_input(NodeId node, std::span<const Field> columns) {
    query_.inputs.push_back({node, query_.width, {}});
    for (const Field& field : columns) query_.values.push_back(expr::column(query_.width++, field.type));
  }

  void add(const Compute& compute) {
    if (compute.condition) add_conjuncts(inlined(compute.condition), query_.filters);
    std::vector<ExprPtr> values;
    for (const ExprPtr& value : compute.values) values.push_back(inlined(value));
    query_.values = std::move(values);
  }

  void add_join(const Node& node) {
    add_input(node.inputs[1], std::span(node.columns).subspan(query_.values.size()));
    Join& join = query_.inputs.back().join = std::get<Join>(node.operation);
    for (ExprPtr& key : join.fact_keys) key = inlined(key);
    for (ExprPtr* value : {&join.fact_time, &join.condition}) {
      if (*value) *value = inlined(*value);
    }
  }

  /// Rows can be chosen before the joins if no dimension has a say in it.
  void choose_among_facts(TopRow top_row) {
    NodeId& facts = query_.inputs[0].node;
    std::vector<ExprPtr> values;
    for (size_t c = 0; c < query_.inputs[1].first_column; ++c) values.push_back(builder_.column(facts, c));
    const auto move_over = [&](size_t& column) {
      values.push_back(query_.values[std::exchange(column, values.size())]);
    };
    for (size_t& column : top_row.partition) move_over(column);
    for (TopRow::Order& order : top_row.order) move_over(order.column);
    const auto is_of_facts = [&](const ExprPtr& value) { return query_.input_of(value) == 0; };
    const auto keeps_facts = [](const FlatQuery::Input& input) { return input.join.left_outer; };
    if (!std::ranges::all_of(values, is_of_facts) || !std::ranges::all_of(query_.filters, is_of_facts) ||
        !std::all_of(query_.inputs.begin() + 1, query_.inputs.end(), keeps_facts)) {
      refuse_join(
          query_.inputs.back().join, place_,
          "ROW_NUMBER(), or a PRIMARY KEY that is not the facts' own, picks one of several rows, and a "
          "dimension decides which.\nGive the facts that key, or pick their rows in a subquery.");
    }
    ExprPtr filter;
    for (const ExprPtr& conjunct : std::exchange(query_.filters, {})) filter = both(filter, conjunct);
    facts = builder_.compute({.node = facts}, filter, values, place_);
    facts = builder_.add({top_row, {facts}, builder_.node(facts).columns}, place_);
  }

  ExprPtr inlined(const ExprPtr& value) {
    constexpr size_t kMaxLevels = 400;
    ExprPtr result = with_columns(value, [&](const ExprPtr& column) {
      // A call that was bound to a column counts on not finding a literal there.
      const ExprPtr& given = query_.values[column->column];
      return given->kind == expr::Expr::Kind::Literal ? relabeled(given, given->type) : given;
    });
    if (fits(*result, kMaxLevels, terms_left_)) return result;
    throw UsageError(place_, "the query's expressions are too large to be joined at query time",
                     fmt::format("Compute them in a subquery before the joins. {}", kStoreInstead));
  }

  Builder& builder_;
  const Place& place_;
  FlatQuery query_;
  size_t terms_left_ = 1'000'000;
};

}  // namespace

std::optional<size_t> FlatQuery::input_of(const ExprPtr& value) const {
  const std::vector<bool> read = columns_read(*value, width);
  std::optional<size_t> found;
  size_t input = 0;
  for (size_t column = 0; column < width; ++column) {
    while (input + 1 < inputs.size() && inputs[input + 1].first_column <= column) ++input;
    if (!read[column]) continue;
    if (found.value_or(input) != input) return std::nullopt;
    found = input;
  }
  return found.value_or(0);
}

FlatQuery flatten(Builder& builder, NodeId output, const Place& place) {
  const Plan& plan = builder.plan();
  std::vector<NodeId> steps;
  NodeId below = output;
  while (std::holds_alternative<Compute>(plan.nodes[below].operation) ||
         std::holds_alternative<TopRow>(plan.nodes[below].operation) ||
         join_for_readers(plan.nodes[below]) != nullptr) {
    steps.push_back(below);
    below = plan.nodes[below].inputs[0];
  }
  refuse_joins_below(plan, below, place);
  for (; !steps.empty() && join_for_readers(plan.nodes[steps.back()]) == nullptr; steps.pop_back())
    below = steps.back();
  std::ranges::reverse(steps);
  return Flattener(builder, place).run(below, steps);
}

}  // namespace widen::plan
