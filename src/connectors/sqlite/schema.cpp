#include "connectors/sqlite/schema.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "connectors/relational/names.h"
#include "connectors/sqlite/values.h"

namespace widen::sqlite {
namespace {

using relational::StoredColumn;
using relational::StoredTable;

bool is_hidden_key(const TargetTable& target, size_t column) {
  return target.hidden_key && column + 1 == target.columns.size();
}

std::string opening(std::string_view comment) { return fmt::format("( -- {}\n", comment); }

bool is_constant(const std::string& expression) {
  return expression.starts_with('\'') ||
         (!absl::StrContains(expression, '(') && !absl::StartsWithIgnoreCase(expression, "CURRENT_"));
}

void read_columns(Connection& connection, const std::string& name, StoredTable& table) {
  const std::string query = fmt::format(
      "SELECT name, type, \"notnull\", dflt_value, hidden FROM pragma_table_xinfo({}) ORDER BY cid",
      quote_text(name));
  for (const auto& row : connection.run(query)) {
    StoredColumn column{
        .name = *row[0], .type = *row[1], .nullable = row[2] == "0", .generated = row[4] != "0"};
    column.automatic = row[3] && !is_constant(*row[3]);
    if (!column.automatic && !column.generated && (row[3] || column.nullable)) {
      column.constant_default = fmt::format("({})", row[3].value_or("NULL"));
    }
    table.columns.push_back(std::move(column));
  }
}

/// Leaves out indexes that are partial, on expressions, or blind to case: they cannot serve as the key.
void read_unique_keys(Connection& connection, const std::string& name, StoredTable& table) {
  const auto indexes =
      connection.run(fmt::format("SELECT name, origin FROM pragma_index_list({}) WHERE \"unique\" AND NOT "
                                 "partial ORDER BY origin <> 'pk'",
                                 quote_text(name)));
  const auto primary =
      connection.run(fmt::format("SELECT cid FROM pragma_table_xinfo({}) WHERE pk", quote_text(name)));
  const bool primary_is_rowid = !primary.empty() && (indexes.empty() || indexes[0][1] != "pk");
  if (primary_is_rowid) {
    StoredColumn& rowid = table.columns[std::stoul(*primary[0][0])];
    rowid = {.name = rowid.name, .type = rowid.type, .nullable = false, .automatic = true};
    table.unique_keys.push_back({rowid.name});
  }
  for (const auto& index : indexes) {
    const auto parts = connection.run(
        fmt::format("SELECT name, upper(coll) FROM pragma_index_xinfo({}) WHERE key", quote_text(*index[0])));
    if (std::ranges::any_of(parts, [](const auto& part) { return !part[0] || part[1] != "BINARY"; }))
      continue;
    auto& names = table.unique_keys.emplace_back();
    for (const auto& part : parts) names.push_back(*part[0]);
  }
}

}  // namespace

std::string column_sql(const TargetTable& target, size_t column) {
  if (!is_hidden_key(target, column)) return quote_name(target.columns[column].name);
  for (const char* alias : {"rowid", "_rowid_", "oid"}) {
    const auto hides = [&](const Field& field) { return absl::EqualsIgnoreCase(field.name, alias); };
    if (std::ranges::none_of(target.columns, hides)) return alias;
  }
  relational::refuse_table(target, "its columns hide SQLite's rowid", "Rename the column rowid.");
}

std::optional<StoredTable> inspect(Connection& connection, const std::string& name,
                                   const TargetTable& target) {
  const auto found = connection.run(
      fmt::format("SELECT type, sql FROM sqlite_schema WHERE type <> 'trigger' AND name = {} COLLATE NOCASE",
                  quote_text(name)));
  if (found.empty()) return std::nullopt;
  if (found[0][0] != "table") {
    relational::refuse_table(target, fmt::format("the file has a {} of that name", *found[0][0]),
                             "Choose another 'table-name'.");
  }
  StoredTable table{.made_by_widen = absl::StrContains(*found[0][1], opening(relational::kMadeByWiden))};
  read_columns(connection, name, table);
  read_unique_keys(connection, name, table);
  if (table.made_by_widen && target.hidden_key && table.unique_keys.empty()) {
    const Field& key = target.columns.back();
    table.columns.push_back({.name = key.name, .type = column_type(key.type), .nullable = key.type.nullable});
    table.unique_keys.push_back({key.name});
  }
  return table;
}

void create(Connection& connection, const TargetTable& target, const Schema& columns,
            std::string_view comment) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!is_hidden_key(target, i))
      parts.push_back(quote_name(columns[i].name) + ' ' + column_type(columns[i].type));
  }
  create_table(connection, target, relational::stored_name(target), parts, comment);
}

void create_table(Connection& connection, const TargetTable& target, const std::string& name,
                  std::vector<std::string> definitions, std::string_view comment) {
  std::vector<std::string> key;
  for (const size_t column : target.key) key.push_back(column_sql(target, column));
  if (!target.hidden_key) definitions.push_back(fmt::format("PRIMARY KEY ({})", absl::StrJoin(key, ", ")));
  connection.run(fmt::format("CREATE TABLE IF NOT EXISTS {} {}  {})", quote_name(name),
                             comment.empty() ? "(\n" : opening(comment),
                             absl::StrJoin(definitions, ",\n  ")));
  if (target.hidden_key) keep_rowids(connection, name);
}

void keep_rowids(Connection& connection, const std::string& table) {
  connection.run(fmt::format("CREATE INDEX IF NOT EXISTS {} ON {} (+0) WHERE 0",
                             quote_name(rowid_keeper(table)), quote_name(table)));
}

}  // namespace widen::sqlite
