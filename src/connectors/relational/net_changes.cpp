#include "connectors/relational/net_changes.h"

#include <algorithm>
#include <bit>

namespace widen::relational {
namespace {

Batch only_columns(const Batch& batch, std::span<const size_t> wanted) {
  Batch result{.columns = std::vector<ColumnPtr>(batch.columns.size()), .rows = batch.rows};
  for (const size_t column : wanted) result.columns[column] = batch.columns[column];
  return result;
}

/// Sorts each run of `order` by one more column, and splits the runs where that column differs.
template <typename T>
void refine(const Column& column, Selection& order, Buffer<uint8_t>& starts_run) {
  const auto sort_key = [&](uint32_t row) {
    if constexpr (std::is_same_v<T, double>) {
      return std::pair(!column.is_null(row), std::bit_cast<int64_t>(column.at<T>(row)));  // NaN has no order
    } else {
      return std::pair(!column.is_null(row), column.at<T>(row));
    }
  };
  const auto less = [&](uint32_t a, uint32_t b) { return sort_key(a) < sort_key(b); };
  for (size_t begin = 0, end = 0; begin < order.size(); begin = end) {
    end = std::find(starts_run.begin() + begin + 1, starts_run.end(), 1) - starts_run.begin();
    if (!std::is_sorted(&order[begin], &order[end], less)) std::stable_sort(&order[begin], &order[end], less);
    for (size_t i = begin + 1; i < end; ++i) starts_run[i] = less(order[i - 1], order[i]) ? 1 : 0;
  }
}

/// The last row of each key, in key order.
Selection last_of_each_key(const Batch& keys, std::span<const size_t> key) {
  Selection order = row_range(0, keys.rows);
  Buffer<uint8_t> starts_run(keys.rows + 1, 0);
  starts_run.back() = 1;
  for (const size_t column : key) {
    dispatch(keys[column].physical(), [&]<typename T>() { refine<T>(keys[column], order, starts_run); });
  }
  Selection last;
  for (size_t i = 0; i < order.size(); ++i) {
    if (starts_run[i + 1] != 0) last.push_back(order[i]);
  }
  return last;
}

}  // namespace

NetChanges net_changes(std::span<const TargetChanges> steps, std::span<const size_t> key) {
  std::vector<Batch> key_parts;
  std::vector<Batch> written_parts;
  Selection written_row;  // of each row of the keys; kNoRow for a delete
  size_t written_rows = 0;
  const auto add_deletes = [&](const Batch& rows) {
    if (rows.rows == 0) return;
    key_parts.push_back(only_columns(rows, key));
    written_row.resize(written_row.size() + rows.rows, kNoRow);
  };
  for (const TargetChanges& step : steps) {
    add_deletes(step.deleted);
    const auto has_old = [&](size_t column) { return step.replaced.columns[column] != nullptr; };
    if (!step.replaced.columns.empty() && std::ranges::all_of(key, has_old)) add_deletes(step.replaced);
    if (step.written.rows == 0) continue;
    key_parts.push_back(only_columns(step.written, key));
    written_parts.push_back(step.written);
    written_row.append(row_range(written_rows, step.written.rows));
    written_rows += step.written.rows;
  }
  if (key_parts.empty()) return {};

  const Batch keys = concat(key_parts);
  Selection deleted;
  Selection written;
  for (const uint32_t row : last_of_each_key(keys, key)) {
    written_row[row] == kNoRow ? deleted.push_back(row) : written.push_back(written_row[row]);
  }
  const Batch rows = concat(written_parts);
  const bool is_net_already = written.size() == rows.rows && std::ranges::is_sorted(written);
  return {take(keys, deleted), is_net_already ? rows : take(rows, written)};
}

}  // namespace widen::relational
