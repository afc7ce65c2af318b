#include "data/batch.h"

#include <numeric>

#include "data/parallel.h"

namespace widen {

size_t Batch::byte_size() const {
  size_t bytes = 0;
  for (const ColumnPtr& column : columns) bytes += column ? column->byte_size() : 0;
  return bytes;
}

std::vector<Column> empty_columns(const Schema& schema) {
  std::vector<Column> columns;
  columns.reserve(schema.size());
  for (const Field& field : schema) columns.emplace_back(field.type.physical());
  return columns;
}

Batch make_batch(std::vector<Column> columns, size_t rows) {
  Batch batch{.rows = rows};
  for (Column& column : columns) batch.columns.push_back(share(std::move(column)));
  return batch;
}

Batch take(const Batch& batch, SelectionView rows) {
  Batch out{std::vector<ColumnPtr>(batch.columns.size()), rows.size()};
  in_parallel(out.columns.size(), rows.size(), [&](size_t c) {
    if (batch.columns[c]) out.columns[c] = share(take(batch[c], rows));
  });
  return out;
}

Batch slice(const Batch& batch, size_t begin, size_t count) {
  if (count == batch.rows) return batch;
  Batch out{std::vector<ColumnPtr>(batch.columns.size()), count};
  for (size_t c = 0; c < batch.columns.size(); ++c) {
    if (!batch.columns[c]) continue;
    Column part(batch[c].physical());
    part.append_rows(batch[c], begin, count);
    out.columns[c] = share(std::move(part));
  }
  return out;
}

Batch concat(std::span<const Batch> batches) {
  std::vector<const Batch*> parts;
  size_t rows = 0;
  for (const Batch& batch : batches) {
    if (batch.rows > 0) parts.push_back(&batch);
    rows += batch.rows;
  }
  if (parts.empty()) return batches.empty() ? Batch{} : batches.front();
  if (parts.size() == 1) return *parts.front();
  Batch out{std::vector<ColumnPtr>(parts.front()->columns.size()), rows};
  for (size_t c = 0; c < out.columns.size(); ++c) {
    if (std::ranges::any_of(parts, [&](const Batch* part) { return !part->columns[c]; })) continue;
    Column whole(parts.front()->columns[c]->physical());
    whole.reserve(rows);
    for (const Batch* part : parts) whole.append_rows((*part)[c], 0, part->rows);
    out.columns[c] = share(std::move(whole));
  }
  return out;
}

Batch select_columns(const Batch& batch, std::span<const size_t> columns) {
  Batch out{.rows = batch.rows};
  if (batch.columns.empty()) return out;
  for (const size_t column : columns) out.columns.push_back(batch.columns[column]);
  return out;
}

Batch side_by_side(Batch left, const Batch& right) {
  left.columns.insert(left.columns.end(), right.columns.begin(), right.columns.end());
  return left;
}

std::vector<size_t> column_range(size_t begin, size_t count) {
  std::vector<size_t> columns(count);
  std::iota(columns.begin(), columns.end(), begin);
  return columns;
}

}  // namespace widen
