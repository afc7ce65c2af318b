#pragma once

#include "upkeep/keeper.h"

/// `--cluster`: several processes share the partitions of the facts. Kafka does all that is distributed.
namespace widen::cluster {

/// Runs the partitions that the group gives this process, until it is stopped.
void run_member(const std::string& cluster, upkeep::Assignment assignment);

}  // namespace widen::cluster
