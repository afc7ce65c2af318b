#include "operators/hold.h"

namespace widen {

Hold::Hold(const Setup& setup, const plan::Hold& spec)
    : spec_(spec), input_(*setup.inputs[0]), entries_(setup.store, setup.part("entries")) {
  for (RowId id = 0; spec.is_released && id < entries_.limit(); ++id) {
    if (entries_[id].status == Status::Held) queue_.insert({entries_[id].due, id});
  }
}

Delta Hold::apply(std::span<const Delta* const> inputs) {
  const Delta& delta = *inputs[0];
  if (delta.is_expiry) return expire(delta.removed);
  Selection gone;
  Selection changed;
  for (uint32_t row = 0; row < delta.removed.size(); ++row) {
    Entry& entry = entries_.change(delta.removed.ids[row]);
    const bool is_update = row < delta.updates;
    if (entry.status == Status::Released) (is_update ? changed : gone).push_back(row);
    if (entry.status == Status::Held) queue_.erase({entry.due, delta.removed.ids[row]});
    if (entry.status == Status::Held || !is_update) entry = {};
  }
  for (uint32_t row = 0; row < delta.added.size(); ++row) {
    Entry& entry = entries_.change(delta.added.ids[row]);
    if (entry.status == Status::Released) continue;
    entry = {Status::Held, spec_.due ? delta.added.batch[*spec_.due].at<int64_t>(row) : INT64_MAX};
    if (spec_.is_released) queue_.insert({entry.due, delta.added.ids[row]});
  }
  if (!gone.empty()) late_.push_back(take(delta.removed.batch, gone));
  if (!changed.empty()) late_.push_back(take(delta.added.batch, changed));
  return {};
}

/// A row that leaves the state can no longer change, so it is final.
Delta Hold::expire(const Rows& rows) {
  Selection held;
  for (uint32_t row = 0; row < rows.size(); ++row) {
    const Entry entry = std::exchange(entries_.change(rows.ids[row]), {});
    if (entry.status != Status::Held) continue;
    queue_.erase({entry.due, rows.ids[row]});
    held.push_back(row);
  }
  return {.added = take(rows, held)};
}

Delta Hold::release(int64_t watermark, size_t rows) {
  Ids ids;
  for (; ids.size() < rows && has_due(watermark); queue_.erase(queue_.begin())) {
    ids.push_back(queue_.begin()->second);
    entries_.change(ids.back()).status = Status::Released;
  }
  Batch batch = input_.fetch(ids);
  return {.added = {std::move(batch), std::move(ids)}};
}

Rows Hold::rows_between(RowId begin, RowId end) {
  return fetch_rows(ids_between(begin, end, [&](RowId id) { return entries_[id].status != Status::Absent; }));
}

std::function<Batch()> Hold::all_rows(size_t rows_at_once) {
  return [this, rows_at_once, next = RowId{0}]() mutable {
    Batch rows;
    for (; next < id_limit() && rows.rows == 0; next += rows_at_once)
      rows = rows_between(next, next + rows_at_once).batch;
    return rows;
  };
}

}  // namespace widen
