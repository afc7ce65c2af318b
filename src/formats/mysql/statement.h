#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/mysql/table.h"
#include "formats/mysql/tokens.h"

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

/// `name` becomes `new_name`. An added column has no `name`, and a dropped one no `new_name`.
struct ColumnEdit {
  std::string name;
  std::string new_name;
  /// If the column is given a place: the one that it follows, or "" if it comes first.
  std::optional<std::string> after;
  /// Unless it is only renamed or dropped. The character set and the collation are there if they are stated,
  /// and the collation "bin" is the character set's binary one.
  std::optional<ColumnDefinition> definition;
  /// From ALTER COLUMN.
  std::optional<Default> new_default;
  /// IF EXISTS, or IF NOT EXISTS.
  bool is_conditional = false;
};

struct StatedKey {
  /// Empty if it is left to the server.
  std::string name;
  /// Each column's name, and whether it is descending.
  std::vector<std::pair<std::string, bool>> parts;
};

/// What a CREATE TABLE or an ALTER TABLE says about columns and unique keys. It all happens at once.
struct Alteration {
  std::vector<ColumnEdit> columns;
  std::vector<StatedKey> added_keys;
  /// Old and new names. A dropped index has no new one.
  std::vector<std::pair<std::string, std::string>> renamed_keys;
  /// The table's, if stated.
  std::string charset;
  std::string collation;
  /// CONVERT TO: all its text gets them.
  bool converts = false;
};

/// One thing that a statement does to one table.
struct Effect {
  enum class Kind {
    /// By `alteration`, or like `other`.
    Create,
    Alter,
    Truncate,
    Drop,
    /// To `other`.
    Rename,
    /// Of `table.database`.
    DropDatabase,
    /// Its rows change in a way that the binlog does not show.
    ChangeRows,
    /// Its rows and its columns may change in any way.
    Unreadable,
    /// A write in statement format. Through views and triggers, it may reach any table of `table.database`.
    Write,
    AddForeignKey,
    /// Of `foreign_key.name`.
    DropForeignKey,
    /// A column has a REFERENCES, which only some servers heed.
    MayAddForeignKey,
  };

  Kind kind;
  TableName table;
  TableName other;
  Alteration alteration;
  /// IF NOT EXISTS.
  bool is_conditional = false;
  ForeignKey foreign_key;
};

/// What a statement from the binlog, or from SHOW CREATE TABLE, does to rows, columns and keys. It never
/// fails: a part of an ALTER TABLE that is not known is Unreadable.
std::vector<Effect> effects_of(Tokens statement, const std::string& default_database);

}  // namespace widen::mysql
