#pragma once

#include "upkeep/fitting/arrangement.h"
#include "upkeep/fitting/weaver.h"

namespace widen::upkeep {

/// Records the nodes and sources of `arrangement.plan`, which is pruned, names their rows, and notes which
/// rows must move and which tables must be read again.
void record_state(const Weaver& weaver, const Manifest& before, Arrangement& arrangement);

}  // namespace widen::upkeep
