#pragma once

#include <memory>

#include "connectors/relational/database.h"
#include "runtime/target.h"

namespace widen::relational {

std::unique_ptr<Target> make_target(const TargetTable& table, std::unique_ptr<Database> database);

}  // namespace widen::relational
