#include "operators/tables/upserts.h"

namespace widen {
namespace {

/// Those of `rows` that are not what is stored under their id.
Selection differing(RowStore& store, IdsView ids, const Column& encoded, SelectionView rows) {
  // Apart from the comparisons, so that the cache misses overlap.
  Buffer<std::string_view> stored(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) stored[i] = store.bytes(ids[rows[i]]);
  Selection differ;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (stored[i] != encoded.text(rows[i])) differ.push_back(rows[i]);
  }
  return differ;
}

}  // namespace

Upserts::Upserts(Store& store, const std::string& name, const Layout& layout, std::vector<size_t> key)
    : stored_(store, name, layout, std::move(key)) {}

Delta Upserts::apply(const Batch& rows, std::span<const ChangeKind> kinds) {
  Selection created;
  const Rows changes{rows, stored_.claim(select_columns(rows, stored_.key_columns()), created)};
  const Column encoded = encode_rows(rows);
  RowStore& store = stored_.rows();

  // A first load, where every key is new.
  if (created.size() == rows.rows && std::ranges::count(kinds, ChangeKind::Delete) == 0) {
    store.put(changes.ids, encoded, created);
    return {.added = changes};
  }

  Mask is_last(rows.rows);
  for (size_t row = rows.rows; row-- > 0;) is_last[row] = is_seen_.insert(changes.ids[row]);
  is_seen_.clear(changes.ids);

  Selection updates;
  Selection inserts;
  Ids deleted;
  for (uint32_t row = 0; row < rows.rows; ++row) {
    if (row + kPrefetchDistance < rows.rows) store.prefetch(changes.ids[row + kPrefetchDistance]);
    if (is_last[row] == 0) continue;
    const RowId id = changes.ids[row];
    if (kinds[row] == ChangeKind::Delete) {
      store.contains(id) ? deleted.push_back(id) : stored_.erase(id);
    } else {
      (store.contains(id) ? updates : inserts).push_back(row);
    }
  }
  updates = differing(store, changes.ids, encoded, updates);

  Delta delta{.removed = {.ids = take(changes.ids, updates)}, .updates = updates.size()};
  delta.removed.ids.append(deleted);
  delta.removed.batch = store.get(delta.removed.ids);
  Selection written = std::move(updates);
  written.append(inserts);
  delta.added = take(changes, written);
  store.put(changes.ids, encoded, written);
  for (const RowId id : deleted) stored_.erase(id);
  return delta;
}

Rows Upserts::rows_between(RowId begin, RowId end) {
  Ids ids = ids_between(begin, end, [&](RowId id) { return stored_.rows().contains(id); });
  Batch rows = stored_.rows().get(ids);
  return {std::move(rows), std::move(ids)};
}

}  // namespace widen
