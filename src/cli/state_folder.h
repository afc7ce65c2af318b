#pragma once

#include "cli/commands.h"
#include "upkeep/fitting/fit.h"

namespace widen::cli {

/// --state, or else `orders.state` for `orders.sql`.
std::filesystem::path state_folder(const Arguments& arguments);

/// Its last commit, while a run may be going on. Null if there is no state.
std::unique_ptr<Store> read_state(const Arguments& arguments);

[[noreturn]] void throw_no_state(const Arguments& arguments);

/// The pipeline as it would run on that state.
upkeep::Fitted fit_to(const Store* state, const Arguments& arguments, std::optional<bool> until_caught_up);

}  // namespace widen::cli
