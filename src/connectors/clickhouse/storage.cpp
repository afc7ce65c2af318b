#include "connectors/clickhouse/storage.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "connectors/clickhouse/syntax.h"
#include "data/log.h"

namespace widen::clickhouse {
namespace {

constexpr const char* kOwnerPattern = R"( ?\[widen 1: state (\w+), throwaway ([01])\])";

std::string owner_mark(const Writer& writer) {
  return fmt::format("[widen 1: state {}, throwaway {:d}]", writer.state_id, writer.throwaway);
}

std::string storage_name(const std::string& table) { return "_widen_" + table; }

std::string view_comment(const std::string& table) { return "The current rows of " + storage_name(table); }

}  // namespace

bool is_widens_view(const StoredTable& table) {
  return table.engine == "View" && table.comment == view_comment(table.name);
}

void Storage::check() {
  const auto named = inspect(client_, settings_.database, settings_.table);
  named && !is_widens_view(*named) ? check_users_table(*named) : check_expressions();
}

StoredTable Storage::claim(const Writer& writer) {
  const auto named = inspect(client_, settings_.database, settings_.table);
  if (named && !is_widens_view(*named)) return claim_users_table(*named, writer);
  return claim_own_table(named.has_value(), writer);
}

std::string Storage::sql_name(const std::string& table) const {
  return quote_name(settings_.database) + '.' + quote_name(table);
}

StoredTable Storage::claim_users_table(const StoredTable& table, const Writer& writer) {
  check_users_table(table);
  const bool is_empty = client_.query(fmt::format("SELECT 1 FROM {} LIMIT 1", sql_name(table.name))).empty();
  const auto recorded = is_empty ? std::nullopt : std::optional(ownership(table));
  if (recorded && recorded->state_id.empty()) {
    refuse_table(target_, "it has rows that widen did not write, whose versions could hide new rows",
                 "Empty the table, or choose a new name.");
  }
  if (claim_table(target_.name, recorded, writer) == Claim::Replace) {
    if (!is_empty) client_.query("TRUNCATE TABLE " + sql_name(table.name));
    std::string comment = table.comment;
    RE2::GlobalReplace(&comment, kOwnerPattern, "");
    comment += (comment.empty() ? "" : " ") + owner_mark(writer);
    client_.query(fmt::format("ALTER TABLE {} MODIFY COMMENT {}", sql_name(table.name), quote_text(comment)));
    log::info("{} is your own table, so read it with FINAL", target_.name);
  }
  return table;
}

StoredTable Storage::claim_own_table(bool has_view, const Writer& writer) {
  const std::string name = storage_name(settings_.table);
  auto table = inspect(client_, settings_.database, name);
  auto recorded = table ? std::optional(ownership(*table)) : std::nullopt;
  // To its user the view is the table, so who has dropped the view has dropped the rows.
  if (recorded && !recorded->state_id.empty() && recorded->state_id != writer.state_id &&
      !is_behind_a_view()) {
    recorded.reset();
  }
  if (claim_table(target_.name, recorded, writer) == Claim::Replace) {
    check_expressions();
    if (std::exchange(has_view, false)) client_.query("DROP VIEW IF EXISTS " + sql_name(settings_.table));
    if (table) client_.query("DROP TABLE IF EXISTS " + sql_name(name));
    create_table(writer);
    table = inspect(client_, settings_.database, name);
    if (!table || !table->comment.starts_with(owner_mark(writer))) {
      throw RunError(fmt::format(
          "cannot write {}: another run is creating it.\n  Give each pipeline a table of its own.",
          target_.name));
    }
  }
  const bool is_shaped = !settings_.order_by.empty() || !settings_.partition_by.empty();
  if (is_shaped && !table.value().comment.ends_with(shape())) {
    refuse_table(target_, "it was created with another 'order-by' or 'partition-by'",
                 "Restore these options, or rebuild it: drop the table, and run with a new --state folder.");
  }
  if (!has_view) create_view();
  return table.value();
}

/// The state's id is empty if the table names none.
Ownership Storage::ownership(const StoredTable& table) {
  Ownership recorded;
  int throwaway = 0;
  if (!RE2::PartialMatch(table.comment, kOwnerPattern, &recorded.state_id, &throwaway)) return recorded;
  recorded.throwaway = throwaway != 0;
  // A step's delete markers have its version, and its rows the next.
  const auto rows = client_.query(fmt::format("SELECT max({} + {}) FROM {} SETTINGS final = 0",
                                              quote_name(table.version_column),
                                              quote_name(table.deleted_column), sql_name(table.name)));
  recorded.version = std::max(std::stoull(rows.at(0).at(0)), 1ULL) - 1;
  return recorded;
}

/// The view may have been renamed.
bool Storage::is_behind_a_view() {
  return !client_
              .query(fmt::format("SELECT 1 FROM system.tables WHERE database = {} AND comment = {}",
                                 quote_text(settings_.database), quote_text(view_comment(settings_.table))))
              .empty();
}

void Storage::check_users_table(const StoredTable& table) {
  lay_out(target_, table, ask_calendar(client_));
  if (!settings_.order_by.empty() || !settings_.partition_by.empty()) {
    refuse_table(target_, "'order-by' and 'partition-by' cannot shape a table that widen did not create",
                 "Remove these options, or choose a new name.");
  }
}

void Storage::check_expressions() {
  const std::string sample = absl::StrJoin(target_.columns, ", ", [&](std::string* out, const Field& field) {
    *out += fmt::format("materialize(defaultValueOfTypeName({})) AS {}",
                        quote_text(type_for(field.type, target_.zone)), quote_name(field.name));
  });
  for (const auto& [option, list] :
       {std::pair("order-by", settings_.order_by), std::pair("partition-by", settings_.partition_by)}) {
    try {
      if (list.empty()) continue;
      client_.query(fmt::format("DESCRIBE (SELECT {} FROM (SELECT {}))", absl::StrJoin(list, ", "), sample));
    } catch (const Refused& error) {
      const std::string_view reason = error.what();
      throw UsageError(target_.options.place(option), fmt::format("'{}' is not valid", option),
                       fmt::format("{}\nUse the query's columns and ClickHouse's functions.",
                                   reason.substr(0, reason.find(" In scope"))));
    }
  }
}

void Storage::create_table(const Writer& writer) {
  if (client_.query("EXISTS DATABASE " + quote_name(settings_.database)).at(0).at(0) == "0") {
    client_.query("CREATE DATABASE IF NOT EXISTS " + quote_name(settings_.database));
  }
  std::string columns;
  for (const Field& field : target_.columns) {
    columns += fmt::format("{} {}, ", quote_name(field.name), type_for(field.type, target_.zone));
  }
  std::vector<std::string> sorting_key = settings_.order_by;
  for (const size_t column : target_.key) {
    const std::string& name = target_.columns[column].name;
    if (std::ranges::count(sorting_key, name, unquote) == 0) sorting_key.push_back(quote_name(name));
  }
  const std::string partitions = absl::StrJoin(settings_.partition_by, ", ");
  // Rows that are confirmed are never sent again, so they must survive a loss of power.
  client_.query(fmt::format(
      "CREATE TABLE IF NOT EXISTS {} ({}_widen_version UInt64, _widen_deleted UInt8) "
      "ENGINE = ReplacingMergeTree(_widen_version, _widen_deleted) {} ORDER BY ({}) "
      "SETTINGS allow_nullable_key = 1, fsync_after_insert = 1, fsync_part_directory = 1 COMMENT {}",
      sql_name(storage_name(settings_.table)), columns,
      partitions.empty() ? "" : fmt::format("PARTITION BY ({})", partitions),
      absl::StrJoin(sorting_key, ", "), quote_text(owner_mark(writer) + shape())));
}

void Storage::create_view() {
  std::vector<std::string> visible;
  for (const Field& field : target_.columns) visible.push_back(quote_name(field.name));
  if (target_.hidden_key) visible.pop_back();
  client_.query(fmt::format("CREATE VIEW IF NOT EXISTS {} AS (SELECT {} FROM {} FINAL) COMMENT {}",
                            sql_name(settings_.table), absl::StrJoin(visible, ", "),
                            sql_name(storage_name(settings_.table)),
                            quote_text(view_comment(settings_.table))));
}

std::string Storage::shape() const {
  return fmt::format(" order-by ({}), partition-by ({})", absl::StrJoin(settings_.order_by, ", "),
                     absl::StrJoin(settings_.partition_by, ", "));
}

}  // namespace widen::clickhouse
