#pragma once

#include <string>
#include <vector>

#include "connectors/mysql/schema/table.h"
#include "data/batch.h"

namespace widen::mysql {

/// Finds the rows of many keys in one statement. It joins a list of the keys to the table, rather than using
/// IN, so that the server says which key a row answers: only it knows which keys its collation makes equal.
class KeyQuery {
 public:
  static bool can_search(const ColumnDefinition& column);

  /// `selected` are expressions over the table's columns.
  KeyQuery(const TableName& table, std::vector<ColumnDefinition> key,
           const std::vector<std::string>& selected);

  /// `keys` has the types of the key's columns. The statement's rows are the number of a row in `keys`,
  /// and then what is selected. It takes keys off the front of `rows`, as many as one statement should have.
  std::string next(const Batch& keys, SelectionView& rows) const;

 private:
  std::vector<ColumnDefinition> key_;
  /// What comes before and after the list.
  std::string head_;
  std::string tail_;
};

}  // namespace widen::mysql
