#include "cli/state_folder.h"

#include <algorithm>
#include <cstring>

namespace widen::cli {

std::filesystem::path state_folder(const Arguments& arguments) {
  return arguments.state.empty() ? std::filesystem::path(arguments.file).replace_extension(".state")
                                 : arguments.state;
}

bool has_state(const std::filesystem::path& folder) {
  return std::filesystem::exists(folder / "data.mdb") || std::filesystem::exists(folder / "FORMAT");
}

bool can_be_read_again(const plan::Plan& plan) {
  return std::ranges::all_of(
      plan.sources, [](const plan::Source& source) { return source.traits.finite && source.traits.is_file; });
}

Store throwaway_state() {
  std::string folder = std::filesystem::temp_directory_path() / "widen-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    throw RunError("cannot make " + folder + ": " + std::strerror(errno) +
                   ".\n  Set TMPDIR, or give --state.");
  return {folder, Store::Mode::Throwaway};
}

}  // namespace widen::cli
