#pragma once

#include <optional>
#include <string>

#include "connectors/sqlite/connection.h"

namespace widen::sqlite {

/// In a table that widen made for rows without a key, the rowid is described as the hidden key's column.
std::optional<relational::StoredTable> inspect(Connection& connection, const std::string& name,
                                               const TargetTable& target);

void create(Connection& connection, const TargetTable& target, const Schema& columns,
            std::string_view comment);

/// The SQL for one of the target's columns.
std::string column_sql(const TargetTable& target, size_t column);

}  // namespace widen::sqlite
