#pragma once

#include "upkeep/fitting/fit.h"

namespace widen::cluster {

/// How a pipeline is shared out. Each partition of the facts has a whole engine of its own, with all
/// dimensions.
struct Sharing {
  /// The source whose partitions are shared out.
  size_t facts = 0;
  /// A change of key comes as one message, in the partition of the new key.
  bool has_stray_deletes = false;
  /// The aggregates of facts. Each partition has the groups that hash to it.
  std::vector<plan::NodeId> rollups;
  /// For each target, whether it is made of facts. The first partition writes the others.
  std::vector<bool> is_shared;
  /// All members must have the same.
  upkeep::Hash signature = 0;
};

/// Throws UsageError for what cannot be shared out.
Sharing share_out(const upkeep::Fitted& fitted);

}  // namespace widen::cluster
