#include "plan/builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace widen::plan {

NodeId Builder::add(Node node, const Place& place) {
  constexpr size_t kMaxNodes = 10'000;
  if (plan_.nodes.size() == kMaxNodes) {
    throw UsageError(place, fmt::format("the pipeline has more than {} steps", kMaxNodes),
                     "Split it into several files.");
  }
  if (place.file) {
    const auto line =
        1 + std::ranges::count(std::string_view(place.file->text).substr(0, place.offset), '\n');
    node.place = fmt::format("{}:{}", place.file->name, line);
  }
  plan_.nodes.push_back(std::move(node));
  return plan_.nodes.size() - 1;
}

ExprPtr Builder::column(NodeId node, size_t index) const {
  return expr::column(index, plan_.nodes[node].columns[index].type);
}

NodeId Builder::compute(const Relation& input, const ExprPtr& condition, std::vector<ExprPtr> values,
                        const Place& place) {
  Node node{.inputs = {input.node}, .append_only = plan_.nodes[input.node].append_only};
  for (const ExprPtr& value : values) {
    const bool is_column = value->kind == expr::Expr::Kind::Column;
    node.columns.push_back(
        {is_column ? plan_.nodes[input.node].columns[value->column].name : "key", value->type});
  }
  node.row_label = row_label(input);
  node.operation = Compute{condition, std::move(values)};
  return add(std::move(node), place);
}

Relation Builder::materialise(Relation relation, const ExprPtr& condition, std::vector<ExprPtr> values,
                              const Place& place) {
  const Relation input = relation;
  std::map<std::string, size_t> column_of;
  for (size_t i = 0; i < values.size(); ++i) column_of.emplace(expr::describe(*values[i]), i);
  const auto move_over = [&](ExprPtr& value) {
    if (!value) return;
    const auto [entry, is_new] = column_of.emplace(expr::describe(*value), values.size());
    if (is_new) values.push_back(value);
    value = expr::column(entry->second, value->type);
  };

  for (Attribute& attribute : relation.attributes) move_over(attribute.value);
  for (Rank& rank : relation.ranks) move_over(rank.value);
  for (ExprPtr& part : relation.asked_key) move_over(part);
  for (ExprPtr* hidden :
       {&relation.sequence, &relation.arrival, &relation.event_time, &relation.version_time,
        &relation.is_deleted, &relation.window_start, &relation.window_end, &relation.window_time}) {
    move_over(*hidden);
  }
  if (relation.key) {
    for (KeyPart& part : *relation.key) {
      std::vector<ExprPtr> forms;
      for (size_t i = 0; i < values.size(); ++i) {
        if (part.is_kept_by(values[i])) forms.push_back(expr::column(i, values[i]->type));
      }
      part.forms = std::move(forms);
    }
  }
  relation.node = compute(input, condition, std::move(values), place);
  for (const Attribute& attribute : relation.attributes)
    plan_.nodes.back().columns[attribute.value->column].name = attribute.name;
  return relation;
}

Relation Builder::top_row(Relation relation, const ExprPtr& condition, const std::vector<ExprPtr>& partition,
                          const std::vector<ExprPtr>& order_values, std::vector<TopRow::Order> order,
                          const Place& place) {
  // Rows that wait for a lookup are overtaken by later ones.
  const bool may_overtake = std::ranges::any_of(sources_of(plan_, relation.node), [&](size_t source) {
    return plan_.sources[source].traits.on_demand;
  });
  const bool keeps_first =
      !may_overtake && order.size() == 1 && !order[0].descending && same(order_values[0], relation.sequence);
  std::vector<ExprPtr> values = partition;
  values.insert(values.end(), order_values.begin(), order_values.end());
  for (TopRow::Order& entry : order) entry.column += partition.size();
  relation = materialise(std::move(relation), condition, std::move(values), place);
  const Node& input = node(relation.node);
  relation.node = add({.operation = TopRow{column_range(0, partition.size()), std::move(order)},
                       .inputs = {relation.node},
                       .columns = input.columns,
                       .append_only = input.append_only && keeps_first},
                      place);
  relation.ids_follow_sequence = false;
  return relation;
}

Relation Builder::last_rows(Relation relation, const std::vector<ExprPtr>& key, const Place& place) {
  if (!relation.sequence || relation.ids_follow_sequence)
    return top_row(std::move(relation), nullptr, key, {}, {}, place);
  const ExprPtr sequence = relation.sequence;
  return top_row(std::move(relation), nullptr, key, {sequence}, {{.column = 0, .descending = true}}, place);
}

expr::Context Builder::context(NodeId node, const Place& place) const {
  return {place, zone(),
          [this, node, place](const expr::Expr& wall_clock) { return zone_of(node, wall_clock, place); }};
}

Zone Builder::zone_of_source(size_t source, const Place& place) const {
  const Source& origin = plan_.sources[source];
  if (origin.traits.zone) return *origin.traits.zone;
  if (zone_) return *zone_;
  throw UsageError(
      place,
      fmt::format("a time from {} has no zone, but must be compared with an instant, such as a commit time",
                  origin.table.name),
      "Say which zone its times are in, as in: SET 'table.local-time-zone' = 'UTC';");
}

Zone Builder::zone_of(NodeId node, const expr::Expr& wall_clock, const Place& place) const {
  std::vector<size_t> sources;
  find_origins(node, wall_clock, sources);
  return sources.empty() ? zone() : zone_of_source(sources.front(), place);
}

void Builder::find_origins(NodeId node, const expr::Expr& value, std::vector<size_t>& sources) const {
  // What comes from an instant or a number is in the session's zone.
  if (value.type.id == TypeId::TimestampLtz || value.type.is_numeric() || !sources.empty()) return;
  if (value.kind == expr::Expr::Kind::Column) find_origins(node, value.column, sources);
  for (const ExprPtr& argument : value.arguments) find_origins(node, *argument, sources);
}

void Builder::find_origins(NodeId node, size_t column, std::vector<size_t>& sources) const {
  const Node& at = plan_.nodes[node];
  if (const auto source = source_of(at)) return sources.push_back(*source);
  if (const auto* compute = std::get_if<Compute>(&at.operation))
    return find_origins(at.inputs[0], *compute->values[column], sources);

  const size_t width = plan_.nodes[at.inputs[0]].columns.size();
  if (const auto* aggregate = std::get_if<Aggregate>(&at.operation)) {
    const size_t keys = aggregate->keys.size();
    column = column < keys ? aggregate->keys[column] : aggregate->calls[column - keys].argument.value_or(0);
  } else if (column >= width) {
    if (std::holds_alternative<Join>(at.operation))
      return find_origins(at.inputs[1], column - width, sources);
    const auto* windows = std::get_if<Windows>(&at.operation);
    column = windows != nullptr ? windows->time : std::get<History>(at.operation).time;
  }
  find_origins(at.inputs[0], column, sources);
}

}  // namespace widen::plan
