#include "cli/state_folder.h"
#include "data/log.h"

namespace widen::cli {

int backup(const Arguments& arguments) {
  namespace fs = std::filesystem;
  const std::unique_ptr<Store> state = read_state(arguments);
  if (!state) throw_no_state(arguments);
  const fs::path destination = (fs::absolute(arguments.destination) / "").parent_path();
  if (fs::exists(destination) && !(fs::is_directory(destination) && fs::is_empty(destination)))
    throw UsageError({}, destination.string() + " exists already",
                     "Name a new or empty folder for the copy.");

  // Only a whole copy gets the name.
  const fs::path partial = destination.string() + ".partial";
  for (const char* leftover : Store::kFiles) fs::remove(partial / leftover);
  {
    Store copy(partial, Store::Mode::Keep);
    state->copy_to(copy, "");
  }
  fs::rename(partial, destination);
  log::info("the state in {} is copied to {}", state->folder().string(), arguments.destination.string());
  return kExitDone;
}

}  // namespace widen::cli
