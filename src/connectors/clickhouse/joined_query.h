#pragma once

#include <string>
#include <vector>

#include "plan/table.h"

namespace widen::clickhouse {

/// The SELECT of `target.view`, where `tables` has the SQL name of each part. Throws UsageError if ClickHouse
/// could give other rows than widen would have stored.
std::string joined_query(const TargetTable& target, const std::vector<std::string>& tables);

}  // namespace widen::clickhouse
