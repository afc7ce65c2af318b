#include "operators/tables/upserts.h"

namespace widen {

Upserts::Upserts(Store& store, const std::string& name, const Layout& layout, std::vector<size_t> key)
    : stored_(store, name, layout, std::move(key)) {}

Delta Upserts::apply(const Batch& rows, std::span<const ChangeKind> kinds) {
  Selection created;
  const Rows changes{rows, stored_.claim(select_columns(rows, stored_.key_columns()), created)};
  const Column encoded = encode_rows(rows);
  RowStore& store = stored_.rows();

  Mask is_last(rows.rows);
  for (size_t row = rows.rows; row-- > 0;) is_last[row] = is_seen_.insert(changes.ids[row]);
  is_seen_.clear(changes.ids);

  Selection updates;
  Selection inserts;
  Ids deleted;
  for (uint32_t row = 0; row < rows.rows; ++row) {
    if (is_last[row] == 0) continue;
    const RowId id = changes.ids[row];
    if (kinds[row] == ChangeKind::Delete) {
      store.contains(id) ? deleted.push_back(id) : stored_.erase(id);
    } else if (!store.contains(id)) {
      inserts.push_back(row);
    } else if (store.bytes(id) != encoded.text(row)) {
      updates.push_back(row);
    }
  }

  Delta delta{.removed = {.ids = take(changes.ids, updates)}, .updates = updates.size()};
  delta.removed.ids.append(deleted);
  delta.removed.batch = store.get(delta.removed.ids);
  Selection written = std::move(updates);
  written.append(inserts);
  delta.added = take(changes, written);
  for (const uint32_t row : written) store.put(changes.ids[row], encoded.text(row));
  for (const RowId id : deleted) stored_.erase(id);
  return delta;
}

Rows Upserts::rows_between(RowId begin, RowId end) {
  Ids ids = ids_between(begin, end, [&](RowId id) { return stored_.rows().contains(id); });
  Batch rows = stored_.rows().get(ids);
  return {std::move(rows), std::move(ids)};
}

}  // namespace widen
