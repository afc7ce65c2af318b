#pragma once

#include <string>

#include "operators/tables/table.h"
#include "state/durable_array.h"
#include "state/keyed_rows.h"

namespace widen {

/// Which shard each row of a table is from. A row of the first shard has no entry, so a source that turns
/// out to have one table pays nothing.
class Shards {
 public:
  Shards(Store& store, const std::string& name, const SourceTable& source, Table& table);

  /// Drops the deletes of rows that another shard has. Throws if two shards have a row with one key.
  SourceChanges admit(const SourceChanges& changes);
  /// Records changes that are known to be right.
  void assign(const SourceChanges& changes) { follow(changes, false); }
  /// The shard of each of the table's rows. NULL where it is not known.
  ColumnPtr of(const Batch& rows);

 private:
  static constexpr RowId kUnknown = kNoId - 1;

  SourceChanges follow(const SourceChanges& changes, bool checks);
  bool is_all_of_first(const Column& shards);
  /// The shard of a row without an entry.
  RowId usual_shard() const { return had_rows_[0] != 0 && names_.rows().size() > 1 ? kUnknown : 0; }
  [[noreturn]] void throw_collision(const SourceChanges& changes, size_t row, RowId owner);

  const SourceTable& source_;
  Table& table_;
  KeyedRows names_;
  /// The key, and the id of its shard's name.
  KeyedRows owners_;
  /// Rows were stored before any shard was, so they may be of any.
  DurableArray<uint8_t> had_rows_;
};

}  // namespace widen
