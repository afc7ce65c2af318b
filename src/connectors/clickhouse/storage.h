#pragma once

#include <optional>
#include <string>

#include "connectors/clickhouse/stored_table.h"
#include "runtime/target.h"

namespace widen::clickhouse {

/// Where a target's rows are: the user's own table, or `_widen_NAME` behind a view of the user's name.
/// The table's comment names the state that writes it, and its rows show how far that state has come.
class Storage {
 public:
  Storage(Client& client, const Settings& settings, const TargetTable& target)
      : client_(client), settings_(settings), target_(target) {}

  /// Throws what claim() would throw with any state. It writes nothing.
  void check();
  /// Creates what is missing, and makes `writer` the owner. After a crash at any point it works again.
  StoredTable claim(const Writer& writer);

  std::string sql_name(const std::string& table) const;

 private:
  StoredTable claim_users_table(const StoredTable& table, const Writer& writer);
  StoredTable claim_own_table(bool has_view, const Writer& writer);
  Ownership ownership(const StoredTable& table);
  bool is_behind_a_view();
  void check_users_table(const StoredTable& table);
  void check_expressions();
  void create_table(const Writer& writer);
  void create_view();
  std::string shape() const;

  Client& client_;
  const Settings& settings_;
  const TargetTable& target_;
};

/// Whether it is a view that widen made.
bool is_widens_view(const StoredTable& table);

}  // namespace widen::clickhouse
