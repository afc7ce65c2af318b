#include <absl/container/flat_hash_set.h>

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

/// Those of the rows that arrived before `instant`, as an expiry.
Delta older_rows(const Rows& rows, int64_t instant) {
  Mask is_old(rows.size());
  for (size_t row = 0; row < rows.size(); ++row)
    is_old[row] = rows.batch.columns.back()->at<int64_t>(row) < instant;
  Delta delta = filter({.removed = rows}, is_old, {});
  delta.is_expiry = true;
  return delta;
}

/// A source without a key: every change is a new row. It is stored only if it may be fetched.
class Log final : public Table {
 public:
  explicit Log(const Setup& setup)
      : node_(setup.node),
        rows_(setup.store, setup.node.rows_name, layout_of(node_.columns, node_.needed)),
        length_(setup.store, setup.part("length")) {
    if (node_.fetched) free_ids_ = ids_between(0, length_[0], [&](RowId id) { return !rows_.contains(id); });
  }

  Delta apply_changes(const SourceChanges& changes, Arrival arrival) override {
    Rows rows{stamped(changes.rows, arrival, node_.needed), Ids(changes.rows.rows)};
    const size_t reused = std::min(free_ids_.size(), rows.size());
    std::iota(std::copy(free_ids_.end() - reused, free_ids_.end(), rows.ids.begin()), rows.ids.end(),
              length_[0]);
    free_ids_.resize(free_ids_.size() - reused);
    length_.change(0) += rows.size() - reused;
    if (node_.fetched) rows_.put(rows.ids, rows.batch);
    return {.added = std::move(rows)};
  }

  Batch fetch(IdsView ids) override { return rows_.get(ids); }
  RowId id_limit() const override { return length_[0]; }
  Rows rows_between(RowId begin, RowId end) override {
    return fetch_rows(ids_between(begin, end, [&](RowId id) { return rows_.contains(id); }));
  }
  Delta expire(RowId begin, RowId end, int64_t instant) override {
    Delta delta = older_rows(rows_between(begin, end), instant);
    for (const RowId id : delta.removed.ids) rows_.erase(id);
    free_ids_.append(delta.removed.ids);
    return delta;
  }
  Batch next_rows(RowId& /*cursor*/, size_t /*count*/) override { return {}; }
  Batch current_rows(const Batch& /*keys*/) override { return {}; }

 private:
  const plan::Node& node_;
  RowStore rows_;
  DurableArray<RowId> length_;
  Ids free_ids_;
};

class KeyedTable final : public Table {
 public:
  KeyedTable(const Setup& setup, const plan::Source& source)
      : node_(setup.node),
        name_(source.table.name),
        rows_(setup.store, setup.node.rows_name, layout_of(node_.columns, node_.needed), source.table.key),
        highest_expired_(setup.store, setup.part("expired")) {
    if (source.order_column) order_.emplace(setup, node_.columns, source.table.key, *source.order_column);
  }

  Delta apply_changes(const SourceChanges& changes, Arrival arrival) override {
    return order_ ? store(order_->apply(changes), arrival) : store(changes, arrival);
  }
  Delta correct(const SourceChanges& changes, Arrival arrival) override { return store(changes, arrival); }

  Batch fetch(IdsView ids) override { return rows_.stored().rows().get(ids); }
  RowId id_limit() const override { return rows_.id_limit(); }
  Rows rows_between(RowId begin, RowId end) override { return rows_.rows_between(begin, end); }

  Batch next_rows(RowId& cursor, size_t count) override {
    return fetch(rows_.stored().rows().next_ids(cursor, count));
  }

  Batch current_rows(const Batch& keys) override { return fetch(rows_.stored().find(keys)); }

  Delta expire(RowId begin, RowId end, int64_t instant) override {
    Delta delta = older_rows(rows_between(begin, end), instant);
    if (delta.empty()) return delta;
    const Batch keys = select_columns(delta.removed.batch, rows_.stored().key_columns());
    for (size_t row = 0; row < keys.rows; ++row) {
      rows_.stored().erase(delta.removed.ids[row]);
      highest_expired_.change(0) = std::max(highest_expired_[0], rank_of(keys, row));
    }
    if (order_) order_->forget(keys);
    return delta;
  }

  Selection changes_to_expired(const SourceChanges& changes) override {
    Selection rows;
    if (highest_expired_[0] == 0) return rows;
    const Batch keys = select_columns(changes.rows, rows_.stored().key_columns());
    const Ids ids = rows_.stored().find(keys);
    const Column encoded = encode_rows(keys);
    absl::flat_hash_set<std::string_view> inserted;
    for (uint32_t row = 0; row < keys.rows; ++row) {
      if (ids[row] != kNoId || rank_of(keys, row) > highest_expired_[0]) continue;
      if (changes.kinds[row] == ChangeKind::Upsert && !std::ranges::binary_search(changes.updates, row)) {
        inserted.insert(encoded.text(row));
      } else if (!inserted.contains(encoded.text(row))) {
        rows.push_back(row);
      }
    }
    return rows;
  }

  void report(Report& report) override {
    if (order_) order_->report(report, name_);
  }

 private:
  /// It is not 0, and rises with a key that starts with an integer.
  static uint64_t rank_of(const Batch& keys, size_t row) {
    if (keys[0].physical() != Physical::Int64) return 1;
    return std::max<uint64_t>(1, keys[0].at<uint64_t>(row) ^ (uint64_t{1} << 63));
  }

  Delta store(const SourceChanges& changes, Arrival arrival) {
    return rows_.apply(stamped(changes.rows, arrival, node_.needed), changes.kinds);
  }

  const plan::Node& node_;
  std::string name_;
  Upserts rows_;
  DurableArray<uint64_t> highest_expired_;
  std::optional<OrderFilter> order_;
};

}  // namespace

std::unique_ptr<Table> make_operator(const Setup& setup, const plan::Scan& scan) {
  const plan::Source& source = setup.plan.sources[scan.source];
  if (source.table.key.empty()) return std::make_unique<Log>(setup);
  return std::make_unique<KeyedTable>(setup, source);
}

Layout key_layout(const SourceTable& table) {
  Layout layout;
  for (const size_t column : table.key) layout.emplace_back(table.columns[column].type.physical());
  return layout;
}

SourceChanges take(const SourceChanges& changes, SelectionView rows) {
  SourceChanges taken{take(changes.rows, rows)};
  for (const uint32_t row : rows) {
    taken.kinds.push_back(changes.kinds[row]);
    taken.commit_times.push_back(changes.commit_times[row]);
  }
  if (changes.shards) taken.shards = share(take(*changes.shards, rows));
  return taken;
}

}  // namespace widen
