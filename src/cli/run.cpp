// The commands that work on the state: run, verify and rebuild.
#include <fmt/core.h>

#include <atomic>
#include <csignal>

#include "cli/commands.h"
#include "cli/connectors.h"
#include "cli/observer.h"
#include "cli/state_folder.h"
#include "cluster/member.h"

namespace widen::cli {
namespace {

using upkeep::Answer;
using upkeep::Task;

std::atomic<bool> stop_requested = false;

/// The first signal ends the run in good order. A second one kills it, which is safe too.
void stop_on_signals() {
  struct sigaction action = {};
  action.sa_handler = [](int /*signal*/) { stop_requested = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

int conclude(const Answer& answer) {
  if (answer.outcome == Answer::Outcome::Failed) throw RunError(answer.text);
  if (answer.outcome == Answer::Outcome::Refused) throw UsageError({}, answer.text);
  fmt::print("{}", answer.text);
  return answer.outcome == Answer::Outcome::Differences ? kExitDifferences : kExitDone;
}

int perform(Task task, const Arguments& arguments) {
  const std::filesystem::path folder = state_folder(arguments);
  if (task != Task::Run) {
    if (const auto answer = upkeep::hand_over(folder, task, arguments.file)) return conclude(*answer);
  }
  stop_on_signals();
  Observer observer(arguments);
  const upkeep::Assignment assignment{task,
                                      arguments.file,
                                      folder,
                                      !arguments.state.empty(),
                                      arguments.until_caught_up,
                                      all_connectors,
                                      [] { return stop_requested.load(); },
                                      std::ref(observer)};
  if (arguments.cluster) cluster::run_member(*arguments.cluster, assignment);
  const int code = arguments.cluster ? kExitDone : conclude(upkeep::keep(assignment));
  return code == kExitDone && observer.has_withheld_rows() ? kExitFailed : code;
}

}  // namespace

int run(const Arguments& arguments) { return perform(Task::Run, arguments); }

int verify(const Arguments& arguments) {
  return perform(arguments.repair ? Task::Repair : Task::Verify, arguments);
}

int rebuild(const Arguments& arguments) { return perform(Task::Rebuild, arguments); }

}  // namespace widen::cli
