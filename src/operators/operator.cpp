#include "operators/operator.h"

namespace widen {

Layout Setup::layout(const plan::Columns& columns, size_t input) const {
  Layout layout;
  for (const size_t column : columns) layout.emplace_back(input_node(input).columns[column].type.physical());
  return layout;
}

Batch keep_columns(Batch batch, const std::vector<bool>& needed) {
  if (batch.columns.empty() && batch.rows == 0) return batch;
  batch.columns.resize(needed.size());
  for (size_t c = 0; c < needed.size(); ++c) {
    if (!needed[c]) batch.columns[c] = nullptr;
  }
  return batch;
}

}  // namespace widen
