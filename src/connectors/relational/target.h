#pragma once

#include <atomic>
#include <memory>

#include "connectors/relational/database.h"
#include "runtime/target.h"

namespace widen::relational {

/// `targets_of_table` counts the pipeline's targets that write this table. It is read in open().
std::unique_ptr<Target> make_target(const TargetTable& table, std::unique_ptr<Database> database,
                                    std::shared_ptr<const std::atomic<size_t>> targets_of_table);

}  // namespace widen::relational
