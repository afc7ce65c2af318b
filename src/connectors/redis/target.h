#pragma once

#include <memory>

#include "plan/table.h"
#include "runtime/target.h"

namespace widen::redis {

/// For a table with TargetTable::has_versions.
std::unique_ptr<Target> make_target(const TargetTable& table);

}  // namespace widen::redis
