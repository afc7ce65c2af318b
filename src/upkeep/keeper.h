#pragma once

#include "operators/operator.h"
#include "runtime/status.h"
#include "upkeep/fitting/fit.h"
#include "upkeep/requests.h"

namespace widen::upkeep {

/// Called a few times a second, and once more at the end. Making a report takes some work.
using Observe = std::function<void(const plan::Plan& plan, const Status& status,
                                   const std::function<Report()>& report, bool is_last)>;

struct Assignment {
  Task task = Task::Run;
  std::filesystem::path file;
  std::filesystem::path state_folder;
  /// Even if every source is a finite file.
  bool keeps_state = false;
  bool until_caught_up = false;
  MakeConnectors make_connectors = nullptr;
  std::function<bool()> is_stopped;
  Observe observe;
};

/// Does the task, with as many plans as that takes: it plans anew whenever a table or a query changes, and
/// whenever a target moves on to another phase. A run takes requests from other processes too.
Answer keep(const Assignment& assignment);

bool has_state(const std::filesystem::path& folder);

}  // namespace widen::upkeep
