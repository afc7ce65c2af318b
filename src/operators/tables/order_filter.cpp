#include "operators/tables/order_filter.h"

#include <absl/container/flat_hash_map.h>
#include <xxhash.h>

#include "operators/sort_keys.h"

namespace widen {
namespace {

struct Latest {
  /// Empty if the key is new.
  std::string_view order;
  int64_t row_hash;
  bool is_deleted;
};

Layout stored_layout(const Schema& schema, const plan::Columns& key) {
  Layout layout;
  for (const size_t column : key) layout.emplace_back(schema[column].type.physical());
  layout.insert(layout.end(), {Physical::String, Physical::Int64, Physical::Int64});
  return layout;
}

/// Whether `change` counts. If so, it becomes the latest.
bool admit(Latest& latest, const Latest& change, bool has_order) {
  if (change.is_deleted && (!has_order || change.order == latest.order)) {
    latest.is_deleted = true;  // its image may be partial, so the row's own hash stays
    return true;
  }
  if (change.order < latest.order) return false;
  if (change.order == latest.order && latest.is_deleted && change.row_hash == latest.row_hash) return false;
  latest = change;
  return true;
}

}  // namespace

OrderFilter::OrderFilter(const Setup& setup, const Schema& schema, plan::Columns key, size_t order)
    : key_(std::move(key)),
      order_(order),
      latest_(setup.store, setup.part("order"), stored_layout(schema, key_), column_range(0, key_.size())) {}

SourceChanges OrderFilter::apply(const SourceChanges& changes) {
  const Batch keys = select_columns(changes.rows, key_);
  Selection created;
  const Ids ids = latest_.claim(keys, created);
  const Batch stored = latest_.rows().get(ids);
  const Column orders = sort_keys(changes.rows.columns[order_], false);
  const Column encoded = encode_rows(changes.rows);
  const size_t first = key_.size();

  absl::flat_hash_map<RowId, Latest> latest;
  Selection first_rows;
  Selection admitted;
  for (uint32_t row = 0; row < ids.size(); ++row) {
    const Latest before{stored[first].text(row), stored[first + 1].at<int64_t>(row),
                        stored[first + 2].at<int64_t>(row) != 0};
    const auto [entry, is_first] = latest.try_emplace(ids[row], before);
    if (is_first) first_rows.push_back(row);
    const auto hash = static_cast<int64_t>(XXH3_64bits(encoded.text(row).data(), encoded.text(row).size()));
    const Latest change{orders.text(row), hash, changes.kinds[row] == ChangeKind::Delete};
    if (admit(entry->second, change, !changes.rows[order_].is_null(row))) admitted.push_back(row);
  }

  std::vector<Column> columns{Column(Physical::String), Column(Physical::Int64), Column(Physical::Int64)};
  for (const uint32_t row : first_rows) {
    const Latest& after = latest.at(ids[row]);
    columns[0].append_text(after.order);
    columns[1].append<int64_t>(after.row_hash);
    columns[2].append<int64_t>(after.is_deleted);
  }
  latest_.rows().put(take(ids, first_rows),
                     side_by_side(take(keys, first_rows), make_batch(std::move(columns), first_rows.size())));
  ignored_ += ids.size() - admitted.size();
  return take(changes, admitted);
}

void OrderFilter::forget(const Batch& keys) {
  for (const RowId id : latest_.find(keys)) {
    if (id != kNoId) latest_.erase(id);
  }
}

void OrderFilter::report(Report& report, const std::string& table) const {
  uint64_t& count = report.counts["changes to " + table + " were ignored as older, by 'order-column'"];
  count = std::max(count, ignored_);  // the table's rows and its versions see the same changes
}

}  // namespace widen
