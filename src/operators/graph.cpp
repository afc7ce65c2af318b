#include "operators/graph.h"

#include "operators/factories.h"

namespace widen {
namespace {

std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::Hold& hold) {
  return std::make_unique<Hold>(setup, hold);
}

std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::Cache& cache) {
  return std::make_unique<Cache>(setup, cache);
}

Batch with_all_columns(Batch rows, const Schema& columns) {
  rows.columns.resize(columns.size());
  for (size_t c = 0; c < columns.size(); ++c) {
    if (!rows.columns[c]) rows.columns[c] = share(Column::all_null(columns[c].type.physical(), rows.rows));
  }
  return rows;
}

}  // namespace

Graph::Graph(const plan::Plan& plan, Store& store, size_t slice_rows, Output output)
    : plan_(plan), slice_rows_(slice_rows), output_(std::move(output)), tables_(plan.sources.size()) {
  for (const plan::Node& node : plan.nodes) {
    Setup setup{plan, node, store};
    for (const plan::NodeId input : node.inputs) setup.inputs.push_back(operators_[input].get());
    std::visit(
        [&](const auto& spec) {
          auto made = make_operator(setup, spec);
          if constexpr (std::is_same_v<decltype(made), std::unique_ptr<Table>>)
            tables_[spec.source].emplace_back(operators_.size(), made.get());
          operators_.push_back(std::move(made));
        },
        node.operation);

    const auto* join = std::get_if<plan::Join>(&node.operation);
    if (join == nullptr || !join->cache) continue;
    const size_t source = std::get<plan::Cache>(plan.nodes[*join->cache].operation).source;
    cached_.emplace(source, Cached{*join->cache, dynamic_cast<Cache&>(*operators_[*join->cache]),
                                   Demand(dynamic_cast<JoinOperator&>(*operators_.back()).dimension(),
                                          plan.sources[source].cache)});
  }
}

void Graph::apply(size_t source, const SourceChanges& changes, Arrival arrival) {
  if (changes.rows.rows == 0) return;
  Deltas deltas(operators_.size());
  for (const auto& [node, table] : tables_[source]) deltas[node] = table->apply_changes(changes, arrival);
  propagate(std::move(deltas), false);
}

void Graph::truncate(size_t source, int64_t commit_time, Arrival arrival) {
  for (const auto& entry : tables_[source]) {
    const plan::NodeId node = entry.first;
    Table* table = entry.second;
    scan(source, *table, [&](const Batch& rows) {
      step(node,
           table->apply_changes({rows, {rows.rows, ChangeKind::Delete}, {rows.rows, commit_time}}, arrival));
    });
  }
}

// Versions come last, and have all columns.
void Graph::scan(size_t source, const Visit& visit) { scan(source, *tables_[source].back().second, visit); }

void Graph::scan(size_t source, Table& table, const Visit& visit) {
  RowId cursor = 0;
  for (Batch rows; (rows = table.next_rows(cursor, slice_rows_)).rows > 0;)
    visit(with_all_columns(std::move(rows), plan_.sources[source].table.columns));
}

Batch Graph::current_rows(size_t source, const Batch& keys) {
  return with_all_columns(tables_[source].back().second->current_rows(keys),
                          plan_.sources[source].table.columns);
}

bool Graph::has_repairs() const {
  return std::ranges::any_of(operators_,
                             [](const auto& op) { return op->backlog() != Operator::Backlog::None; });
}

void Graph::repair() {
  constexpr size_t kSliceBytes = size_t{8} << 20;
  for (plan::NodeId node = 0; node < operators_.size(); ++node) {
    if (operators_[node]->backlog() == Operator::Backlog::None) continue;
    step(node, operators_[node]->work_off(std::min(repair_rows_, slice_rows_)), true);
    repair_rows_ = last_step_bytes_ > kSliceBytes ? std::max<size_t>(1, repair_rows_ / 2)
                                                  : std::min(2 * repair_rows_, slice_rows_);
  }
  if (!has_repairs()) repair_rows_ = kFirstRepairRows;
}

void Graph::answer(size_t source, const Batch& keys, const SourceChanges& changes, SelectionView key_rows) {
  Cached& cached = cached_.at(source);
  step(cached.node, cached.cache.answer(keys, changes, key_rows));
  cached.demand.answered(keys);
}

void Graph::evict(size_t source, const Demand::Unused& unused) {
  Cached& cached = cached_.at(source);
  if (unused.keys.rows > 0) step(cached.node, cached.cache.evict(unused.keys, unused.rows));
}

Hold* Graph::hold_of(size_t target) const {
  return dynamic_cast<Hold*>(operators_[plan_.targets[target].node].get());
}

void Graph::release(size_t target, int64_t watermark) {
  step(plan_.targets[target].node, hold_of(target)->release(watermark, slice_rows_));
}

Report Graph::report() const {
  Report report;
  for (const auto& op : operators_) op->report(report);
  return report;
}

void Graph::step(plan::NodeId origin, Delta delta, bool is_repair) {
  Deltas deltas(operators_.size());
  deltas[origin] = std::move(delta);
  propagate(std::move(deltas), is_repair);
}

void Graph::propagate(Deltas deltas, bool is_repair) {
  std::vector<const Delta*> inputs;
  last_step_bytes_ = 0;
  for (plan::NodeId id = 0; id < operators_.size(); ++id) {
    const plan::Node& node = plan_.nodes[id];
    inputs.clear();
    for (const plan::NodeId input : node.inputs) inputs.push_back(&deltas[input]);
    Delta& delta = deltas[id];
    if (!std::ranges::all_of(inputs, &Delta::empty)) delta = operators_[id]->apply(inputs);
    delta.removed.batch = keep_columns(std::move(delta.removed.batch), node.needed);
    delta.added.batch = keep_columns(std::move(delta.added.batch), node.needed);
    if (!node.inputs.empty()) delta = drop_unchanged(std::move(delta));
    delta.is_repair = is_repair;
    last_step_bytes_ = std::max(last_step_bytes_, delta.added.batch.byte_size());
  }
  for (size_t target = 0; target < plan_.targets.size(); ++target) {
    const Delta& delta = deltas[plan_.targets[target].node];
    if (!delta.empty()) output_(target, delta);
  }
  deltas.clear();

  // Downstream first: an operator must be through with one step before it is given the next.
  for (plan::NodeId id = operators_.size(); id-- > 0;) {
    while (operators_[id]->backlog() == Operator::Backlog::Urgent)
      step(id, operators_[id]->work_off(slice_rows_), is_repair);
  }
}

}  // namespace widen
