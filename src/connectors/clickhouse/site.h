#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/clickhouse/stored_table.h"

namespace widen::clickhouse {

/// One of the tables behind a view: `_widen_NAME`, or `_widenDim2Next7_NAME` for a shadow of a dimension.
struct Role {
  /// 0 for the facts.
  size_t part = 0;
  uint64_t shadow = 0;
};

/// A target's place on its server.
struct Site {
  Client& client;
  const Settings& settings;
  const TargetTable& target;

  std::string sql_name(const std::string& table) const;
  std::optional<StoredTable> inspect(const std::string& table) const;

  /// Of the table that the target writes.
  Role role() const;
  std::string storage_name(Role role) const;
  /// The tables that exist behind the view, in use or not.
  std::vector<Role> stored_roles() const;

  /// See Client::change().
  void change(const std::string& table, const std::string& statement) const {
    client.change(sql_name(table), statement);
  }
  void drop(Role role) const;
};

}  // namespace widen::clickhouse
