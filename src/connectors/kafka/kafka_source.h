#pragma once

#include <memory>

#include "plan/table.h"
#include "runtime/source.h"

namespace widen::kafka {

std::unique_ptr<Source> make_source(const SourceTable& table, bool upserts);

}  // namespace widen::kafka
