#pragma once

#include "plan/plan.h"
#include "runtime/status.h"

namespace widen::upkeep {

/// Counts the changes that would mend a table, and keeps some as examples. `compared` are the columns in
/// which a row may differ.
void tally(const TargetChanges& mending, const ExternalTable& table, const plan::Columns& compared,
           Findings::Table& found);

/// A report for people.
std::string describe(const Findings& findings);

/// Whether it has found differences and left them.
bool has_left_differences(const Findings& findings);

}  // namespace widen::upkeep
