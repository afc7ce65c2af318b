#pragma once

#include <memory>

#include "operators/operator.h"

namespace widen {

/// One aggregate function's durable state for all groups. Withdrawing a value undoes adding it exactly,
/// so an emptied group leaves nothing behind, and its id can be reused.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  /// Adds (`sign` 1) or withdraws (`sign` -1) value `i` in group `groups[i]`. NULLs are skipped.
  virtual void apply(const ColumnPtr& values, IdsView groups, int sign) = 0;
  virtual ColumnPtr results(IdsView groups) = 0;
};

struct AccumulatorSetup {
  Store& store;
  std::string name;
  Physical physical;
  /// Nothing will be withdrawn.
  bool append_only;
};

std::unique_ptr<Accumulator> make_count(const AccumulatorSetup& setup);
/// Of integers and decimals the result is an Int128, which has more than 38 digits if the sum does.
std::unique_ptr<Accumulator> make_sum(const AccumulatorSetup& setup);
std::unique_ptr<Accumulator> make_extreme(const AccumulatorSetup& setup, bool greatest);
/// Lets `inner` see each value of a group once.
std::unique_ptr<Accumulator> make_distinct(const AccumulatorSetup& setup, std::unique_ptr<Accumulator> inner);

}  // namespace widen
