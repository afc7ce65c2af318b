#pragma once

#include <functional>

#include "connectors/clickhouse/site.h"

namespace widen::clickhouse {

/// Does Target::read_rows() for `table`. A column that is missing or of another kind reads as NULL.
void read_current_rows(const Site& site, const StoredTable& table,
                       const std::function<void(const Batch&)>& visit);

}  // namespace widen::clickhouse
