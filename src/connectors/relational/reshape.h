#pragma once

#include "connectors/relational/database.h"
#include "runtime/target.h"

// What a table needs when the query's columns have changed: see TargetTable::earlier_names.
namespace widen::relational {

/// Renames, adds and widens the columns of a table that widen made. It may be repeated after a crash.
void reshape(Database& database, const TargetTable& target, const StoredTable& stored, const Writer& writer);

/// For a user's table. Throws RunError, with the statements to run, if it lacks a column.
void require_new_columns(const Database& database, const TargetTable& target, const StoredTable& stored);

}  // namespace widen::relational
