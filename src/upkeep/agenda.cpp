#include "upkeep/agenda.h"

#include "data/log.h"
#include "upkeep/checking/findings.h"

namespace widen::upkeep {

void Agenda::conclude(Findings findings) {
  if (frozen_because)
    findings.notes.push_back("changes in flight may be among the differences: " + *frozen_because);
  if (assignment.task == Task::Run) {
    uint64_t differences = 0;
    for (const Findings::Table& table : findings.tables) differences += table.differences();
    log::write(differences == 0 ? log::Level::Info : log::Level::Warning,
               fmt::format("verify found {} differences{}", differences,
                           findings.is_repaired ? ", and mended them" : ""));
  }
  conclude({has_left_differences(findings) ? Answer::Outcome::Differences : Answer::Outcome::Done,
            describe(findings)});
  last_verify = std::move(findings);
}

void Agenda::conclude(Answer answer) {
  if (!wants(Task::Rebuild)) last_verified = Clock::now();
  if (request->answer) request->answer(answer);
  if (assignment.task != Task::Run) last_answer = std::move(answer);
  request.reset();
  mending.reset();
  is_scheduled = has_taken_all_over = false;
}

}  // namespace widen::upkeep
