#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/schema/table.h"
#include "connectors/mysql/schema/tokens.h"

namespace widen::mysql {

struct ForeignKey {
  /// What happens to a child row when its parent changes. RESTRICT and NO ACTION are `None`.
  enum class Action : uint8_t { None, Cascade, SetNull };

  /// Empty if the statement left it to the server.
  std::string name;
  TableName child;
  std::vector<std::string> columns;
  TableName parent;
  std::vector<std::string> referenced;
  Action on_delete = Action::None;
  Action on_update = Action::None;

  bool cascades() const { return on_delete != Action::None || on_update != Action::None; }
};

/// One thing that a statement does to one table.
struct Effect {
  enum class Kind {
    Truncate,
    /// It is dropped, or its rows change in a way that the binlog does not show.
    Replace,
    /// To `new_table`.
    Rename,
    /// Of `table.database`.
    DropDatabase,
    /// A write in statement format. Through views and triggers, it may reach any table of `table.database`.
    Write,
    /// `name` becomes `new_name`. An added column has no `name`, and a dropped one no `new_name`.
    EditColumn,
    /// These have a `name`.
    DropIndex,
    DropForeignKey,
    AddForeignKey,
  };

  Kind kind;
  TableName table;
  std::string name;
  std::string new_name;
  /// If the column is given a place: the one that it follows, or "" if it comes first.
  std::optional<std::string> after;
  /// The column's type, as type_words() gives it.
  std::vector<std::string> type;
  /// The column's character set or collation, if one is stated.
  std::string charset;
  TableName new_table;
  ForeignKey foreign_key;
};

/// What a statement from the binlog, or from SHOW CREATE TABLE, does to rows, columns and keys. What is
/// harmless, such as a new index, has no effect. A part of an ALTER TABLE that is not known is a Replace.
std::vector<Effect> effects_of(Tokens statement, const std::string& default_database);

/// Passes a column's type, and returns it in a form that is equal for two spellings of one type.
std::vector<std::string> type_words(Tokens& tokens);

}  // namespace widen::mysql
