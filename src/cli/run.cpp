#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>

#include "cli/commands.h"
#include "cli/connectors.h"
#include "cli/narrator.h"
#include "runtime/retry.h"

namespace widen::cli {
namespace {

std::atomic<bool> stop_requested = false;

/// The first signal ends the run in good order. A second one kills it, which is safe too.
void stop_on_signals() {
  struct sigaction action = {};
  action.sa_handler = [](int /*signal*/) { stop_requested = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

Store open_state(const Arguments& arguments, plan::Plan& plan) {
  const auto is_finite_file = [](const plan::Source& source) {
    return source.traits.finite && source.traits.is_file;
  };
  if (!arguments.state.empty() || !std::ranges::all_of(plan.sources, is_finite_file))
    return {arguments.state_folder(), Store::Mode::Keep};

  // Bad records must outlive the run, so they go where kept state would be.
  for (plan::Source& source : plan.sources) {
    if (source.dead_letter)
      source.dead_letter = std::filesystem::absolute(arguments.state_folder()) / *source.dead_letter;
  }
  std::string folder = std::filesystem::temp_directory_path() / "widen-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr)
    throw RunError("cannot make " + folder + ": " + std::strerror(errno) +
                   ".\n  Set TMPDIR, or give --state.");
  return {folder, Store::Mode::Throwaway};
}

}  // namespace

int run(const Arguments& arguments) {
  stop_on_signals();
  Narrator narrator;
  const RunControl control{arguments.until_caught_up, [] { return stop_requested.load(); },
                           std::ref(narrator)};
  const Connectors connectors = all_connectors();
  Pipeline pipeline;
  const auto load = [&] {
    pipeline = load_pipeline({arguments.file, arguments.until_caught_up}, connectors);
  };
  if (!retry("a server", control.is_stopped, load)) return kExitDone;

  Store store = open_state(arguments, pipeline.plan);
  run_pipeline(pipeline, store, control);
  return narrator.has_withheld_rows() ? kExitFailed : kExitDone;
}

}  // namespace widen::cli
