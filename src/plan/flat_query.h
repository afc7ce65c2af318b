#pragma once

#include "plan/builder.h"

namespace widen::plan {

/// A chain of joins and computations as one SELECT. Its expressions are over the columns of all its inputs,
/// side by side.
struct FlatQuery {
  struct Input {
    NodeId node;
    size_t first_column;
    /// For a dimension.
    Join join;
  };

  /// The facts, then the dimensions.
  std::vector<Input> inputs;
  /// The operands of the ANDs in each WHERE.
  std::vector<ExprPtr> filters;
  std::vector<ExprPtr> values;
  size_t width = 0;

  /// The one input that `value` reads, or nothing if it reads several. Constants belong to the facts.
  std::optional<size_t> input_of(const ExprPtr& value) const;
};

/// Takes in every join that a reader could make as well. Throws UsageError if one of them lies out of reach.
FlatQuery flatten(Builder& builder, NodeId output, const Place& place);

}  // namespace widen::plan
