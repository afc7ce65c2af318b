#pragma once

#include <functional>

#include "data/changes.h"
#include "plan/table.h"

namespace widen::mysql {

/// The values that some updates leave out, as they do under MINIMAL, NOBLOB and PARTIAL_JSON.
struct Gaps {
  /// Where a row's missing values are.
  enum class Basis : uint8_t {
    None,
    /// It lacks none, and is from a chunk, which may show the updates that follow it already.
    Chunk,
    /// In the row of its key.
    SameKey,
    /// Likewise, unless the snapshot has yet to reach that.
    SameKeyIfRead,
    /// In the row that the change before it deletes.
    OldKey,
    Lost,
  };

  /// For each change. Empty if none has a gap.
  Buffer<Basis> bases;
  /// A string for each value of the columns that have gaps: NULL if the value is there, empty if it is
  /// unchanged, else the differences of a JSON value.
  Batch marks;

  bool empty() const { return bases.empty(); }
  bool has(size_t column, size_t row) const {
    return !empty() && marks.columns[column] && !marks[column].is_null(row);
  }
};

Gaps take(const Gaps& gaps, SelectionView rows);

struct FilledChanges {
  SourceChanges changes;
  /// Some changes are left out, because their values could not be found.
  bool is_stale = false;
  /// See TableChanges::inherited.
  std::vector<bool> inherited;
};

/// `find` gives the rows of some keys as they were before the changes, like FindRows.
FilledChanges fill_gaps(const SourceChanges& changes, const Gaps& gaps, const SourceTable& table,
                        const std::function<Batch(const Batch& keys)>& find);

}  // namespace widen::mysql
