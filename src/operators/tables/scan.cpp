#include <numeric>

#include "operators/tables/order_filter.h"
#include "operators/tables/upserts.h"
#include "state/durable_array.h"

namespace widen {
namespace {

/// The source's columns and the two of plan::Scan, as far as they are needed.
Batch stamped(Batch rows, Arrival arrival, const std::vector<bool>& needed) {
  const size_t sequence_column = needed.size() - 2;
  rows = keep_columns(std::move(rows), needed);
  if (needed[sequence_column]) {
    Column sequence(Physical::Int64, rows.rows);
    std::iota(sequence.values<int64_t>().begin(), sequence.values<int64_t>().end(), arrival.sequence);
    rows.columns[sequence_column] = share(std::move(sequence));
  }
  if (needed.back()) {
    Column instants(Physical::Int64, rows.rows);
    std::ranges::fill(instants.values<int64_t>(), truncate_fraction(arrival.instant, 3));
    rows.columns.back() = share(std::move(instants));
  }
  return rows;
}

/// A source without a key: every change is a new row. It is stored only if it may be fetched.
class Log final : public Table {
 public:
  explicit Log(const Setup& setup)
      : node_(setup.node),
        rows_(setup.store, setup.node.rows_name, layout_of(node_.columns, node_.needed)),
        length_(setup.store, setup.part("length")) {}

  Delta apply_changes(const SourceChanges& changes, Arrival arrival) override {
    Rows rows{stamped(changes.rows, arrival, node_.needed), Ids(changes.rows.rows)};
    std::iota(rows.ids.begin(), rows.ids.end(), length_[0]);
    length_.change(0) += rows.size();
    if (node_.fetched) rows_.put(rows.ids, rows.batch);
    return {.added = std::move(rows)};
  }

  Batch fetch(IdsView ids) override { return rows_.get(ids); }
  RowId id_limit() const override { return length_[0]; }
  Rows rows_between(RowId begin, RowId end) override {
    return fetch_rows(ids_between(begin, end, [&](RowId id) { return rows_.contains(id); }));
  }
  Batch next_rows(RowId& /*cursor*/, size_t /*count*/) override { return {}; }
  Batch current_rows(const Batch& /*keys*/) override { return {}; }

 private:
  const plan::Node& node_;
  RowStore rows_;
  DurableArray<RowId> length_;
};

class KeyedTable final : public Table {
 public:
  KeyedTable(const Setup& setup, const plan::Source& source)
      : node_(setup.node),
        name_(source.table.name),
        rows_(setup.store, setup.node.rows_name, layout_of(node_.columns, node_.needed), source.table.key) {
    if (source.order_column) order_.emplace(setup, node_.columns, source.table.key, *source.order_column);
  }

  Delta apply_changes(const SourceChanges& changes, Arrival arrival) override {
    return upsert(order_ ? order_->apply(changes) : changes, arrival);
  }

  Batch fetch(IdsView ids) override { return rows_.stored().rows().get(ids); }
  RowId id_limit() const override { return rows_.id_limit(); }
  Rows rows_between(RowId begin, RowId end) override { return rows_.rows_between(begin, end); }

  Batch next_rows(RowId& cursor, size_t count) override {
    return fetch(rows_.stored().rows().next_ids(cursor, count));
  }

  Batch current_rows(const Batch& keys) override { return fetch(rows_.stored().find(keys)); }
  void report(Report& report) override {
    if (order_) order_->report(report, name_);
  }

 private:
  Delta upsert(const SourceChanges& changes, Arrival arrival) {
    return rows_.apply(stamped(changes.rows, arrival, node_.needed), changes.kinds);
  }

  const plan::Node& node_;
  std::string name_;
  Upserts rows_;
  std::optional<OrderFilter> order_;
};

}  // namespace

std::unique_ptr<Table> make_operator(const Setup& setup, const plan::Scan& scan) {
  const plan::Source& source = setup.plan.sources[scan.source];
  if (source.table.key.empty()) return std::make_unique<Log>(setup);
  return std::make_unique<KeyedTable>(setup, source);
}

SourceChanges take(const SourceChanges& changes, SelectionView rows) {
  SourceChanges taken{take(changes.rows, rows)};
  for (const uint32_t row : rows) {
    taken.kinds.push_back(changes.kinds[row]);
    taken.commit_times.push_back(changes.commit_times[row]);
  }
  return taken;
}

}  // namespace widen
