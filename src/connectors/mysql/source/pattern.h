#pragma once

#include <memory>
#include <optional>

#include "connectors/mysql/source/settings.h"
#include "formats/mysql/table.h"

namespace widen::mysql {

/// The names of some of a server's tables. No regular expression matches a migration's own tables.
class TablePattern {
 public:
  /// The 'database-name' and 'table-name' of a table.
  TablePattern(const ExternalTable& table, const Settings& settings);
  /// The tables that CREATE DATABASE ... AS DATABASE copies along with `table`.
  static TablePattern of_copied(const ExternalTable& table, const std::string& database);

  bool matches(const TableName& name) const;
  /// Whether it is plain names.
  bool is_exact() const { return expressions_ == nullptr; }

 private:
  struct Expressions;

  TablePattern() = default;

  TableName name_;
  std::shared_ptr<const Expressions> expressions_;
};

/// Whether it is named like a table of gh-ost's or pt-online-schema-change's, such as `_orders_del`.
bool belongs_to_migration(const TableName& name);
/// The table that those tools would replace with this one.
std::optional<TableName> replaced_by(const TableName& shadow);

}  // namespace widen::mysql
