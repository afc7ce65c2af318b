#include "connectors/relational/ledger.h"

#include <fmt/core.h>

namespace widen::relational {

void Ledger::create() {
  if (database_.inspect("_widen_writers")) return;  // so that an existing one takes no CREATE privilege
  database_.run(fmt::format(
      "CREATE TABLE IF NOT EXISTS _widen_writers (table_name {} NOT NULL, state_id VARCHAR(64) NOT NULL, "
      "throwaway INT NOT NULL, version BIGINT NOT NULL, PRIMARY KEY (table_name, state_id))",
      database_.table_name_type()));
}

void Ledger::await_commits() {
  database_.run("UPDATE _widen_writers SET version = version WHERE " + rows_of_table());
}

std::optional<Ownership> Ledger::owner() { return first(rows_of_table()); }

std::optional<Ownership> Ledger::entry_of(const Writer& writer) { return first(row_of(writer)); }

std::vector<std::string> Ledger::tables_starting(const std::string& prefix) {
  std::vector<std::string> tables;
  for (const auto& row : database_.run("SELECT DISTINCT table_name FROM _widen_writers")) {
    if (row[0]->starts_with(prefix)) tables.push_back(*row[0]);
  }
  return tables;
}

void Ledger::forget_all() { database_.run("DELETE FROM _widen_writers WHERE " + rows_of_table()); }

void Ledger::add(const Writer& writer) {
  database_.run(fmt::format("REPLACE INTO _widen_writers VALUES ({}, {}, {:d}, {})",
                            database_.quote_text(table_), database_.quote_text(writer.state_id),
                            writer.throwaway, writer.confirmed_version));
}

void Ledger::hand_over(const std::string& table) {
  if (!owner()) return;
  Ledger(database_, table).forget_all();
  database_.run(fmt::format("UPDATE _widen_writers SET table_name = {} WHERE {}", database_.quote_text(table),
                            rows_of_table()));
}

void Ledger::record(const Writer& writer, uint64_t version) {
  database_.run(fmt::format("UPDATE _widen_writers SET version = {} WHERE {}", version, row_of(writer)));
  if (!entry_of(writer)) {
    throw RunError(fmt::format(
        "cannot write {}: another run has taken it over.\n  Give each pipeline a table of its own.", table_));
  }
}

std::string Ledger::rows_of_table() const { return "table_name = " + database_.quote_text(table_); }

std::string Ledger::row_of(const Writer& writer) const {
  return rows_of_table() + " AND state_id = " + database_.quote_text(writer.state_id);
}

std::optional<Ownership> Ledger::first(const std::string& condition) {
  const auto rows =
      database_.run("SELECT state_id, throwaway, version FROM _widen_writers WHERE " + condition);
  if (rows.empty()) return std::nullopt;
  return Ownership{rows[0][0].value(), rows[0][1] != "0", std::stoull(rows[0][2].value())};
}

}  // namespace widen::relational
