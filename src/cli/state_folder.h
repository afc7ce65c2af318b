#pragma once

#include "cli/commands.h"
#include "plan/plan.h"
#include "state/store.h"

namespace widen::cli {

/// --state, or else `orders.state` for `orders.sql`.
std::filesystem::path state_folder(const Arguments& arguments);

bool has_state(const std::filesystem::path& folder);

/// Every source is a finite file, so the pipeline needs no state between runs.
bool can_be_read_again(const plan::Plan& plan);

Store throwaway_state();

}  // namespace widen::cli
