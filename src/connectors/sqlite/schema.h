#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/sqlite/connection.h"

namespace widen::sqlite {

/// In a table that widen made for rows without a key, the rowid is described as the hidden key's column.
std::optional<relational::StoredTable> inspect(Connection& connection, const std::string& name,
                                               const TargetTable& target);

void create(Connection& connection, const TargetTable& target, const Schema& columns,
            std::string_view comment);

/// `definitions` are those of the columns; the target's key is added.
void create_table(Connection& connection, const TargetTable& target, const std::string& name,
                  std::vector<std::string> definitions, std::string_view comment);

/// VACUUM renumbers the rows of a table that has no index. This adds one that is always empty.
void keep_rowids(Connection& connection, const std::string& table);
/// The name of that index.
inline std::string rowid_keeper(const std::string& table) { return "_widen_" + table; }

/// The SQL for one of the target's columns.
std::string column_sql(const TargetTable& target, size_t column);

}  // namespace widen::sqlite
