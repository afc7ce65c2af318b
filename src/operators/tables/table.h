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

  /// Applies changes that make it equal to its source, whatever 'order-column' would say.
  virtual Delta correct(const SourceChanges& changes, Arrival arrival) {
    return apply_changes(changes, arrival);
  }
  /// Drops the rows with ids from `begin` to before `end` that last changed before `instant`.
  virtual Delta expire(RowId /*begin*/, RowId /*end*/, int64_t /*instant*/) { return {}; }
  /// The changes that are to rows which expire() may have dropped.
  virtual Selection changes_to_expired(const SourceChanges& /*changes*/) { return {}; }
  /// Up to `count` of the table's current rows, from `cursor` on, with the columns that are stored.
  /// It moves the cursor, which starts at 0, and gives no rows once it is through.
  virtual Batch next_rows(RowId& cursor, size_t count) = 0;
  /// The current row of each key, with the columns that are stored. A key without a row gives NULLs.
  virtual Batch current_rows(const Batch& keys) = 0;
};

/// The table of a plan::Versions. These take rows of its output.
class VersionTable : public Table {
 public:
  /// The version that it has for each one's key and time, or NULLs.
  virtual Batch stored_like(const Batch& versions) = 0;
  virtual Delta restore(const Batch& versions) = 0;
};

std::unique_ptr<Table> make_operator(const Setup& setup, const plan::Scan& scan);
std::unique_ptr<Table> make_operator(const Setup& setup, const plan::Versions& versions);

Layout key_layout(const SourceTable& table);
SourceChanges take(const SourceChanges& changes, SelectionView rows);

}  // namespace widen
