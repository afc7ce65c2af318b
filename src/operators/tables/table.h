#pragma once

#include <memory>

#include "data/changes.h"
#include "operators/operator.h"

namespace widen {

/// When a batch of changes reached the pipeline. Time enters the operators only as this data.
struct Arrival {
  /// The number of its first change, among all changes of all sources.
  int64_t sequence = 0;
  int64_t instant = 0;
};

/// An operator whose input is a source: it turns "this key is now that row" into a Delta.
class Table : public Operator {
 public:
  Delta apply(std::span<const Delta* const> /*inputs*/) final { return {}; }

  virtual Delta apply_changes(const SourceChanges& changes, Arrival arrival) = 0;

  /// Up to `count` of the table's current rows, from `cursor` on, with the columns that are stored.
  /// It moves the cursor, which starts at 0, and gives no rows once it is through.
  virtual Batch next_rows(RowId& cursor, size_t count) = 0;
  /// The current row of each key, with the columns that are stored. A key without a row gives NULLs.
  virtual Batch current_rows(const Batch& keys) = 0;
};

std::unique_ptr<Table> make_operator(const Setup& setup, const plan::Scan& scan);
std::unique_ptr<Table> make_operator(const Setup& setup, const plan::Versions& versions);

SourceChanges take(const SourceChanges& changes, SelectionView rows);

}  // namespace widen
