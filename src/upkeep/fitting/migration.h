#pragma once

#include "upkeep/fitting/fit.h"

namespace widen::upkeep {

/// Makes the state what the fitted plan expects. Rows are stored anew under new names, and one commit then
/// switches to them and drops what is no longer used, so a crash leaves the state as it was.
void migrate(const Fitted& fitted, Store& store);

/// What the keys of a node's state start with.
std::string keys_of_node(const std::string& state_name);

}  // namespace widen::upkeep
