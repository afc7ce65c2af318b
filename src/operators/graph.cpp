#include "operators/graph.h"

#include "operators/factories.h"
#include "operators/tables/ignored_deletes.h"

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

Delta below(Delta delta, RowId limit) {
  const auto marks = [&](const Rows& rows) {
    Mask mask(rows.size());
    for (size_t row = 0; row < rows.size(); ++row) mask[row] = rows.ids[row] < limit;
    return mask;
  };
  const Mask removed = marks(delta.removed);
  const Mask added = marks(delta.added);
  return filter(std::move(delta), removed, added);
}

}  // namespace

Graph::Graph(const plan::Plan& plan, Store& store, size_t slice_rows, Output output,
             const std::vector<plan::NodeId>& gated)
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
  for (const plan::NodeId node : gated)
    gates_.try_emplace(node, store, plan.nodes[node].state_name + "/gate");
  for (size_t source = 0; source < plan.sources.size(); ++source) {
    const SourceTable& table = plan.sources[source].table;
    if (!plan.sources[source].traits.is_sharded || table.key.empty()) continue;
    shards_.try_emplace(source, store, plan.nodes[tables_[source].front().first].state_name, table,
                        table_of(source));
  }
}

Table& Graph::table_of(size_t source) const {
  for (const auto& [node, table] : tables_[source]) {
    if (std::holds_alternative<plan::Versions>(plan_.nodes[node].operation)) return *table;
  }
  return *tables_[source].front().second;
}

void Graph::apply(size_t source, const SourceChanges& changes, Arrival arrival) {
  if (changes.rows.rows == 0) return;
  std::optional<SourceChanges> admitted;
  if (plan_.sources[source].ignored_deletes)
    admitted = without_ignored_deletes(changes, plan_.sources[source], table_of(source), arrival.instant);
  if (Shards* shards = shards_of(source)) admitted = shards->admit(admitted ? *admitted : changes);
  if (admitted && admitted->rows.rows == 0) return;
  Deltas deltas(operators_.size());
  for (const auto& [node, table] : tables_[source])
    deltas[node] = table->apply_changes(admitted ? *admitted : changes, arrival);
  propagate(std::move(deltas), false);
}

void Graph::correct(plan::NodeId table, const SourceChanges& changes, Arrival arrival) {
  if (Shards* shards = shards_of(plan::source_of(plan_.nodes[table]).value())) shards->assign(changes);
  step(table, dynamic_cast<Table&>(*operators_[table]).correct(changes, arrival));
}

void Graph::truncate(size_t source, int64_t commit_time, Arrival arrival, const std::string& shard) {
  Shards* shards = shard.empty() ? nullptr : shards_of(source);
  scan(source, [&](const Batch& rows) {
    const SourceChanges deletes{rows, {rows.rows, ChangeKind::Delete}, {rows.rows, commit_time}};
    const ColumnPtr owners = shards != nullptr ? shards->of(rows) : nullptr;
    Selection doomed;
    for (uint32_t row = 0; row < rows.rows; ++row) {
      if (!owners || owners->text(row) == shard) doomed.push_back(row);
    }
    apply(source, take(deletes, doomed), arrival);
  });
}

void Graph::scan(size_t source, const Visit& visit) {
  RowId cursor = 0;
  for (Batch rows; (rows = table_of(source).next_rows(cursor, slice_rows_)).rows > 0;)
    visit(with_all_columns(std::move(rows), plan_.sources[source].table.columns));
}

Batch Graph::current_rows(size_t source, const Batch& keys) {
  return with_all_columns(table_of(source).current_rows(keys), plan_.sources[source].table.columns);
}

void Graph::fill(plan::NodeId gated) {
  RowId& cursor = gates_.at(gated).change(0);
  const RowId begin = std::exchange(cursor, cursor + slice_rows_);
  Rows rows = operators_[gated]->rows_between(begin, cursor);
  if (cursor >= operators_[gated]->id_limit()) cursor = kNoId;
  const Batch batch = rows.batch;
  step(gated, {.added = std::move(rows)});
  // The keys of a cache count as fetched, so that they are read again like any other.
  const size_t source = plan::sources_of(plan_, gated).front();
  if (!cached_.contains(source) || batch.rows == 0) return;
  const size_t parts = plan_.sources[source].table.key.size();
  demand_of(source).answered(
      select_columns(batch, column_range(plan_.nodes[gated].columns.size() - parts, parts)));
}

std::pair<RowId, RowId> Graph::fill_progress(plan::NodeId gated) const {
  const RowId limit = operators_[gated]->id_limit();
  return {std::min(gates_.at(gated)[0], limit), limit};
}

bool Graph::expire(size_t source, RowId& cursor, int64_t instant) {
  const auto [node, table] = tables_[source].front();
  const RowId begin = std::exchange(cursor, cursor + slice_rows_);
  Delta delta = table->expire(begin, cursor, instant);
  if (Shards* shards = shards_of(source); shards != nullptr && !delta.empty())
    shards->assign({delta.removed.batch, {delta.removed.size(), ChangeKind::Delete}});
  step(node, std::move(delta));
  return cursor < table->id_limit();
}

bool Graph::has_repairs() const {
  return std::ranges::any_of(operators_,
                             [](const auto& op) { return op->backlog() != Operator::Backlog::None; });
}

void Graph::repair() {
  constexpr size_t kSliceBytes = size_t{8} << 20;
  for (plan::NodeId node = 0; node < operators_.size(); ++node) {
    if (operators_[node]->backlog() == Operator::Backlog::None) continue;
    Delta delta = operators_[node]->work_off(std::min(repair_rows_, slice_rows_));
    if (!diversions_.contains(node) || diversions_.at(node).has_first_row) step(node, std::move(delta), true);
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
  const bool is_expiry = delta.is_expiry;
  deltas[origin] = std::move(delta);
  propagate(std::move(deltas), is_repair, is_expiry);
}

void Graph::propagate(Deltas deltas, bool is_repair, bool is_expiry) {
  std::vector<const Delta*> inputs;
  last_step_bytes_ = 0;
  for (plan::NodeId id = 0; id < operators_.size(); ++id) {
    const plan::Node& node = plan_.nodes[id];
    if (is_expiry && std::holds_alternative<plan::Aggregate>(node.operation)) continue;
    inputs.clear();
    for (const plan::NodeId input : node.inputs) inputs.push_back(&deltas[input]);
    Delta& delta = deltas[id];
    if (!std::ranges::all_of(inputs, &Delta::empty))
      diversions_.contains(id) ? diversions_.at(id).take(*inputs[0])
                               : void(delta = operators_[id]->apply(inputs));
    delta.removed.batch = keep_columns(std::move(delta.removed.batch), node.needed);
    delta.added.batch = keep_columns(std::move(delta.added.batch), node.needed);
    if (!node.inputs.empty()) delta = drop_unchanged(std::move(delta));
    if (gates_.contains(id)) delta = below(std::move(delta), gates_.at(id)[0]);
    delta.is_repair = is_repair;
    delta.is_expiry = is_expiry;
    last_step_bytes_ = std::max(last_step_bytes_, delta.added.batch.byte_size());
  }
  for (size_t target = 0; target < plan_.targets.size(); ++target) {
    const Delta& delta = deltas[plan_.targets[target].node];
    if (!delta.empty() && (!is_expiry || hold_of(target) != nullptr)) output_(target, delta);
  }
  deltas.clear();

  // Downstream first: an operator must be through with one step before it is given the next.
  for (plan::NodeId id = operators_.size(); id-- > 0;) {
    while (operators_[id]->backlog() == Operator::Backlog::Urgent)
      step(id, operators_[id]->work_off(slice_rows_), is_repair);
  }
}

}  // namespace widen
