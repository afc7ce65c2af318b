#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/connection.h"
#include "formats/mysql/table.h"

namespace widen::mysql {

struct ListedTable {
  TableName name;
  /// "BASE TABLE", "VIEW", ...
  std::string type;
};

/// The tables that the user may see in one database, or in all.
std::vector<ListedTable> list_tables(Connection& connection, const std::optional<std::string>& database);

/// The table as it is now. It has no columns if it is gone.
TableDefinition load_table(Connection& connection, const TableName& name);

}  // namespace widen::mysql
