#pragma once

#include <optional>
#include <string>

#include "connectors/clickhouse/view.h"
#include "runtime/target.h"

namespace widen::clickhouse {

/// Where a target's rows are: the user's own table, or `_widen_NAME` behind a view of the user's name.
/// The table's comment names the state that writes it, and its rows show how far that state has come.
class Storage {
 public:
  explicit Storage(const Site& site) : site_(site), view_(site) {}

  /// Throws what claim() would throw with any state. It writes nothing.
  void check() const;
  /// Creates and alters what it must, and makes `writer` the owner. After a crash at any point it works
  /// again.
  StoredTable claim(const Writer& writer, const std::string& change, const Calendar& calendar) const;

  /// The table whose rows a reader finds, or the shadow.
  std::optional<StoredTable> find_readable() const;
  Ownership ownership(const StoredTable& table) const;
  /// Those outside the key that may sort or partition the table once it is claimed.
  std::vector<size_t> columns_that_may_place_rows() const;

 private:
  StoredTable claim_users_table(const StoredTable& table, const Writer& writer) const;
  StoredTable claim_own_table(const Writer& writer) const;
  bool is_being_rebuilt(const Writer& writer) const;
  StoredTable create_table(const Writer& writer) const;
  StoredTable take_over(StoredTable table, const Writer& writer) const;
  std::optional<StoredTable> users_table() const;
  void check_users_table(const StoredTable& table) const;

  Site site_;
  View view_;
};

}  // namespace widen::clickhouse
