#include "operators/tables/cache.h"

namespace widen {
namespace {

std::vector<size_t> key_columns(const plan::Node& node, size_t time_column, bool all_versions) {
  std::vector<size_t> key = column_range(time_column + 2, node.columns.size() - time_column - 2);
  if (all_versions) key.push_back(time_column);
  return key;
}

}  // namespace

Cache::Cache(const Setup& setup, const plan::Cache& spec)
    : node_(setup.node),
      all_versions_(spec.all_versions),
      has_times_(setup.plan.sources[spec.source].traits.has_commit_times),
      time_column_(setup.plan.sources[spec.source].table.columns.size()),
      rows_(setup.store, setup.node.rows_name, layout_of(node_.columns, node_.needed),
            key_columns(node_, time_column_, all_versions_)) {}

Batch Cache::as_rows(const Batch& keys, const SourceChanges& changes) const {
  Column times(Physical::Int64);
  Column deleted(Physical::Int64);
  for (size_t row = 0; row < keys.rows; ++row) {
    times.append<int64_t>(has_times_ ? changes.commit_times[row] : 0);
    deleted.append<int64_t>(changes.kinds[row] == ChangeKind::Delete);
  }
  Batch rows = changes.rows;
  rows.columns.resize(time_column_);
  rows.columns.insert(rows.columns.end(), {share(std::move(times)), share(std::move(deleted))});
  return keep_columns(side_by_side(std::move(rows), keys), node_.needed);
}

Delta Cache::answer(const Batch& keys, const SourceChanges& changes, SelectionView key_rows) {
  std::vector<Delta> parts;
  Ids stored = all_versions_ ? Ids() : rows_.stored().find(keys);
  if (!key_rows.empty()) {
    Batch rows = as_rows(take(keys, key_rows), changes);
    if (!all_versions_ && has_times_) {
      // If the latest version is an older one now, the newer one has only vanished.
      const Batch known = fetch(take(stored, key_rows));
      Selection newer;
      for (uint32_t row = 0; row < rows.rows; ++row) {
        if (known[time_column_].is_null(row) ||
            changes.commit_times[row] >= known[time_column_].at<int64_t>(row))
          newer.push_back(row);
      }
      rows = take(rows, newer);
    }
    parts.push_back(rows_.apply(rows, Buffer<ChangeKind>(rows.rows, ChangeKind::Upsert)));
  }
  if (!has_times_) {
    // Without versions, a row is deleted by being gone.
    for (const uint32_t row : key_rows) stored[row] = kNoId;
    parts.push_back(erase(stored));
  }
  return merge(parts);
}

Delta Cache::evict(const Batch& keys, IdsView versions) {
  return all_versions_ ? erase(versions) : erase(rows_.stored().find(keys));
}

Delta Cache::erase(IdsView ids) {
  Delta delta;
  for (const RowId id : ids) {
    if (id != kNoId) delta.removed.ids.push_back(id);
  }
  delta.removed.batch = fetch(delta.removed.ids);
  for (const RowId id : delta.removed.ids) rows_.stored().erase(id);
  return delta;
}

}  // namespace widen
