#include "connectors/clickhouse/view.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "connectors/clickhouse/joined_query.h"
#include "connectors/clickhouse/syntax.h"
#include "plan/joined_view.h"

namespace widen::clickhouse {
namespace {

/// A query looks up the view, and a moment later its tables. From then on it holds them, dropped or not.
void let_readers_find_their_tables() { std::this_thread::sleep_for(std::chrono::seconds(1)); }

}  // namespace

std::optional<StoredTable> View::users_table() const {
  auto named = site_.inspect(site_.settings.table);
  return named && is_widens(*named) ? std::nullopt : named;
}

bool View::exists() const { return site_.inspect(site_.settings.table).has_value(); }

bool View::exists_anywhere() const {
  return !site_.client
              .query(fmt::format("SELECT 1 FROM system.tables WHERE database = {} AND "
                                 "startsWith(comment || ' (definition ', {})",
                                 quote_text(site_.settings.database),
                                 quote_text(plain_comment() + " (definition ")))
              .empty();
}

void View::keep_current() const {
  if (!is_current(usual_tables())) create(usual_tables());
}

void View::drop() const {
  site_.client.query("DROP VIEW IF EXISTS " + site_.sql_name(site_.settings.table));
  for (const Role& role : site_.stored_roles()) {
    if (role.part >= usual_tables().size()) site_.drop(role);
  }
}

// The tables keep their names, since readers need grants on them too. A clone shares the files of its
// original, and takes a name in one step. If that step alone cannot switch readers, because the view
// changes or has several tables, they read the shadows meanwhile.
void View::publish() const {
  if (users_table()) {
    throw RunError(
        fmt::format("cannot switch {}: a table that widen did not create has taken its name.\n"
                    "  Rename or drop that table, and run the command again.",
                    site_.target.name));
  }
  const Tables usual = usual_tables();
  Tables fresh = usual;
  Tables shadows;
  for (const Role& role : site_.stored_roles()) {
    if (role.shadow == site_.target.shadow && role.part < fresh.size())
      shadows.push_back(fresh[role.part] = role);
  }
  if (!shadows.empty()) {
    const bool takes_detour = usual.size() > 1 || !is_current(fresh);
    if (takes_detour) {
      create(fresh);
      let_readers_find_their_tables();
    }
    for (const Role& shadow : shadows) {
      const std::string name = site_.storage_name(usual[shadow.part]);
      site_.change(name, fmt::format("CREATE OR REPLACE TABLE {} CLONE AS {}", site_.sql_name(name),
                                     site_.sql_name(site_.storage_name(shadow))));
    }
    if (takes_detour) {
      create(usual);
      let_readers_find_their_tables();
    }
  }
  for (const Role& role : site_.stored_roles()) {
    if (role.shadow != 0 || role.part >= usual.size()) site_.drop(role);
  }
}

void View::drop_shadows_but(uint64_t shadow) const {
  for (const Role& role : site_.stored_roles()) {
    if (role.shadow != 0 && role.shadow != shadow) site_.drop(role);
  }
}

View::Tables View::usual_tables() const {
  Tables tables(site_.target.view ? site_.target.view->parts.size() : 1);
  for (size_t part = 0; part < tables.size(); ++part) tables[part].part = part;
  return tables;
}

std::string View::query(const Tables& tables) const {
  std::vector<std::string> names;
  for (const Role& role : tables) names.push_back(site_.sql_name(site_.storage_name(role)));
  if (site_.target.view) return joined_query(site_.target, names);
  std::vector<std::string> visible;
  for (const Field& field : site_.target.columns) visible.push_back(quote_name(field.name));
  if (site_.target.hidden_key) visible.pop_back();
  return fmt::format("SELECT {} FROM {} FINAL", absl::StrJoin(visible, ", "), names[0]);
}

std::string View::plain_comment() const { return "The current rows of " + site_.storage_name({}); }

/// The server rewrites a view's query, so the comment tells which one it was. A plain view's columns do.
std::string View::comment(const Tables& tables) const {
  if (tables.size() == 1 && tables[0].shadow == 0) return plain_comment();
  return fmt::format("{} (definition {})", plain_comment(), digest(query(tables)));
}

bool View::is_widens(const StoredTable& table) const {
  return table.engine == "View" &&
         (table.comment == plain_comment() || table.comment.starts_with(plain_comment() + " (definition "));
}

bool View::is_current(const Tables& with_columns_of) const {
  const auto view = site_.inspect(site_.settings.table);
  return view && view->comment == comment(usual_tables()) &&
         std::ranges::equal(view->columns, describe_query(site_.client, query(with_columns_of)), {},
                            [](const StoredColumn& column) { return std::pair(column.name, column.type); });
}

/// Replacing takes the right to drop, so a new view is only created.
void View::create(const Tables& tables) const {
  site_.client.query(
      fmt::format("CREATE {} {} AS ({}) COMMENT {}", exists() ? "OR REPLACE VIEW" : "VIEW IF NOT EXISTS",
                  site_.sql_name(site_.settings.table), query(tables), quote_text(comment(tables))));
}

}  // namespace widen::clickhouse
