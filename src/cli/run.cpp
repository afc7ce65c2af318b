#include <atomic>
#include <csignal>

#include "cli/commands.h"
#include "cli/connectors.h"
#include "cli/observer.h"
#include "cli/state_folder.h"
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

}  // namespace

int run(const Arguments& arguments) {
  stop_on_signals();
  Observer observer(arguments);
  const RunControl control{arguments.until_caught_up, [] { return stop_requested.load(); },
                           std::ref(observer)};
  const Connectors connectors = all_connectors();
  Pipeline pipeline;
  const auto load = [&] {
    pipeline = load_pipeline({arguments.file, arguments.until_caught_up}, connectors);
  };
  if (!retry("a server", control.is_stopped, load)) return kExitDone;

  const bool keeps_state = !arguments.state.empty() || !can_be_read_again(pipeline.plan);
  for (plan::Source& source : pipeline.plan.sources) {
    // Bad records must outlive the run, so they go where kept state would be.
    if (!keeps_state && source.dead_letter)
      source.dead_letter = std::filesystem::absolute(state_folder(arguments)) / *source.dead_letter;
  }
  // Such a run empties its targets first, which a missing file must not cause.
  for (const Feed& feed : pipeline.feeds) {
    if (!keeps_state && !feed.is_bootstrap) feed.source->check();
  }
  Store store = keeps_state ? Store(state_folder(arguments), Store::Mode::Keep) : throwaway_state();
  run_pipeline(pipeline, store, control);
  return observer.has_withheld_rows() ? kExitFailed : kExitDone;
}

}  // namespace widen::cli
