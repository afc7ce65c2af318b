#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/clickhouse/site.h"

namespace widen::clickhouse {

/// What stands under the user's name: a view of widen's over its storage tables, or the user's own table.
class View {
 public:
  explicit View(const Site& site) : site_(site) {}

  std::optional<StoredTable> users_table() const;
  bool exists() const;
  /// Also if it was renamed.
  bool exists_anywhere() const;

  /// Creates or replaces it, unless it shows the target's columns as they are stored.
  void keep_current() const;
  /// With the dimensions that the target has no use for.
  void drop() const;
  /// Puts the target's shadows in place of the tables that it reads. Readers see all old rows or all new.
  void publish() const;
  /// Drops the shadows of other numbers than `shadow`.
  void drop_shadows_but(uint64_t shadow) const;

 private:
  /// For each part, the table to read.
  using Tables = std::vector<Role>;

  Tables usual_tables() const;
  std::string query(const Tables& tables) const;
  std::string plain_comment() const;
  std::string comment(const Tables& tables) const;
  bool is_widens(const StoredTable& table) const;
  bool is_current(const Tables& with_columns_of) const;
  void create(const Tables& tables) const;

  Site site_;
};

}  // namespace widen::clickhouse
