#include "connectors/mysql/source/catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "connectors/mysql/source/pattern.h"
#include "data/log.h"

namespace widen::mysql {
namespace {

[[noreturn]] void refuse_missing(Server& server, const ExternalTable& table, const TableName& name,
                                 const std::vector<ListedTable>& listed) {
  std::vector<std::string> names;
  for (const ListedTable& other : listed) names.push_back(other.name.table);
  const std::string nearest = suggest(name.table, names);
  throw UsageError(table.place, fmt::format("{} shows no table {}", server.connection().name(), name.text()),
                   nearest.empty() ? "If it exists, run " + server.grant("SELECT", name.quoted()) : nearest);
}

std::vector<TableName> matching_tables(Server& server, const ExternalTable& table, const Settings& settings) {
  const TablePattern pattern(table, settings);
  const TableName wanted{settings.database, settings.table};
  const std::vector<ListedTable> listed =
      list_tables(server.connection(), pattern.is_exact() ? std::optional(wanted.database) : std::nullopt);
  std::vector<TableName> found;
  for (const auto& [name, type] : listed) {
    if (pattern.is_exact() ? server.folded(name) != server.folded(wanted)
                           : !pattern.matches(name) || type == "VIEW")
      continue;
    if (type != kPlainTable) {
      throw UsageError(table.place,
                       fmt::format("{} is of the kind {}, whose changes the binlog does not show as such",
                                   name.text(), type),
                       "Read plain tables. In place of a view, use CREATE VIEW in this file.");
    }
    found.push_back(server.folded(name));
  }
  if (found.empty()) refuse_missing(server, table, wanted, listed);
  std::ranges::sort(found);
  return found;
}

/// The stored table with the columns that it has now, if those that it lost are back.
std::optional<FollowedTable> with_lost_columns(Server& server, FollowedTable table) {
  for (const Shard& shard : std::vector(table.shards)) {
    TableDefinition now = load_table(server.connection(), shard.definition.name);
    if (!now.columns.empty()) table.define(std::move(now), false).state = Shard::State::Unknown;
  }
  table.merge();
  table.added.clear();
  const auto is_back = [&](const std::string& name) { return table.shape.find(name).has_value(); };
  if (table.shape.keys.empty() || !std::ranges::all_of(table.lost, is_back)) return std::nullopt;
  return table;
}

}  // namespace

FollowedTable find_table(Server& server, const ExternalTable& table, const Settings& settings,
                         const Checkpoint& stored) {
  const bool is_exact = TablePattern(table, settings).is_exact();
  FollowedTable found;
  if (const auto known = stored.tables.find(table.name);
      known != stored.tables.end() && settings.reads_binlog)
    found = known->second;
  const bool is_known = !found.shape.columns.empty();
  if (is_known &&
      (!is_exact || (found.shards.size() == 1 &&
                     found.find(server.folded({settings.database, settings.table})) != nullptr))) {
    // Or a column that was dropped by mistake would stop the run for good.
    return found.lost.empty() ? found : with_lost_columns(server, found).value_or(found);
  }

  found.shards.clear();
  found.added.clear();
  for (const TableName& name : matching_tables(server, table, settings)) {
    // Defaults count only where shards differ, and reading them takes a grant that check() is to name.
    TableDefinition definition = is_exact ? load_table(server.connection(), name) : server.table(name);
    if (definition.columns.empty()) throw Unavailable(name.text() + " was dropped just now");
    // If the file now names another table, its rows take the place of those that were read.
    found.define(std::move(definition), false).snapshot.complete = is_known;
  }
  found.merge();
  if (found.shape.keys.empty()) {
    const auto [cause, fix] = keyless_text(found);
    throw UsageError(table.place, cause,
                     fix + (table.copied_tables ? " Or leave it out, with EXCLUDING TABLE." : ""));
  }
  return found;
}

std::vector<std::string> copied_tables(Server& server, const ExternalTable& database,
                                       const Checkpoint& stored) {
  const std::string name = server.folded({database.options.required("database-name")}).database;
  const TablePattern pattern = TablePattern::of_copied(database, name);
  std::set<std::string> tables;
  for (const auto& [pipeline_name, table] : stored.tables) {
    if (pattern.matches(table.shape.name) && pipeline_name == database.name + "." + table.shape.name.table)
      tables.insert(table.shape.name.table);
  }
  // At first, a table that cannot be copied is refused. Later it must not hold up the others.
  const bool is_first = tables.empty();
  for (const ListedTable& listed : list_tables(server.connection(), name)) {
    const TableName table = server.folded(listed.name);
    if (pattern.matches(table) && listed.type != "VIEW" && !tables.contains(table.table) &&
        (is_first || can_copy(server, table)))
      tables.insert(table.table);
  }
  if (tables.empty()) {
    throw UsageError(database.place,
                     fmt::format("{} shows no table to copy in {}", server.connection().name(), name),
                     "If there is one, run " + server.grant("SELECT", quote_name(name) + ".*"));
  }
  return {tables.begin(), tables.end()};
}

bool can_copy(Server& server, const TableName& name) {
  const std::string kind = kind_of_table(server.connection(), name);
  if (kind.empty() || kind == "VIEW") return false;
  if (kind == kPlainTable && !server.table(name).keys.empty()) return true;
  log::warn("{} is not copied until it is a plain table with a primary key", name.text());
  return false;
}

std::pair<std::string, std::string> keyless_text(const FollowedTable& table) {
  const auto keyless =
      std::ranges::find_if(table.shards, [](const Shard& shard) { return shard.definition.keys.empty(); });
  if (keyless == table.shards.end()) {
    return {"the tables that its pattern matches have no key in common",
            "Give them all the same primary key, or narrow the pattern."};
  }
  const TableName& name = keyless->definition.name;
  return {fmt::format("{} has no primary key, and no unique key of NOT NULL columns", name.text()),
          fmt::format("Add one, such as: ALTER TABLE {} ADD COLUMN row_id BIGINT AUTO_INCREMENT PRIMARY KEY;",
                      name.quoted())};
}

}  // namespace widen::mysql
