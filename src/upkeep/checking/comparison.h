#pragma once

#include "upkeep/checking/workshop.h"

namespace widen::upkeep {

/// Compares what a target has with what it should have: by the checksums of a million ranges of hashed keys,
/// then row by row in the ranges that differ. Then it gives `on_difference` the changes that would mend it,
/// in slices, deletes first. Returns how many rows are expected.
uint64_t compare_target(const Workshop& workshop, const TargetTable& table, const RowKeys& keys,
                        const Listing& expected,
                        const std::function<void(const TargetChanges&)>& on_difference);

}  // namespace widen::upkeep
