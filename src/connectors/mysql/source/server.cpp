#include "connectors/mysql/source/server.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <mysqld_error.h>

#include <algorithm>
#include <thread>

#include "runtime/source.h"

#include "connectors/mysql/grants.h"
#include "data/log.h"

namespace widen::mysql {
namespace {

enum LogStatus { kFile, kOffset, kLoggedDatabases, kIgnoredDatabases };

bool lists(const std::string& names, const std::string& name) {
  return absl::StrContains("," + names + ",", "," + name + ",");
}

/// A stop that outlasts the binlog loses changes, and a stop may last a weekend.
void warn_of_short_retention(Server& server) {
  constexpr double kDay = 86'400;
  const auto number = [&](const std::string& name) { return std::atof(server.variable(name).c_str()); };
  const double stated = number("binlog_expire_logs_seconds");
  const double seconds = stated > 0 ? stated : kDay * number("expire_logs_days");
  if (seconds == 0 || seconds >= 3 * kDay || server.variable("binlog_expire_logs_auto_purge") == "OFF")
    return;
  log::warn(
      "{} keeps its binlog for only {:.3g} h, so a longer stop would lose changes.\n"
      "  Run SET GLOBAL {}; and put it in the configuration file too.",
      server.connection().name(), seconds / 3600,
      stated > 0 ? "binlog_expire_logs_seconds = 604800" : "expire_logs_days = 7");
}

}  // namespace

Server::Server(const Endpoint& endpoint) : connection_(endpoint) {
  connection_.execute(
      "SET character_set_results = binary, sql_mode = '', sql_quote_show_create = 1, sql_big_selects = 1, "
      "max_sort_length = 4096, wait_timeout = 28800");
  connection_.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  for (const Connection::Row& row : connection_.query(
           "SHOW GLOBAL VARIABLES WHERE variable_name LIKE 'binlog%' OR variable_name LIKE '%time_zone' OR "
           "variable_name IN ('log_bin', 'log_slave_updates', 'log_replica_updates', 'gtid_mode', "
           "'server_id', 'expire_logs_days', "
           "'server_uuid', 'lower_case_table_names', 'innodb_native_foreign_keys')")) {
    variables_[row[0]] = row[1];
  }
}

std::string Server::variable(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? "" : found->second;
}

std::optional<Zone> Server::zone() const {
  if (variable("time_zone") != "SYSTEM") return Zone::named(variable("time_zone"));
  // Any other abbreviation is shared by zones with different rules: "GMT" is also London in winter.
  return variable("system_time_zone") == "UTC" ? std::optional(Zone()) : std::nullopt;
}

TableName Server::folded(TableName name) const {
  if (variable("lower_case_table_names") == "0") return name;
  return {absl::AsciiStrToLower(name.database), absl::AsciiStrToLower(name.table)};
}

std::string Server::grant(std::string_view privilege, std::string_view on) {
  return grant_statement(connection_, privilege, on);
}

std::vector<Connection::Row> Server::read(const TableName& table, const std::string& query) {
  try {
    return connection_.query(query);
  } catch (const LastingError& error) {
    if (error.code == ER_NO_SUCH_TABLE || error.code == ER_BAD_DB_ERROR) return {};
    if (error.code != ER_TABLEACCESS_DENIED_ERROR && error.code != ER_COLUMNACCESS_DENIED_ERROR) throw;
    throw LastingError(
        fmt::format("the user may not read all of {}, which is read or has changes that cascade to a table "
                    "that is.\n  Run {}",
                    table.text(), grant("SELECT", table.quoted())),
        error.code);
  }
}

std::vector<Effect> Server::creation_of(const TableName& table) {
  const std::vector<Connection::Row> rows = read(table, "SHOW CREATE TABLE " + table.quoted());
  return rows.empty() ? std::vector<Effect>() : effects_of(Tokens(rows[0].at(1)), table.database);
}

TableDefinition Server::table(const TableName& name) {
  // A grant of only some columns would hide the others from the catalog, but not from the binlog.
  read(name, fmt::format("SELECT * FROM {} LIMIT 0", name.quoted()));
  const std::string kind = kind_of_table(connection_, name);
  if (kind.empty() || kind == "VIEW") return {name};
  if (kind != kPlainTable) {
    throw RunError(
        fmt::format("{} is of the kind {}, whose changes the binlog does not show as such.\n"
                    "  Read plain tables only.",
                    name.text(), kind));
  }
  TableDefinition table{name};
  try {
    table = load_table(connection_, name);
  } catch (const LastingError& error) {
    if (error.code != ER_NO_SUCH_TABLE && error.code != ER_BAD_DB_ERROR) throw;
  }
  // Each server's catalog spells defaults in a way of its own.
  for (ColumnDefinition& column : table.columns) column.default_value.kind = Default::Kind::Unknown;
  for (const Effect& effect : creation_of(name)) {
    for (const ColumnEdit& edit : effect.alteration.columns) {
      const std::optional<size_t> column = table.find(edit.new_name);
      if (column && edit.definition) table.columns[*column].default_value = edit.definition->default_value;
    }
  }
  return table;
}

Dialect Server::dialect() {
  const auto collation_of = [this](const std::string& charset, const std::string& database) {
    if (charset == "utf8mb3") return charset + "_general_ci";  // older servers do not list this name
    if (!charset.empty()) {
      return connection_.value(
          "SELECT default_collate_name FROM information_schema.character_sets WHERE character_set_name = " +
          connection_.quote(charset));
    }
    const std::string collation = connection_.value(
        "SELECT default_collation_name FROM information_schema.schemata WHERE schema_name = " +
        connection_.quote(database));
    return newest_spelling(collation.empty() ? connection_.value("SELECT @@global.collation_server")
                                             : collation);
  };
  return {collation_of, connection_.is_mariadb()};
}

// MariaDB's catalog hides foreign keys from a user who may only read.
std::vector<ForeignKey> Server::foreign_keys(const TableName& table) {
  std::vector<ForeignKey> keys;
  for (const Effect& effect : creation_of(table)) {
    if (effect.kind == Effect::Kind::AddForeignKey) keys.push_back(effect.foreign_key);
  }
  return keys;
}

void Server::check_binlog(const std::vector<TableName>& tables) {
  std::vector<std::string> faults;
  if (variable("log_bin") != "ON")
    faults.emplace_back("It has no binlog. Start it with --log-bin --server-id=1.");
  warn_of_short_retention(*this);
  if (variable("binlog_format") != "ROW") {
    faults.push_back(
        fmt::format("binlog_format is {}. Run SET GLOBAL binlog_format = 'ROW'; put it in the configuration "
                    "file too, and let the writers connect again.",
                    variable("binlog_format")));
  }
  if ((variable("log_slave_updates") == "OFF" || variable("log_replica_updates") == "OFF") && is_replica()) {
    faults.emplace_back("It does not log the changes that it replicates. Start it with --log-slave-updates.");
  }
  try {
    const Connection::Row status = variable("log_bin") == "ON" ? log_status() : Connection::Row(4);
    const auto left_out = std::ranges::find_if(tables, [&](const TableName& table) {
      return status[kLoggedDatabases].empty() ? lists(status[kIgnoredDatabases], table.database)
                                              : !lists(status[kLoggedDatabases], table.database);
    });
    if (left_out != tables.end()) {
      faults.push_back(
          fmt::format("It does not log the database {}. Change --binlog-do-db or --binlog-ignore-db.",
                      left_out->database));
    }
  } catch (const LastingError& error) {
    if (error.code != ER_SPECIFIC_ACCESS_DENIED_ERROR) throw;
    faults.push_back("The user may not ask for its position. Run " +
                     grant("REPLICATION CLIENT, REPLICATION SLAVE", "*.*"));
  }
  if (faults.empty()) return;
  throw RunError(fmt::format("cannot follow the binlog of {}:\n  {}", connection_.name(),
                             absl::StrJoin(faults, "\n  ")));
}

void Server::adopt(LogPosition& position) {
  const bool same_server = position.server == identity();
  const auto refuse = [&](std::string_view cause) {
    return LostPlace(fmt::format("cannot go on with {}: {}.\n  Use the server that was read before. {}",
                                 connection_.name(), cause, kMendAndGoOn));
  };
  if (!same_server && !position.gtids) {
    throw refuse("it is another server, and without GTIDs the position in the binlog does not carry over");
  }
  if (position.gtids && !has_gtids()) throw refuse("its gtid_mode is not ON");
  // The same server says itself, when asked for its binlog, if it has lost transactions.
  if (!same_server) {
    const GtidSet executed = executed_gtids();
    if (!executed.shares_an_origin_with(*position.gtids)) {
      throw refuse("it is another server, and no replica of the one that was read");
    }
    if (!executed.contains(*position.gtids)) {
      throw Unavailable(connection_.name() +
                        " does not yet have all the transactions that were read from another server");
    }
    position.file_created = 0;
  }
  position.server = identity();
}

LogPosition Server::current_position() {
  LogPosition position{identity()};
  if (has_gtids()) position.gtids = executed_gtids();
  position.at = end_of_log();  // last, so that it lies after all those
  return position;
}

LogOffset Server::end_of_log() {
  const Connection::Row status = log_status();
  return {status[kFile], std::stoull(status[kOffset])};
}

bool Server::shows(const LogPosition& position) {
  if (connection_.is_mariadb()) {
    // MariaDB sets these, and commits to the engines, under one lock.
    const std::vector<Connection::Row> rows = connection_.query("SHOW STATUS LIKE 'binlog_snapshot_%'");
    return LogOffset{rows.at(0)[1], std::stoull(rows.at(1)[1])}.reaches(position.at);
  }
  // MySQL adds a GTID to this set only after the engine's commit.
  if (position.gtids) return executed_gtids().contains(*position.gtids);
  return shows_anonymous(position.at);
}

void Server::await(LogPosition position) {
  using namespace std::chrono_literals;
  if (position.server != identity()) return adopt(position);
  for (const auto deadline = std::chrono::steady_clock::now() + 5s; !shows(position);
       std::this_thread::sleep_for(1ms)) {
    if (std::chrono::steady_clock::now() > deadline)
      throw Unavailable(connection_.name() +
                        " does not yet show all the changes that were read from its binlog");
  }
}

// MySQL counts the transactions without a GTID from when they are logged until the engine has committed
// them. It commits in the order of the log, so those are the log's last ones. A new file is begun only
// when all in the old one are committed.
bool Server::shows_anonymous(const LogOffset& offset) {
  const auto in_flight = [&] {
    return std::stoull(status("Ongoing_anonymous_transaction_count")) +
           (variable("gtid_mode") == "OFF" ? 0
                                           : connection_.value("SELECT LENGTH(@@global.gtid_owned)") != "0");
  };
  if (in_flight() == 0 || end_of_log().file != offset.file) return true;
  if (variable("binlog_order_commits") != "ON" || variable("gtid_mode") != "OFF") return false;
  enum { kEventType = 2 };
  size_t later = 0;
  connection_.stream(fmt::format("SHOW BINLOG EVENTS IN {} FROM {} LIMIT 10000",
                                 connection_.quote(offset.file), offset.offset),
                     [&](Connection::RowView row) { later += row[kEventType] == "Anonymous_Gtid" ? 1 : 0; });
  return in_flight() <= later;
}

Connection::Row Server::log_status() {
  const bool renamed = !connection_.is_mariadb() && connection_.version() >= 80200;
  std::vector<Connection::Row> rows =
      connection_.query(renamed ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS");
  if (rows.empty()) throw RunError(connection_.name() + " has no binlog");
  return std::move(rows[0]);
}

std::string Server::identity() const {
  return variable(connection_.is_mariadb() ? "server_id" : "server_uuid");
}

bool Server::has_gtids() const { return connection_.is_mariadb() || variable("gtid_mode") == "ON"; }

GtidSet Server::executed_gtids() {
  return GtidSet(connection_.value(connection_.is_mariadb() ? "SELECT @@global.gtid_binlog_pos"
                                                            : "SELECT @@global.gtid_executed"));
}

std::string Server::status(const std::string& name) {
  return connection_.query("SHOW GLOBAL STATUS LIKE " + connection_.quote(name)).at(0)[1];
}

bool Server::is_replica() {
  if (connection_.is_mariadb()) return status("Slaves_running") != "0";
  try {
    return !connection_.query(connection_.version() >= 80022 ? "SHOW REPLICA STATUS" : "SHOW SLAVE STATUS")
                .empty();
  } catch (const LastingError& error) {
    if (error.code != ER_SPECIFIC_ACCESS_DENIED_ERROR) throw;
    return false;  // the missing grant is reported, and this is asked again once it is there
  }
}

}  // namespace widen::mysql
