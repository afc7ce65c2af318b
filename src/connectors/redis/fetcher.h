#pragma once

#include <memory>

#include "plan/table.h"
#include "runtime/fetcher.h"

namespace widen::redis {

std::unique_ptr<Fetcher> make_fetcher(const SourceTable& table, bool all_versions);

}  // namespace widen::redis
