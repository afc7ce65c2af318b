#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/table.h"

namespace widen::relational {

class Database;

struct StoredColumn {
  std::string name;
  /// As the database spells it.
  std::string type;
  std::string collation;
  bool nullable = true;
  /// SQL for its value when it is not written, if that is a constant (which may be NULL).
  std::optional<std::string> constant_default;
  /// The database makes up a value when it is not written: a counter or a time.
  bool automatic = false;
  /// Computed from other columns, and never written.
  bool generated = false;
};

/// A table as the database describes it.
struct StoredTable {
  std::vector<StoredColumn> columns;
  /// Column names. The primary key comes first, if there is one.
  std::vector<std::vector<std::string>> unique_keys;
  bool made_by_widen = false;
};

/// Whatever its case; null if there is none.
const StoredColumn* find_column(const std::vector<StoredColumn>& columns, const std::string& name);

/// How a target's rows lie in a stored table.
struct Layout {
  StoredTable table;
  /// Where each of the target's columns goes. A hidden key that the table lacks is left out.
  std::vector<StoredColumn> columns;
  /// Numbers in `columns`. Empty if the table cannot find rows by key.
  std::vector<size_t> key;
  /// The rest of `columns`.
  std::vector<size_t> values;

  /// With partial updates, a delete removes the row only if the condition `abandoned` holds, and else
  /// runs the assignments `reset`, if there are any.
  std::string abandoned = "1";
  std::string reset;

  /// Whether the target's columns are all that a row holds.
  bool writes_whole_rows() const;
};

/// Matches the target's columns and key with the table's. Throws if the table cannot keep the promise.
Layout lay_out(const TargetTable& target, const StoredTable& stored, const Database& database);

/// Throws the error for a stored table that cannot keep the promise.
[[noreturn]] void refuse_table(const TargetTable& target, const std::string& cause, const std::string& fix);

}  // namespace widen::relational
