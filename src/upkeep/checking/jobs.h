#pragma once

#include <set>

#include "upkeep/checking/workshop.h"

// The work that goes on beside a running engine. Each runs on a thread of its own, one at a time.
namespace widen::upkeep {

/// Reads a stale table again, and mends its stored rows.
void refresh_table(Workshop& workshop, size_t source, const SourceRecord& record);

/// Sends a target what it lacks to be equal to its node.
void mend_target(Workshop& workshop, size_t target);

struct Verdict {
  Findings findings;
  /// The targets that differ, and can be mended.
  std::set<size_t> mendable;
  /// Others differ too.
  bool has_others = false;
};

/// Compares the state with the sources, and the targets with what is computed anew from both. If it
/// `repairs`, the state is mended on the way.
Verdict verify(Workshop& workshop, bool repairs);

}  // namespace widen::upkeep
