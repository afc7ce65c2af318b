#pragma once

#include <chrono>

#include "upkeep/keeper.h"

namespace widen::upkeep {

/// What a process has to do beyond following its sources. It outlives each plan.
struct Agenda {
  using Clock = std::chrono::steady_clock;

  const Assignment& assignment;
  std::optional<Listener> listener;
  /// The one that is being worked on. `verify.interval` makes its own.
  std::optional<Request> request;
  bool is_scheduled = false;
  /// The request's findings, while their targets are mended.
  std::optional<Findings> mending;
  /// For the next plan.
  Orders orders;
  bool has_taken_all_over = false;
  /// A plain `verify` cannot catch up, and compares things as they are.
  std::optional<std::string> frozen_because;

  Answer last_answer;
  std::optional<Findings> last_verify;
  Clock::time_point last_verified = Clock::now();
  uint64_t plans = 0;
  /// Under the earlier plans.
  uint64_t changes_read = 0;
  uint64_t rows_written = 0;
  uint64_t repaired_rows = 0;

  bool wants(Task task) const { return request && request->task == task; }
  /// It may give up the place in a source, and take a table from another state.
  bool may_take_over() const { return (wants(Task::Repair) && !is_scheduled) || wants(Task::Rebuild); }
  void conclude(Findings findings);
  void conclude(Answer answer);
};

}  // namespace widen::upkeep
