#pragma once

#include <set>
#include <string>
#include <vector>

#include "connectors/mysql/schema/table.h"

namespace widen::mysql {

/// The labels of an ENUM or SET. The catalog shows a character beyond 16 bits, such as an emoji, as a
/// question mark, so the server is asked about a label that has one when it is first needed.
class Labels {
 public:
  /// `connection` and `column` must outlive it.
  Labels(Connection& connection, TableName table, const ColumnDefinition& column);

  /// Counted from 0. Throws RunError if the label cannot be told.
  const std::string& at(uint64_t index);
  bool has_unsure() const { return !unsure_.empty(); }

 private:
  std::string ask(uint64_t index);

  Connection& connection_;
  TableName table_;
  const ColumnDefinition& column_;
  std::vector<std::string> labels_;
  std::set<uint64_t> unsure_;
};

}  // namespace widen::mysql
