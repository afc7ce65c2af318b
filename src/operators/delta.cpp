#include "operators/delta.h"

namespace widen {

Mask where_true(const Column& condition) {
  const auto values = condition.values<int64_t>();
  Mask mask(values.size());
  for (size_t row = 0; row < values.size(); ++row) mask[row] = values[row] != 0;
  return mask;
}

Ids take(IdsView ids, SelectionView rows) {
  Ids taken(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) taken[i] = ids[rows[i]];
  return taken;
}

Rows take(const Rows& rows, SelectionView selection) {
  bool is_everything = selection.size() == rows.size();
  for (size_t i = 0; is_everything && i < selection.size(); ++i) is_everything = selection[i] == i;
  return is_everything ? rows : Rows{take(rows.batch, selection), take(rows.ids, selection)};
}

Rows slice(const Rows& rows, size_t begin, size_t count) {
  Rows part{slice(rows.batch, begin, count)};
  part.ids.append(IdsView(rows.ids).subspan(begin, count));
  return part;
}

Rows concat(std::span<const Rows> parts) {
  std::vector<Batch> batches;
  Ids ids;
  for (const Rows& part : parts) {
    batches.push_back(part.batch);
    ids.append(part.ids);
  }
  return {concat(batches), std::move(ids)};
}

ColumnPtr id_column(IdsView ids) {
  Column column(Physical::Int64, ids.size());
  std::ranges::copy(ids, column.values<int64_t>().begin());
  return share(std::move(column));
}

Delta filter(Delta delta, const Mask& keep_removed, const Mask& keep_added) {
  const auto keeps_all = [](const Mask& mask) { return std::ranges::find(mask, 0) == mask.end(); };
  if (keeps_all(keep_removed) && keeps_all(keep_added)) return delta;

  const size_t pairs = delta.updates;
  const auto stays_update = [&](size_t row) {
    return row < pairs && keep_removed[row] != 0 && keep_added[row] != 0;
  };
  Selection updates;
  for (uint32_t row = 0; row < pairs; ++row) {
    if (stays_update(row)) updates.push_back(row);
  }
  const auto keep = [&](const Rows& rows, const Mask& mask) {
    Selection kept = updates;
    size_t count = kept.size();
    kept.resize(rows.size() + 1);
    for (uint32_t row = 0; row < rows.size(); ++row) {
      kept[count] = row;
      count += mask[row] != 0 && !stays_update(row) ? 1 : 0;
    }
    kept.resize(count);
    return take(rows, kept);
  };
  return {keep(delta.removed, keep_removed), keep(delta.added, keep_added), updates.size(), delta.is_repair};
}

Mask changed_updates(const Delta& delta, std::span<const size_t> columns) {
  Mask changed(delta.updates, 0);
  if (delta.updates == 0) return changed;
  const Selection rows = row_range(0, delta.updates);
  for (const size_t c : columns) {
    const ColumnPtr& before = delta.removed.batch.columns[c];
    const ColumnPtr& after = delta.added.batch.columns[c];
    if (before != after) mark_different(*before, rows, *after, rows, changed);
  }
  return changed;
}

Delta drop_unchanged(Delta delta) {
  if (delta.updates == 0) return delta;
  Mask keep_removed = changed_updates(delta, column_range(0, delta.added.batch.columns.size()));
  Mask keep_added = keep_removed;
  keep_removed.resize(delta.removed.size(), 1);
  keep_added.resize(delta.added.size(), 1);
  return filter(std::move(delta), keep_removed, keep_added);
}

Delta merge(std::span<const Delta> parts) {
  const auto side = [&](Rows Delta::*rows) {
    std::vector<Rows> pieces;
    for (const Delta& part : parts) pieces.push_back(slice(part.*rows, 0, part.updates));
    for (const Delta& part : parts)
      pieces.push_back(slice(part.*rows, part.updates, (part.*rows).size() - part.updates));
    return concat(pieces);
  };
  Delta merged{side(&Delta::removed), side(&Delta::added)};
  for (const Delta& part : parts) merged.updates += part.updates;
  return merged;
}

}  // namespace widen
