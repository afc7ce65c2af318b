#pragma once

#include "cli/check/problems.h"
#include "runtime/pipeline.h"

namespace widen::cli {

/// For a file that cannot be planned. The planner stops at its first problem, so this finds the others:
/// it tests each table and each statement on its own.
void check_piecemeal(const std::vector<sql::Statement>& statements, const plan::Request& request,
                     const Connectors& connectors, Problems& problems);

}  // namespace widen::cli
