#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/binlog/position.h"
#include "connectors/mysql/connection.h"
#include "connectors/mysql/schema/charset.h"
#include "connectors/mysql/schema/table.h"
#include "data/time.h"
#include "formats/mysql/alteration.h"

namespace widen::mysql {

/// What a LostPlace ends with.
inline constexpr std::string_view kMendAndGoOn =
    "To go on from the present, run `widen verify --repair`: it reads the tables again and mends the "
    "targets.";

/// A reader's session, and what it asks about the server and its binlog. Text comes back in each column's
/// own character set, as it does in the binlog.
class Server {
 public:
  explicit Server(const Endpoint& endpoint);

  Connection& connection() { return connection_; }
  const Charset& charset(const std::string& name) { return charsets_.get(connection_, name); }
  /// A global variable, or "" if this version has none of that name.
  std::string variable(const std::string& name) const;
  /// Nothing if the server knows its zone only by an abbreviation.
  std::optional<Zone> zone() const;
  /// The spelling under which the server compares the name.
  TableName folded(TableName name) const;
  /// The statement that gives the user a privilege.
  std::string grant(std::string_view privilege, std::string_view on);

  /// Runs a query on a table, and throws LastingError with the grant to add if it may not be read.
  std::vector<Connection::Row> read(const TableName& table, const std::string& query);
  /// The table as it is now, with its defaults. It has no columns if there is none, or only a view.
  TableDefinition table(const TableName& name);
  Dialect dialect();
  /// Nothing if there is no such table.
  std::vector<ForeignKey> foreign_keys(const TableName& table);

  /// Throws RunError with all that keeps changes to `tables` out of the binlog, and how to mend it.
  void check_binlog(const std::vector<TableName>& tables);
  /// Throws LostPlace unless this server has the history up to `position`. Makes the position this server's.
  void adopt(LogPosition& position);

  /// About now: reads may see a little more than what is before it, or a little less.
  LogPosition current_position();
  /// Every transaction that a read has seen so far is before this offset.
  LogOffset end_of_log();
  /// Whether a read that starts now is sure to see every transaction before `position`. A transaction is
  /// written to the binlog, and even sent to its readers, before it becomes visible.
  bool shows(const LogPosition& position);
  /// Waits for that, and throws Unavailable if it takes long.
  void await(LogPosition position);

 private:
  std::vector<Effect> creation_of(const TableName& table);
  Connection::Row log_status();
  std::string identity() const;
  bool has_gtids() const;
  GtidSet executed_gtids();
  std::string status(const std::string& name);
  bool is_replica();
  bool shows_anonymous(const LogOffset& offset);

  Connection connection_;
  std::map<std::string, std::string> variables_;
  Charsets charsets_;
};

}  // namespace widen::mysql
