#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/mysql/column.h"
#include "formats/mysql/tokens.h"

namespace widen::mysql {

struct TableName {
  std::string database;
  std::string table;

  auto operator<=>(const TableName&) const = default;
  /// For messages.
  std::string text() const { return database + "." + table; }
  /// For statements.
  std::string quoted() const { return quote_name(database) + "." + quote_name(table); }
};

/// The primary key, or a unique key of NOT NULL columns.
struct UniqueKey {
  struct Part {
    size_t column;
    bool descending;
  };
  std::string name;
  std::vector<Part> parts;
};

struct TableDefinition {
  TableName name;
  std::vector<ColumnDefinition> columns;
  /// The primary key comes first.
  std::vector<UniqueKey> keys;
  /// For a column that states none.
  std::string collation;
  uint64_t estimated_rows = 0;

  /// Ignores case, as MySQL does.
  std::optional<size_t> find(std::string_view column) const;
  std::optional<size_t> find_id(std::string_view id) const;
  std::vector<std::string> names() const;
  std::vector<std::string> signatures() const;
};

/// Gives each column that has no id that of the other table's column of its name, unless it is taken.
void inherit_ids(TableDefinition& table, const TableDefinition& other);

}  // namespace widen::mysql
