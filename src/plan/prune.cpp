#include "plan/prune.h"

#include <algorithm>

#include "plan/expressions.h"
#include "plan/joined_view.h"

namespace widen::plan {
namespace {

std::vector<bool> reached_from(const Plan& plan, std::span<const NodeId> nodes) {
  std::vector<bool> reached(plan.nodes.size());
  for (const NodeId node : nodes) reached[node] = true;
  for (NodeId id = plan.nodes.size(); id-- > 0;) {
    for (const NodeId input : plan.nodes[id].inputs) reached[input] = reached[input] || reached[id];
  }
  return reached;
}

void drop_unused(Plan& plan) {
  std::vector<NodeId> outputs;
  for (const Target& target : plan.targets) outputs.push_back(target.node);
  const std::vector<bool> is_used = reached_from(plan, outputs);
  std::vector<Node> nodes;
  std::vector<Source> sources;
  std::vector<NodeId> new_id(plan.nodes.size());
  std::vector<std::optional<size_t>> new_source(plan.sources.size());
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    if (!is_used[id]) continue;
    new_id[id] = nodes.size();
    Node& node = nodes.emplace_back(std::move(plan.nodes[id]));
    for (NodeId& input : node.inputs) input = new_id[input];
    const std::optional<size_t> source = source_of(node);
    if (!source) continue;
    if (!new_source[*source]) {
      new_source[*source] = sources.size();
      sources.push_back(std::move(plan.sources[*source]));
    }
    set_source(node, *new_source[*source]);
  }
  for (Target& target : plan.targets) target.node = new_id[target.node];
  plan.nodes = std::move(nodes);
  plan.sources = std::move(sources);
}

void mark(const ExprPtr& value, std::vector<bool>& needed) {
  if (!value) return;
  require_computable(*value);
  expr::mark_columns(*value, needed);
}

void mark(const Columns& columns, std::vector<bool>& needed) {
  for (const size_t column : columns) needed[column] = true;
}

/// Marks in `to` what `from` marks, from its column `first` on.
void pass_on(const std::vector<bool>& from, std::vector<bool>& to, size_t first = 0) {
  for (size_t c = 0; c < to.size() && first + c < from.size(); ++c) to[c] = to[c] || from[first + c];
}

/// Given what is needed of a node, marks what it needs of its inputs.
struct Needs {
  Plan& plan;
  Node& node;

  Node& input(size_t number = 0) const { return plan.nodes[node.inputs[number]]; }
  void pass_through(bool fetches) const {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      pass_on(node.needed, input(i).needed);
      input(i).fetched = input(i).fetched || node.fetched || fetches;
    }
  }

  void operator()(const Scan& scan) const {
    SourceTable& table = plan.sources[scan.source].table;
    mark(table.key, node.needed);
    if (table.expires && (node.fetched || !table.key.empty())) node.needed.back() = true;
    const Source& source = plan.sources[scan.source];
    mark(source.traits.kept_columns, node.needed);
    // Such a source may have to give all columns (see finish_source), and counts on finding them stored.
    // And an archived row can never be read again.
    if ((!source.traits.kept_columns.empty() && (source.watermark || source.order_column)) ||
        source.ignored_deletes)
      std::fill_n(node.needed.begin(), table.columns.size(), true);
    pass_on(node.needed, table.needed);
  }

  void operator()(const Versions& versions) const {
    SourceTable& table = plan.sources[versions.source].table;
    node.needed.assign(node.needed.size(), true);
    pass_on(node.needed, table.needed);
  }

  void operator()(const Cache& cache) const {
    SourceTable& table = plan.sources[cache.source].table;
    std::fill(node.needed.begin() + static_cast<ptrdiff_t>(table.columns.size()), node.needed.end(), true);
    pass_on(node.needed, table.needed);
    mark(table.key, table.needed);
  }

  void operator()(const Compute& compute) const {
    mark(compute.condition, input().needed);
    for (size_t c = 0; c < compute.values.size(); ++c) {
      if (node.needed[c]) mark(compute.values[c], input().needed);
    }
    input().fetched = input().fetched || node.fetched;
  }

  void operator()(const Join& join) const {
    std::vector<bool> used = node.needed;
    mark(join.condition, used);
    mark(join.fact_time, used);
    for (const ExprPtr& key : join.fact_keys) mark(key, used);
    pass_on(used, input(0).needed);
    input(0).fetched = input(0).fetched || node.fetched || join.kind != Join::Kind::AtArrival || join.cache ||
                       plan.state_ttl.count() > 0;

    std::vector<bool>& dimension = input(1).needed;
    pass_on(used, dimension, input(0).columns.size());
    mark(join.dimension_keys, dimension);
    if (join.from) dimension[join.from->column] = true;
    if (join.to) dimension[join.to->column] = true;
    if (join.deleted) dimension[*join.deleted] = true;
  }

  void operator()(const Aggregate& aggregate) const {
    mark(aggregate.keys, input().needed);
    for (size_t i = 0; i < aggregate.calls.size(); ++i) {
      const std::optional<size_t>& argument = aggregate.calls[i].argument;
      if (argument && node.needed[aggregate.keys.size() + i]) input().needed[*argument] = true;
    }
  }

  void operator()(const Windows& windows) const {
    pass_through(false);
    input().needed[windows.time] = true;
  }

  void operator()(const TopRow& top_row) const {
    pass_through(true);
    mark(top_row.partition, input().needed);
    for (const TopRow::Order& order : top_row.order) input().needed[order.column] = true;
  }

  void operator()(const History& history) const {
    pass_through(true);
    mark(history.key, input().needed);
    input().needed[history.time] = true;
  }

  void operator()(const Union& /*branches*/) const { pass_through(false); }
  void operator()(const Hold& /*hold*/) const { pass_through(true); }
};

void finish_source(Source& source, bool is_waited_for) {
  std::vector<bool>& needed = source.table.needed;
  if (!is_waited_for) source.watermark = source.event_time = nullptr;
  // A late row is set aside whole, and the order filter tells a repeated row by all of its columns.
  if (source.watermark || source.order_column) needed.assign(needed.size(), true);
  if (!source.bootstrap) return;
  source.bootstrap->needed.resize(source.bootstrap->columns.size());
  mark(source.bootstrap->key, source.bootstrap->needed);
  for (size_t c = 0; c < needed.size(); ++c) {
    if (needed[c]) mark(source.bootstrap_values[c], source.bootstrap->needed);
  }
}

/// A cache has only the keys that its join asks for, so nothing else can read it.
void connect_caches(Plan& plan) {
  std::vector<bool> is_connected(plan.nodes.size());
  for (Node& node : plan.nodes) {
    auto* join = std::get_if<Join>(&node.operation);
    if (join == nullptr || !join->cache) continue;
    NodeId below = node.inputs[1];
    while (std::holds_alternative<Compute>(plan.nodes[below].operation)) below = plan.nodes[below].inputs[0];
    join->cache = below;
    is_connected[below] = true;
  }
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    const auto* cache = std::get_if<Cache>(&plan.nodes[id].operation);
    if (cache == nullptr || is_connected[id]) continue;
    const SourceTable& table = plan.sources[cache->source].table;
    throw UsageError(table.place,
                     table.name + " is read by key, so it can only be the right side of a JOIN on its key",
                     "Join it as it is, or through a view that only filters and computes. To read all of a "
                     "MySQL table, use 'mysql-cdc'.");
  }
}

void rank_sources(Plan& plan) {
  std::vector<int> ranks(plan.nodes.size());
  for (const Target& target : plan.targets) {
    if (target.table.view && target.table.name != target.table.view->parts[0]) ranks[target.node] = 1;
  }
  for (NodeId id = plan.nodes.size(); id-- > 0;) {
    Node& node = plan.nodes[id];
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const bool is_dimension = i == 1 && std::holds_alternative<Join>(node.operation);
      ranks[node.inputs[i]] = std::max(ranks[node.inputs[i]], ranks[id] + (is_dimension ? 1 : 0));
    }
    if (const auto source = source_of(node))
      plan.sources[*source].rank = std::max(plan.sources[*source].rank, ranks[id]);
  }
}

/// Facts are the tables that nothing is joined to. A target that is rewritten needs them all.
void choose_expiring(Plan& plan) {
  for (Source& source : plan.sources) source.table.expires = plan.state_ttl.count() > 0 && source.rank == 0;
  for (const Node& node : plan.nodes) {
    if (const auto* versions = std::get_if<Versions>(&node.operation))
      plan.sources[versions->source].table.expires = false;
  }
  for (const Target& target : plan.targets) {
    for (const size_t source : target.table.rewritten ? sources_of(plan, target.node) : std::vector<size_t>())
      plan.sources[source].table.expires = false;
  }
}

std::string state_name_of(const Plan& plan, NodeId id) {
  const Node& node = plan.nodes[id];
  if (const auto* scan = std::get_if<Scan>(&node.operation))
    return "table/" + plan.sources[scan->source].table.name;
  if (const auto* versions = std::get_if<Versions>(&node.operation))
    return "versions/" + plan.sources[versions->source].table.name;
  return "node/" + std::to_string(id);
}

}  // namespace

std::optional<size_t> source_of(const Node& node) {
  return std::visit(
      [](const auto& spec) -> std::optional<size_t> {
        if constexpr (requires { spec.source; }) return spec.source;
        return std::nullopt;
      },
      node.operation);
}

void set_source(Node& node, size_t source) {
  std::visit(
      [&](auto& spec) {
        if constexpr (requires { spec.source; }) spec.source = source;
      },
      node.operation);
}

std::vector<NodeId> upstream_of(const Plan& plan, NodeId node) {
  const std::vector<bool> reached = reached_from(plan, {&node, 1});
  std::vector<NodeId> nodes;
  for (NodeId id = 0; id <= node; ++id) {
    if (reached[id]) nodes.push_back(id);
  }
  return nodes;
}

bool can_list(const Plan& plan, NodeId node, const std::function<bool(NodeId log)>& is_stored) {
  std::vector<bool> lists(plan.nodes.size());
  for (const NodeId id : upstream_of(plan, node)) {
    const Node& at = plan.nodes[id];
    const auto* scan = std::get_if<Scan>(&at.operation);
    const size_t asked = std::holds_alternative<Join>(at.operation) ? 1 : at.inputs.size();
    lists[id] = scan != nullptr ? !plan.sources[scan->source].table.key.empty() || is_stored(id)
                                : std::holds_alternative<Aggregate>(at.operation) ||
                                      std::ranges::all_of(std::span(at.inputs).first(asked),
                                                          [&](NodeId input) { return lists[input]; });
  }
  return lists[node];
}

std::vector<bool> copied_columns(const Plan& plan, const Node& join) {
  std::vector<bool> used = join.needed;
  mark(std::get<Join>(join.operation).condition, used);
  return {used.end() - static_cast<ptrdiff_t>(plan.nodes[join.inputs[1]].columns.size()), used.end()};
}

std::vector<size_t> sources_of(const Plan& plan, NodeId node) {
  std::vector<size_t> sources;
  for (const NodeId id : upstream_of(plan, node)) {
    const std::optional<size_t> source = source_of(plan.nodes[id]);
    if (source && std::ranges::find(sources, *source) == sources.end()) sources.push_back(*source);
  }
  return sources;
}

void prune(Plan& plan) {
  drop_unused(plan);
  connect_caches(plan);
  rank_sources(plan);
  choose_expiring(plan);
  for (Source& source : plan.sources) source.table.needed.resize(source.table.columns.size());
  for (Node& node : plan.nodes) node.needed.resize(node.columns.size());
  std::vector<bool> is_waited_for(plan.sources.size());
  for (const Target& target : plan.targets) {
    Node& node = plan.nodes[target.node];
    node.needed.assign(node.columns.size(), true);
    const auto* hold = std::get_if<Hold>(&node.operation);
    if (hold != nullptr && hold->due) mark(sources_of(plan, target.node), is_waited_for);
  }
  for (NodeId id = plan.nodes.size(); id-- > 0;) {
    Node& node = plan.nodes[id];
    std::visit(Needs{plan, node}, node.operation);
    if (!node.state_name.empty()) continue;
    node.state_name = state_name_of(plan, id);
    node.rows_name = node.state_name + "/rows";
  }
  for (size_t source = 0; source < plan.sources.size(); ++source)
    finish_source(plan.sources[source], is_waited_for[source]);
}

}  // namespace widen::plan
