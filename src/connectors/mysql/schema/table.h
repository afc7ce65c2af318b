#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/connection.h"
#include "formats/mysql/table.h"

namespace widen::mysql {

inline constexpr std::string_view kPlainTable = "BASE TABLE";

struct ListedTable {
  TableName name;
  /// kPlainTable, "VIEW", ...
  std::string type;
};

/// The tables that the user may see in one database, or in all.
std::vector<ListedTable> list_tables(Connection& connection, const std::optional<std::string>& database);

/// See ListedTable::type. Empty if there is no such table.
std::string kind_of_table(Connection& connection, const TableName& name);

/// The table as it is now. It has no columns if it is gone.
TableDefinition load_table(Connection& connection, const TableName& name);

}  // namespace widen::mysql
