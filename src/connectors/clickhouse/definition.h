#pragma once

#include <string>
#include <vector>

#include "connectors/clickhouse/mark.h"
#include "connectors/clickhouse/site.h"

// The storage table that widen creates.
namespace widen::clickhouse {

/// Throws UsageError unless 'order-by' and 'partition-by' are valid over the target's columns.
void check_shape(const Site& site);

/// Whether the table was created with the 'order-by' and 'partition-by' that are set now, if any is.
bool has_shape(const StoredTable& table, const Settings& settings);

/// What follows the table's name in CREATE TABLE. The version and the delete marker come after `columns`.
std::string table_definition(const Site& site, const std::vector<StoredColumn>& columns, const Mark& mark);

std::vector<StoredColumn> new_columns(const TargetTable& target);

}  // namespace widen::clickhouse
