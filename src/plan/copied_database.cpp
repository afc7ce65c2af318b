// The part of Tables that turns CREATE DATABASE ... AS DATABASE into a statement for each table.

#include <fmt/core.h>
#include <re2/re2.h>

#include "plan/binder.h"
#include "plan/tables.h"

namespace widen::plan {
namespace {

sql::Path with_table(sql::Path database, const std::string& table) {
  database.push_back({table, database.back().place});
  return database;
}

sql::QueryPtr select_all(const sql::Path& table) {
  const Place& place = table[0].place;
  const sql::Select select{.place = place, .items = {{place}}, .from = {place, table}};
  return std::make_shared<const sql::Query>(sql::Query{.place = place, .selects = {select}});
}

void check_pattern(const sql::Name& pattern) {
  const RE2 expression(pattern.text, RE2::Quiet);
  if (!expression.ok()) throw UsageError(pattern.place, "wrong regular expression: " + expression.error());
}

}  // namespace

ExternalTable Tables::database_named(const sql::Path& name) const {
  if (!catalogs_.contains(name[0].text) || name.size() > 2) {
    throw UsageError(name[0].place, fmt::format("unknown catalog '{}'", dotted(name)),
                     "Declare it first, with CREATE CATALOG. Name it alone, or as catalog.database.");
  }
  ExternalTable database = in_catalog(with_table(name, "")).value();
  database.name = dotted(name);
  for (const auto& [table, position] : positions_) {
    if (table.starts_with(database.name + ".")) database.position = position;
  }
  return database;
}

std::vector<const sql::CreateTable*> Tables::expand(const sql::CopyDatabase& copy) {
  check_pattern(copy.included);
  check_pattern(copy.excluded);
  database_named(copy.name);
  ExternalTable database = database_named(copy.source);
  database.copied_tables = {copy.included.text, copy.excluded.text};
  declare_source_options(database.options);

  std::vector<const sql::CreateTable*> statements;
  for (const std::string& table : resolver_.list_tables(database)) {
    const sql::Path name = with_table(copy.source, table);
    Definition& read = find(name);
    read.table.copied_tables = database.copied_tables;
    if (read.source) builder_.plan().sources[*read.source].table.copied_tables = database.copied_tables;
    copies_.push_back(
        {.name = with_table(copy.name, table), .options = copy.options, .query = select_all(name)});
    statements.push_back(&copies_.back());
  }
  return statements;
}

}  // namespace widen::plan
