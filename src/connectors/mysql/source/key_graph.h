#pragma once

#include <map>
#include <string>
#include <vector>

#include "connectors/mysql/source/server.h"
#include "formats/mysql/statement.h"

namespace widen::mysql {

/// The foreign keys by which changes can cascade into some tables, from however far, as they stand at one
/// position of the binlog. Table names are folded.
struct KeyGraph {
  /// All foreign keys of the tables in `columns`, whether they cascade or not.
  std::vector<ForeignKey> keys;
  /// The names of each table's columns, in order. Empty while they are not known.
  std::map<TableName, std::vector<std::string>> columns;

  /// Adds a table as it is now, and the tables that cascade into it, unless it is there already.
  void add(const TableName& table, Server& server);
  /// Follows a statement. Returns whether that concerns the graph.
  bool apply(const Effect& effect, Server& server);
  /// Asks the server for the table's columns if they are not known.
  const std::vector<std::string>& columns_of(const TableName& table, Server& server);

 private:
  void add_key(ForeignKey key, Server& server);
  void load_keys(const TableName& table, Server& server);
  void rename_table(const TableName& from, const TableName& to);
  void edit_columns(const TableName& table, const std::vector<ColumnEdit>& edits);
};

}  // namespace widen::mysql
