#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/relational/database.h"
#include "runtime/target.h"

namespace widen::relational {

/// One table's rows in `_widen_writers`, which lies beside it: which states write it, and the last
/// step that each has delivered.
class Ledger {
 public:
  Ledger(Database& database, std::string table) : database_(database), table_(std::move(table)) {}

  /// Creates `_widen_writers` if it is missing. In MySQL that ends a transaction.
  void create();
  /// A commit that a lost connection sent may still be under way, and is not visible until it is done.
  void await_commits();
  /// Of a table that has one writer.
  std::optional<Ownership> owner();
  std::optional<Ownership> entry_of(const Writer& writer);

  /// The tables that have entries, of those whose names start so.
  std::vector<std::string> tables_starting(const std::string& prefix);

  void forget_all();
  /// The writer's entry starts at the last step that it knows to be confirmed.
  void add(const Writer& writer);
  /// The entries become those of `table`, in place of its own. Without any, nothing happens.
  void hand_over(const std::string& table);
  /// Throws RunError if another run has taken the table meanwhile.
  void record(const Writer& writer, uint64_t version);

 private:
  std::string rows_of_table() const;
  std::string row_of(const Writer& writer) const;
  std::optional<Ownership> first(const std::string& condition);

  Database& database_;
  std::string table_;
};

}  // namespace widen::relational
