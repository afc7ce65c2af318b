#pragma once

#include <string_view>

#include "data/changes.h"
#include "operators/delta.h"
#include "plan/table.h"

namespace widen {

/// The target's columns of some rows of its node.
Batch target_rows(const Rows& rows, const TargetTable& table);

/// What a delta of its node means for a target. An update of the key becomes a delete and an insert.
TargetChanges target_changes(const Delta& delta, const TargetTable& table,
                             const std::vector<size_t>& old_columns);

/// The stored form of a step. It describes its own columns.
Buffer<char> encode_step(const TargetChanges& step);
/// Reads one step from the front of `bytes`, which must be padded like a Buffer.
TargetChanges decode_step(std::string_view& bytes);

}  // namespace widen
