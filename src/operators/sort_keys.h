#pragma once

#include <absl/container/inlined_vector.h>

#include "data/batch.h"
#include "plan/plan.h"

namespace widen {

/// A string for each row, such that the strings sort bytewise as the rows do under `order`.
/// None is a prefix of another.
Column sort_keys(const Batch& batch, std::span<const plan::TopRow::Order> order);

/// The same for one column, in which NULL comes first.
Column sort_keys(const ColumnPtr& column, bool descending);

/// One of those keys, to keep. One of two numbers needs no allocation, as it would in a std::string.
class SortKey {
 public:
  SortKey() = default;
  explicit SortKey(std::string_view key) : bytes_(key.begin(), key.end()) {}

  std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  absl::InlinedVector<char, 24> bytes_;
};

}  // namespace widen
