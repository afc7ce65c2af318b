#pragma once

#include <span>
#include <string>
#include <vector>

#include "connectors/sqlite/connection.h"

// Changes to a table that widen made, inside the caller's transaction.
namespace widen::sqlite {

/// Statements that rename and add columns. None changes a type.
std::vector<std::string> alter_statements(const TargetTable& target,
                                          std::span<const relational::ColumnChange> changes);

void alter(Connection& connection, const TargetTable& target,
           std::span<const relational::ColumnChange> changes);

/// Drops the table `name`, and gives its name, its indexes and its triggers to `fresh`.
void replace_table(Connection& connection, const std::string& name, const std::string& fresh);

}  // namespace widen::sqlite
