#pragma once

#include "connectors/clickhouse/site.h"
#include "runtime/target.h"

// Gives a stored table the target's columns. No data is dropped, and after a crash at any point it works
// again.
namespace widen::clickhouse {

/// Tells the change that TargetTable::earlier_names describes from an equal one at another time.
std::string change_id(const TargetTable& target, const Writer& writer);

/// Renames, adds and widens columns, or copies the table where ClickHouse cannot. Returns whether it did.
bool alter_own_table(const Site& site, const StoredTable& table, const Writer& writer,
                     const std::string& change, const Calendar& calendar);

/// Only adds columns. For anything else it throws RunError with the statements to run.
bool alter_users_table(const Site& site, const StoredTable& table, const std::string& change);

}  // namespace widen::clickhouse
