#pragma once

#include <memory>

#include "plan/table.h"
#include "runtime/target.h"

namespace widen::kafka {

void declare_sink_options(Options& options);

std::unique_ptr<Target> make_kafka_target(const TargetTable& table, bool upserts);

}  // namespace widen::kafka
