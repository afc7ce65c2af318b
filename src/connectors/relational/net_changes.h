#pragma once

#include <span>

#include "data/changes.h"

namespace widen::relational {

/// The last change of each key, in key order.
struct NetChanges {
  /// Only the key columns are present.
  Batch deleted;
  Batch written;
};

/// Keys are compared byte for byte. Where `replaced` has the key columns, a row's old key counts as
/// deleted, since a key may change its spelling under a collation and stay the same key.
NetChanges net_changes(std::span<const TargetChanges> steps, std::span<const size_t> key);

}  // namespace widen::relational
