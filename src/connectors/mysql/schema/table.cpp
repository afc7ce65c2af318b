#include "connectors/mysql/schema/table.h"

#include <fmt/core.h>

#include "connectors/mysql/schema/keys.h"

namespace widen::mysql {

std::vector<ListedTable> list_tables(Connection& connection, const std::optional<std::string>& database) {
  std::vector<ListedTable> tables;
  for (const Connection::Row& row : connection.query(
           "SELECT table_schema, table_name, table_type FROM information_schema.tables WHERE table_schema " +
           (database ? "= " + connection.quote(*database)
                     : "NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys')"))) {
    tables.push_back({{row[0], row[1]}, row[2]});
  }
  return tables;
}

std::string kind_of_table(Connection& connection, const TableName& name) {
  return connection.value(fmt::format(
      "SELECT table_type FROM information_schema.tables WHERE table_schema = {} AND table_name = {}",
      connection.quote(name.database), connection.quote(name.table)));
}

TableDefinition load_table(Connection& connection, const TableName& name) {
  TableDefinition table{name};
  for (const Connection::Row& row : connection.query(
           fmt::format("SELECT column_name, column_type, character_set_name, collation_name, is_nullable, "
                       "generation_expression FROM information_schema.columns "
                       "WHERE table_schema = {} AND table_name = {} ORDER BY ordinal_position",
                       connection.quote(name.database), connection.quote(name.table)))) {
    table.columns.push_back({row[0], row[1], row[2], row[3], row[4] == "YES", row[5]});
    classify(table.columns.back());
  }
  if (table.columns.empty()) return table;
  table.keys = load_keys(connection, table, NullableKeys::LeftOut);
  for (const Connection::Row& status : connection.query(
           fmt::format("SELECT table_collation, IFNULL(table_rows, 0) FROM information_schema.tables "
                       "WHERE table_schema = {} AND table_name = {}",
                       connection.quote(name.database), connection.quote(name.table)))) {
    table.collation = status[0];
    table.estimated_rows = std::stoull(status[1]);
  }
  return table;
}

}  // namespace widen::mysql
