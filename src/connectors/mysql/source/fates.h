#pragma once

#include <functional>
#include <map>
#include <optional>

#include "connectors/mysql/source/followed_table.h"
#include "formats/mysql/alteration.h"

namespace widen::mysql {

/// What a whole statement leaves under one name, however many tables pass through it.
struct Fate {
  enum class Rows : uint8_t { Same, None, Unknown };

  bool exists = false;
  /// Nothing if there is no table, or it cannot be told.
  std::optional<TableDefinition> definition;
  Rows rows = Rows::Unknown;
  /// It is not the table that had the name before.
  bool is_replaced = true;
  /// A migration has moved the table aside.
  bool may_return = false;
};

/// For each name that the statement touches and that `is_followed`, as a shard of `table` or its shadow.
std::map<TableName, Fate> fates_of(const std::vector<Effect>& statement, const FollowedTable& table,
                                   const std::function<bool(const TableName&)>& is_followed,
                                   const Dialect& dialect);

}  // namespace widen::mysql
