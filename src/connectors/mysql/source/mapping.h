#pragma once

#include <optional>
#include <vector>

#include "connectors/mysql/source/followed_table.h"
#include "connectors/mysql/source/pattern.h"
#include "connectors/mysql/source/server.h"
#include "expr/expr.h"

namespace widen::mysql {

/// Where one column of the pipeline's table comes from.
struct ColumnMapping {
  enum class Origin { Column, Constant, DatabaseName, TableName, CommitTime, RowKind };

  Origin origin = Origin::Column;
  /// Its number in MySQL's table.
  size_t column = 0;
  /// To the declared type, over a batch of that one column.
  expr::ExprPtr conversion;
  /// In place of a column that only other shards have.
  ColumnPtr constant;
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

/// A table of the pipeline, as it was planned. `mapping` is for the shape of `followed`.
struct MappedTable {
  SourceTable table;
  TableMapping mapping;
  FollowedTable followed;

  ReadColumns read_columns() const;
  /// `shape` must plan like the one that was planned.
  TableMapping map_shard(const TableDefinition& shape, TableDefinition shard) const;
};

std::vector<TableName> shard_names(const std::vector<MappedTable>& tables);
/// The one that sorts first, to name a source by.
std::string first_name(const std::vector<MappedTable>& tables);

}  // namespace widen::mysql
