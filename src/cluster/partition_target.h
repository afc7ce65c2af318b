#pragma once

#include "cluster/topics.h"

namespace widen::cluster {

/// One partition's way to a table that all of them write, each with keys and versions of its own. Unless it
/// `writes`, the table is only opened.
std::unique_ptr<Target> make_partition_target(std::unique_ptr<Target> target, const TargetTable& table,
                                              const Topics& topics, int32_t partition, bool writes);

}  // namespace widen::cluster
