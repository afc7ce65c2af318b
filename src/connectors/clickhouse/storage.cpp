#include "connectors/clickhouse/storage.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/clickhouse/alteration.h"
#include "connectors/clickhouse/definition.h"
#include "connectors/clickhouse/grants.h"
#include "connectors/clickhouse/shards.h"
#include "connectors/clickhouse/syntax.h"
#include "data/log.h"

namespace widen::clickhouse {
namespace {

/// Only a row that was inserted by hand has a higher version, and widen's might never overtake it.
constexpr uint64_t kHighestVersion = uint64_t{1} << 62;

/// It errs towards yes: a name that needs quotes has several spellings.
bool may_name(const std::vector<std::string>& expressions, const std::string& column) {
  const bool is_plain =
      std::ranges::all_of(column, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  return std::ranges::any_of(expressions, [&](const std::string& expression) {
    return !is_plain || expression.find(column) != std::string::npos;
  });
}

}  // namespace

void Storage::check() const {
  check_grants(site_);
  const auto table = users_table();
  if (!table) return check_shape(site_);
  if (table->shards) check_shards(site_, *table);
  check_users_table(*table);
}

StoredTable Storage::claim(const Writer& writer, const std::string& change, const Calendar& calendar) const {
  if (const auto found = users_table()) {
    const StoredTable table = claim_users_table(*found, writer);
    return alter_users_table(site_, table, change) ? site_.inspect(table.name).value() : table;
  }
  const Role role = site_.role();
  const std::string name = site_.storage_name(role);
  if (!site_.target.earlier_names.empty() || writer.takes_over) site_.client.settle(site_.sql_name(name));
  if (role.shadow != 0) view_.drop_shadows_but(role.shadow);
  StoredTable table = claim_own_table(writer);
  if (alter_own_table(site_, table, writer, change, calendar)) table = site_.inspect(name).value();
  // The options and the view may already be those of the tables to come.
  if (role.shadow == 0 && site_.target.earlier_names.empty() && is_being_rebuilt(writer)) return table;
  if (role.shadow == 0 && role.part == 0) view_.keep_current();
  if (!has_shape(table, site_.settings) && !writer.takes_over) {
    throw NotOurs(
        fmt::format("cannot write {}: it was created with another 'order-by' or 'partition-by'.\n"
                    "  Restore these options, or apply them with `widen rebuild`.",
                    site_.target.name));
  }
  return table;
}

std::optional<StoredTable> Storage::find_readable() const {
  if (auto table = users_table()) return table;
  if (site_.target.shadow == 0 && site_.role().part == 0 && !view_.exists()) return std::nullopt;
  return site_.inspect(site_.storage_name(site_.role()));
}

std::vector<size_t> Storage::columns_that_may_place_rows() const {
  const TargetTable& target = site_.target;
  auto table = users_table();
  if (!table) table = site_.inspect(site_.storage_name(site_.role()));
  const auto places_rows = [&](const std::string& name) {
    const StoredColumn* column = table ? table->find(name) : nullptr;
    return column != nullptr && column->places_rows;
  };
  std::vector<size_t> columns;
  for (size_t c = 0; c < target.columns.size(); ++c) {
    const std::string& name = target.columns[c].name;
    if (std::ranges::count(target.key, c) == 0 &&
        (places_rows(name) || may_name(site_.settings.order_by, name) ||
         may_name(site_.settings.partition_by, name)))
      columns.push_back(c);
  }
  return columns;
}

StoredTable Storage::claim_users_table(const StoredTable& table, const Writer& writer) const {
  if (table.shards) check_shards(site_, table);
  if (site_.target.earlier_names.empty() || table.version_column.empty()) check_users_table(table);
  const std::string name = site_.sql_name(table.name);
  const bool is_empty = site_.client.query(fmt::format("SELECT 1 FROM {} LIMIT 1", name)).empty();
  const auto recorded = is_empty ? std::nullopt : std::optional(ownership(table));
  if (recorded && recorded->state_id.empty()) {
    refuse_table(site_.target, "it has rows that widen did not write, whose versions could hide new rows",
                 "Empty the table, or choose a new name.");
  }
  const Claim claim = claim_table(site_.target.name, recorded, writer);
  if (claim == Claim::Replace) {
    if (!is_empty && table.shards) {
      refuse_table(site_.target, "it has the rows of an earlier run, and TRUNCATE would not reach its shards",
                   "Empty its table on every shard, or keep the state with --state.");
    }
    if (!is_empty) site_.client.query("TRUNCATE TABLE " + name);
    log::info("{} is your own table, so read it with FINAL", site_.target.name);
  }
  return claim == Claim::Resume ? table : take_over(table, writer);
}

StoredTable Storage::claim_own_table(const Writer& writer) const {
  const Role role = site_.role();
  const auto table = site_.inspect(site_.storage_name(role));
  auto recorded = table ? std::optional(ownership(*table)) : std::nullopt;
  if (role.shadow != 0) {
    // All that an unconfirmed shadow has will come again, if it is this state's at all.
    if (writer.confirmed_version == 0) recorded.reset();
  } else if (recorded && !recorded->state_id.empty() && recorded->state_id != writer.state_id &&
             !view_.exists_anywhere()) {
    recorded.reset();  // to its user the view is the table, so who has dropped the view has dropped the rows
  }
  switch (claim_table(site_.target.name, recorded, writer)) {
    case Claim::Resume:
      return table.value();
    case Claim::TakeOver:
      return take_over(table.value(), writer);
    case Claim::Replace:
      break;
  }
  check_shape(site_);
  if (role.shadow == 0 && role.part == 0 && view_.exists()) view_.drop();
  if (table) site_.drop(role);
  return create_table(writer);
}

bool Storage::is_being_rebuilt(const Writer& writer) const {
  const auto is_our_shadow = [&](const Role& role) {
    const auto table = role.shadow != 0 ? site_.inspect(site_.storage_name(role)) : std::nullopt;
    return table && read_mark(table->comment).value_or(Mark()).state_id == writer.state_id;
  };
  return std::ranges::any_of(site_.stored_roles(), is_our_shadow) && view_.exists();
}

StoredTable Storage::create_table(const Writer& writer) const {
  const std::string database = quote_name(site_.settings.database);
  if (site_.client.query("EXISTS DATABASE " + database).at(0).at(0) == "0")
    site_.client.query("CREATE DATABASE IF NOT EXISTS " + database);
  const std::string name = site_.storage_name(site_.role());
  site_.client.query(
      fmt::format("CREATE TABLE IF NOT EXISTS {} {}", site_.sql_name(name),
                  table_definition(site_, new_columns(site_.target), {writer.state_id, writer.throwaway})));
  const auto table = site_.inspect(name);
  if (!table || read_mark(table->comment).value_or(Mark()).state_id != writer.state_id) {
    throw RunError(
        fmt::format("cannot write {}: another run is creating it.\n  Give each pipeline a table of its own.",
                    site_.target.name));
  }
  return *table;
}

StoredTable Storage::take_over(StoredTable table, const Writer& writer) const {
  const std::string name = site_.sql_name(table.name);
  if (ownership(table).version >= kHighestVersion) {
    site_.change(table.name, fmt::format("ALTER TABLE {} DELETE WHERE {} >= {}", name,
                                         quote_name(table.version_column), kHighestVersion));
  }
  const auto earlier = read_mark(table.comment);
  if (earlier && earlier->state_id == writer.state_id && earlier->throwaway == writer.throwaway) return table;
  table.comment = with_mark(table.comment, {writer.state_id, writer.throwaway});
  site_.client.query(fmt::format("ALTER TABLE {} MODIFY COMMENT {}", name, quote_text(table.comment)));
  return table;
}

/// The state's id is empty if the table names none.
Ownership Storage::ownership(const StoredTable& table) const {
  const Mark mark = read_mark(table.comment).value_or(Mark());
  if (table.version_column.empty()) return {mark.state_id, mark.throwaway};
  // A step's delete markers have its version, and its rows the next.
  const auto rows =
      site_.client.query(fmt::format("SELECT max(least(greatest({}, 0), {}) + {}) FROM {} SETTINGS final = 0",
                                     quote_name(table.version_column), kHighestVersion + 1,
                                     quote_name(table.deleted_column), site_.sql_name(table.name)));
  return {mark.state_id, mark.throwaway,
          std::max<uint64_t>(std::stoull(rows.at(0).at(0)), mark.least_version + 1) - 1};
}

/// A shadow is always widen's.
std::optional<StoredTable> Storage::users_table() const {
  auto table = site_.target.shadow == 0 ? view_.users_table() : std::nullopt;
  if (table && site_.target.view) {
    refuse_table(site_.target, "'join-at' = 'query' needs the name for a view, but your own table has it",
                 "Remove the option, or choose a new name.");
  }
  return table;
}

void Storage::check_users_table(const StoredTable& table) const {
  lay_out(site_.target, table, ask_calendar(site_.client));
  if (site_.settings.is_shaped()) {
    refuse_table(site_.target, "'order-by' and 'partition-by' cannot shape a table that widen did not create",
                 "Remove these options, or choose a new name.");
  }
}

}  // namespace widen::clickhouse
