#pragma once

#include <functional>

#include "connectors/redis/client.h"
#include "connectors/redis/layout.h"

namespace widen::redis {

/// Target::read_rows(): a row for each member that has a hash. A delete has only its key.
void scan_versions(Client& client, Layout& layout, const TargetTable& table,
                   const std::function<void(const Batch&)>& visit);

}  // namespace widen::redis
