#pragma once

#include <cstdint>

#include "data/batch.h"

namespace widen {

enum class ChangeKind : uint8_t {
  Upsert,
  /// Only the key columns must be filled in; the others hold the old row, or NULL where it is not
  /// known. An update of the key is a Delete and an Upsert.
  Delete,
};

/// The source does not say when the change was committed.
inline constexpr int64_t kNoCommitTime = INT64_MIN;
/// The commit time of snapshot rows.
inline constexpr int64_t kSinceAlways = INT64_MIN + 1;

/// What a source says happened to one table, in the source's order. A key may occur many times.
struct SourceChanges {
  Batch rows;
  Buffer<ChangeKind> kinds;
  /// Microseconds since the epoch, for each row.
  Buffer<int64_t> commit_times;
  /// With SourceTraits::is_sharded: for each row, the name of the table that it is from.
  ColumnPtr shards;
  /// With SourceTable::expires: the rows that the source calls updates, rising. A key change is none.
  Selection updates;
};

/// What one step changed in a target, net: a key is in `deleted` or in `written`, at most once.
/// Every batch has all of the target's columns.
struct TargetChanges {
  /// Rows whose key is gone, as they were last written.
  Batch deleted;
  /// Rows that are new or changed. The changed ones come first.
  Batch written;
  /// Row `i` is what row `i` of `written` replaces. Columns that the target did not ask for in
  /// Target::old_columns() are absent.
  Batch replaced;
  /// Rises by at least 2 from step to step, across restarts, and stays the same when the step is
  /// delivered again. A target may give its delete markers `version` and its rows `version + 1`.
  uint64_t version = 0;
};

}  // namespace widen
