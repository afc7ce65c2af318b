#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/clickhouse/client.h"
#include "connectors/clickhouse/native.h"

namespace widen::clickhouse {

struct StoredColumn {
  std::string name;
  std::string type;
  /// MATERIALIZED or ALIAS.
  bool is_computed = false;
  /// The sorting key or the partition key uses it.
  bool places_rows = false;
};

/// Where a Distributed table sends its rows.
struct Shards {
  std::string cluster;
  std::string database;
  std::string table;
  /// An expression, or "".
  std::string key;
};

/// A table or view, as the server describes it.
struct StoredTable {
  std::string name;
  std::string engine;
  std::string comment;
  /// With its arguments and keys.
  std::string full_engine;
  std::vector<StoredColumn> columns;
  /// Names of columns, and other expressions.
  std::vector<std::string> sorting_key;
  /// The columns that a ReplacingMergeTree names. Empty unless it names both.
  std::string version_column;
  std::string deleted_column;
  /// If set, what sorts and replaces rows is told by this server's shard.
  std::optional<Shards> shards;

  const StoredColumn* find(const std::string& column) const;
};

std::optional<StoredTable> inspect(Client& client, const std::string& database, const std::string& name);
/// A query's name and type for each column.
std::vector<std::pair<std::string, std::string>> describe_query(Client& client, const std::string& query);
Calendar ask_calendar(Client& client);

/// How a target's rows go into a stored table.
struct Layout {
  /// The target's columns, then the version and the delete marker.
  std::vector<NativeColumn> columns;
  /// When one of these changes, the row moves, and its old place needs a delete marker. The key never
  /// changes.
  std::vector<size_t> placing_columns;
};

/// Throws UsageError if the table cannot keep the promise.
Layout lay_out(const TargetTable& target, const StoredTable& stored, const Calendar& calendar);

[[noreturn]] void refuse_table(const ExternalTable& target, const std::string& cause, const std::string& fix);

}  // namespace widen::clickhouse
