#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/mysql/statement.h"

namespace widen::mysql {

/// One column of a table after an ALTER TABLE.
struct PlacedColumn {
  std::string name;
  /// Its number before, unless it is added.
  std::optional<size_t> was;
  /// Null if it is left alone.
  const ColumnEdit* edit = nullptr;
};

/// The columns that the edits make of `names`. Nothing if they do not fit those.
std::optional<std::vector<PlacedColumn>> place_columns(const std::vector<std::string>& names,
                                                       const std::vector<ColumnEdit>& edits);

/// What a statement leaves to the server.
struct Dialect {
  /// The default collation of a character set, or if that is empty, of the database.
  std::function<std::string(const std::string& charset, const std::string& database)> collation_of;
  /// In MariaDB, JSON is a name for LONGTEXT.
  bool json_is_text = false;
};

/// The table after the alteration, or nothing if that cannot be told. A new table is one without columns,
/// altered. Columns keep their ids, and added ones have none.
std::optional<TableDefinition> altered(const TableDefinition& table, const Alteration& alteration,
                                       const Dialect& dialect);

}  // namespace widen::mysql
