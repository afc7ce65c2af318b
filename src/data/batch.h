#pragma once

#include <vector>

#include "data/column.h"

namespace widen {

/// Columns of equal length. A column that nothing reads may be absent (a null pointer), which keeps
/// column numbers stable without carrying values. A batch with no rows may have no columns at all.
struct Batch {
  std::vector<ColumnPtr> columns;
  size_t rows = 0;

  const Column& operator[](size_t column) const { return *columns[column]; }
  size_t byte_size() const;
};

/// An empty column for each field, to append to.
std::vector<Column> empty_columns(const Schema& schema);
Batch make_batch(std::vector<Column> columns, size_t rows);

Batch take(const Batch& batch, SelectionView rows);
Batch slice(const Batch& batch, size_t begin, size_t count);
Batch concat(std::span<const Batch> batches);
/// Shares the given columns.
Batch select_columns(const Batch& batch, std::span<const size_t> columns);
/// Shares the columns of both, which have the same rows.
Batch side_by_side(Batch left, const Batch& right);

/// The column numbers `begin`, `begin + 1`, ... with `count` entries.
std::vector<size_t> column_range(size_t begin, size_t count);

}  // namespace widen
