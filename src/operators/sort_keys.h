#pragma once

#include "data/batch.h"
#include "plan/plan.h"

namespace widen {

/// A string for each row, such that the strings sort bytewise as the rows do under `order`.
/// None is a prefix of another.
Column sort_keys(const Batch& batch, std::span<const plan::TopRow::Order> order);

/// The same for one column, in which NULL comes first.
Column sort_keys(const ColumnPtr& column, bool descending);

}  // namespace widen
