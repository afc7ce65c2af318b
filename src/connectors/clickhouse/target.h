#pragma once

#include <memory>

#include "plan/table.h"
#include "runtime/target.h"

namespace widen::clickhouse {

std::unique_ptr<Target> make_target(const TargetTable& table);

}  // namespace widen::clickhouse
