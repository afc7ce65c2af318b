#pragma once

#include <string>
#include <vector>

#include "state/key_index.h"
#include "state/row_store.h"

namespace widen {

/// A RowStore whose rows are also found by key. The index is rebuilt from the rows at each start.
class KeyedRows {
 public:
  KeyedRows(Store& store, const std::string& name, const Layout& layout, std::vector<size_t> key_columns);
  /// A set: the whole row is the key.
  KeyedRows(Store& store, const std::string& name, const Layout& layout);

  // `keys` has the key's columns only.

  /// kNoId for a key without a row.
  Ids find(const Batch& keys) const { return index_.find(keys); }
  /// Gives every key an id. Before the next commit, each id that is new (its first row is added to
  /// `created`) must be given a row or be erased.
  Ids claim(const Batch& keys, Selection& created) { return index_.insert(keys, created); }
  /// claim() for a set, which stores the new keys too.
  Ids intern(const Batch& keys, Selection& created);
  void erase(RowId id);

  const std::vector<size_t>& key_columns() const { return key_columns_; }
  /// To read rows, and to put those of claimed ids.
  RowStore& rows() { return rows_; }
  const RowStore& rows() const { return rows_; }
  /// The keys of rows, with the other columns absent.
  Batch get_keys(IdsView ids);

 private:
  RowStore rows_;
  std::vector<size_t> key_columns_;
  KeyIndex index_;
};

}  // namespace widen
