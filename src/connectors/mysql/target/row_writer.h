#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/connection.h"
#include "connectors/mysql/target/literals.h"
#include "data/batch.h"
#include "formats/row_collector.h"

namespace widen::mysql {

/// Turns batches into statements for one table, inside the caller's transaction.
///
/// ON DUPLICATE KEY UPDATE takes gap locks in a secondary unique index, on which two writers deadlock,
/// and it overwrites whichever row collides first. So it is used only where the primary key must be what
/// collides. In any other table, keys are first resolved to primary keys, and new rows are plain inserts.
class RowWriter {
 public:
  /// Throws if the table cannot be written by primary key. Sets the session's zone.
  RowWriter(Connection& connection, const TargetTable& target, relational::Layout layout);

  void erase(const Batch& rows);
  void upsert(const Batch& rows);
  void insert(const Batch& rows);
  void erase_equal(const Batch& rows);
  /// Reads back all that the table has of the target's columns.
  void read(RowCollector& rows);

 private:
  /// A literal for each of some columns.
  using Tuple = std::vector<std::string>;

  void choose_primary_key();
  Tuple tuple(const Batch& rows, size_t row, const std::vector<size_t>& columns) const;
  /// For each row, the primary key of the stored row with its key, which is locked; empty if none has it.
  std::vector<Tuple> resolve(const Batch& rows);
  std::vector<std::string> identities(const Batch& keys) const;
  /// Adds the columns of `primary_keys` that the rows lack, unless it is empty.
  void insert(const Batch& rows, SelectionView selected, const std::vector<Tuple>& primary_keys,
              std::string_view ending);
  void execute(const std::string& statement);

  Connection& connection_;
  const TargetTable& target_;
  relational::Layout layout_;
  std::string table_;
  std::vector<LiteralWriter> literals_;
  std::vector<relational::StoredColumn> key_;
  std::vector<relational::StoredColumn> primary_key_;
  /// Numbers in `primary_key_` of the columns that the target does not write.
  std::vector<size_t> unwritten_;
  bool needs_resolving_ = false;
  std::string on_duplicate_;
  size_t largest_statement_ = 0;
};

}  // namespace widen::mysql
