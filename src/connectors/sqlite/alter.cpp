#include "connectors/sqlite/alter.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "connectors/relational/names.h"
#include "connectors/sqlite/schema.h"
#include "connectors/sqlite/values.h"

namespace widen::sqlite {
namespace {

using relational::ColumnChange;

/// SQLite cannot change a column's type, so the rows are copied to a new table.
void change_types(Connection& connection, const TargetTable& target, std::span<const ColumnChange> changes) {
  const std::string name = relational::stored_name(target);
  std::vector<std::string> definitions;
  std::vector<std::string> copied;
  for (const auto& column :
       connection.run(fmt::format("SELECT name, type FROM pragma_table_info({})", quote_text(name)))) {
    const auto change = std::ranges::find(changes, *column[0], &ColumnChange::name);
    const bool is_retyped = change != changes.end() && change->typed_as;
    copied.push_back(quote_name(*column[0]));
    definitions.push_back(copied.back() + ' ' +
                          (is_retyped ? column_type(target.columns[*change->typed_as].type) : *column[1]));
  }
  if (target.hidden_key) copied.push_back(column_sql(target, target.key.front()));
  const std::string copy = relational::companion_name(target, "copy");
  create_table(connection, target, copy, definitions, relational::kMadeByWiden);
  connection.run(fmt::format("INSERT INTO {0} ({2}) SELECT {2} FROM {1}", quote_name(copy), quote_name(name),
                             absl::StrJoin(copied, ", ")));
  replace_table(connection, name, copy);
}

/// A time that gained digits is another text, by which its row would not be found again.
void pad_times(Connection& connection, const TargetTable& target) {
  for (const Field& column : target.columns) {
    if (!(column.type.is_timestamp() || column.type.id == TypeId::Time) || column.type.precision == 0)
      continue;
    const std::string name = quote_name(column.name);
    const std::string digits = fmt::format("iif(instr({0}, '.'), length({0}) - instr({0}, '.'), 0)", name);
    connection.run(
        fmt::format("UPDATE {0} SET {1} = {1} || iif({2}, '', '.') || substr('000000', 1, {3} - {2}) "
                    "WHERE {2} < {3} AND {1} GLOB '*:??:??*'",
                    quote_name(relational::stored_name(target)), name, digits, column.type.precision));
  }
}

}  // namespace

std::vector<std::string> alter_statements(const TargetTable& target, std::span<const ColumnChange> changes) {
  const std::string opening = "ALTER TABLE " + quote_name(relational::stored_name(target));
  const auto renaming = [&](const std::string& from, const std::string& to) {
    return fmt::format("{} RENAME COLUMN {} TO {}", opening, quote_name(from), quote_name(to));
  };
  std::vector<std::string> first;
  std::vector<std::string> then;
  for (const ColumnChange& change : changes) {
    if (!change.from) {
      then.push_back(fmt::format("{} ADD COLUMN {} {}", opening, quote_name(change.name),
                                 column_type(target.columns[*change.typed_as].type)));
    } else if (change.from->name == change.name) {
      continue;
    } else if (changes.size() == 1) {
      first.push_back(renaming(change.from->name, change.name));
    } else {  // its new name may still be another's
      const std::string passing = fmt::format("_widen_{}", first.size());
      first.push_back(renaming(change.from->name, passing));
      then.push_back(renaming(passing, change.name));
    }
  }
  first.insert(first.end(), then.begin(), then.end());
  return first;
}

void alter(Connection& connection, const TargetTable& target, std::span<const ColumnChange> changes) {
  for (const std::string& statement : alter_statements(target, changes)) connection.run(statement);
  if (std::ranges::any_of(changes, [](const ColumnChange& change) { return change.from && change.typed_as; }))
    change_types(connection, target, changes);
  pad_times(connection, target);
}

void replace_table(Connection& connection, const std::string& name, const std::string& fresh) {
  const auto additions = connection.run(fmt::format(
      "SELECT s.name, sql, EXISTS (SELECT 1 FROM pragma_index_info(s.name) WHERE name COLLATE NOCASE NOT IN "
      "(SELECT name FROM pragma_table_info({}))) FROM sqlite_schema s WHERE type IN ('index', 'trigger') AND "
      "tbl_name = {} COLLATE NOCASE AND sql IS NOT NULL AND s.name NOT GLOB '_widen_*'",
      quote_text(fresh), quote_text(name)));
  const bool has_hidden_key =
      !connection.run("SELECT 1 FROM sqlite_schema WHERE name = " + quote_text(rowid_keeper(fresh))).empty();
  connection.run("DROP INDEX IF EXISTS " + quote_name(rowid_keeper(fresh)));
  connection.run("DROP TABLE IF EXISTS " + quote_name(name));
  connection.run("PRAGMA legacy_alter_table = ON");  // else a view of the dropped table is an error
  connection.run(fmt::format("ALTER TABLE {} RENAME TO {}", quote_name(fresh), quote_name(name)));
  connection.run("PRAGMA legacy_alter_table = OFF");
  if (has_hidden_key) keep_rowids(connection, name);
  for (const auto& addition : additions) {
    try {
      // SQLite would take the quoted name of a missing column for a string.
      if (addition[2] != "0") throw RunError("one of its columns is gone");
      connection.run(*addition[1]);
    } catch (const RunError& error) {
      relational::report_lost_index(name, *addition[0], error);
    }
  }
}

}  // namespace widen::sqlite
