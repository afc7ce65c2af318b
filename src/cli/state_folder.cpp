#include "cli/state_folder.h"

#include "cli/connectors.h"
#include "upkeep/keeper.h"

namespace widen::cli {

std::filesystem::path state_folder(const Arguments& arguments) {
  return arguments.state.empty() ? std::filesystem::path(arguments.file).replace_extension(".state")
                                 : arguments.state;
}

std::unique_ptr<Store> read_state(const Arguments& arguments) {
  const std::filesystem::path folder = state_folder(arguments);
  return upkeep::has_state(folder) ? std::make_unique<Store>(folder, Store::Mode::Read) : nullptr;
}

void throw_no_state(const Arguments& arguments) {
  throw UsageError({}, "there is no state in " + state_folder(arguments).string(),
                   "Run the pipeline first, or name its folder with --state.");
}

upkeep::Fitted fit_to(const Store* state, const Arguments& arguments, std::optional<bool> until_caught_up) {
  return upkeep::fit({.file = arguments.file,
                      .statements = std::make_shared<upkeep::Statements>(read_statements(arguments.file)),
                      .until_caught_up = until_caught_up,
                      .keeps_state = !arguments.state.empty() || state != nullptr,
                      .make_connectors = all_connectors},
                     state);
}

}  // namespace widen::cli
