#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "connectors/mysql/source/server.h"
#include "connectors/mysql/source/settings.h"
#include "expr/expr.h"

namespace widen::mysql {

/// The 'database-name' and 'table-name' of a table.
class TablePattern {
 public:
  TablePattern(const ExternalTable& table, const Settings& settings);
  bool matches(const TableName& name) const;
  /// Whether it is plain names.
  bool is_exact() const { return expressions_ == nullptr; }

 private:
  struct Expressions;

  TableName name_;
  std::shared_ptr<const Expressions> expressions_;
};

/// The one table that the options name, as it is now. Throws UsageError if it cannot be followed.
TableDefinition find_table(Server& server, const ExternalTable& table, const Settings& settings);

/// Where one column of the pipeline's table comes from.
struct ColumnMapping {
  enum class Origin { Column, DatabaseName, TableName, CommitTime, RowKind };

  Origin origin = Origin::Column;
  /// Its number in MySQL's table.
  size_t column = 0;
  /// To the declared type, over a batch of that one column.
  expr::ExprPtr conversion;
};

/// How a table of the pipeline is read from one in MySQL.
struct TableMapping {
  Settings settings;
  TablePattern pattern;
  TableDefinition definition;
  /// The index by which rows are told apart, and read in chunks. The declared key has all its columns.
  UniqueKey key;
  std::vector<ColumnMapping> columns;
  std::optional<Zone> server_zone;

  /// The declared column that holds MySQL's column of this name, with different values kept different.
  std::optional<size_t> declared_column(std::string_view name) const;
};

/// Throws UsageError for a declaration that does not fit. Completes the table's key and collations.
TableMapping map_table(ExternalTable& table, Settings settings, TableDefinition definition,
                       std::optional<Zone> server_zone);

}  // namespace widen::mysql
