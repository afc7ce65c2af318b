#pragma once

#include "plan/plan.h"

namespace widen::plan {

/// Drops the nodes and sources that no target needs, and works out what the others must carry and store.
void prune(Plan& plan);

}  // namespace widen::plan
