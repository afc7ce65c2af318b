#pragma once

#include <absl/container/node_hash_map.h>

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "connectors/mysql/binlog/position.h"
#include "connectors/mysql/binlog/rows.h"
#include "formats/mysql/tokens.h"

namespace widen::mysql {

/// A statement that the binlog holds as text.
struct LoggedStatement {
  std::string_view sql;
  std::string_view database;
  Quoting quoting;
  /// The number of a collation of the character set that `sql` is in, or 0.
  unsigned collation = 0;
};

/// Takes what the binlog says happened. It throws RunError for what it cannot follow.
class ChangeListener {
 public:
  virtual ~ChangeListener() = default;

  /// A number of its own choice for a table whose rows it wants. Asked again after DDL.
  virtual std::optional<size_t> watch(const TableName& table) = 0;
  virtual void check_layout(size_t table, const TableMap& layout) = 0;

  virtual void on_row(size_t table, const TableMap& layout, const RowChange& row, int64_t commit_time) = 0;
  /// The position has moved past the rows so far. Those that come after a failure are to be dropped.
  virtual void keep_rows() = 0;
  /// Rows of the table, or of any table, have changed, and it cannot be told how.
  virtual void on_unknown_rows(const std::optional<TableName>& table, std::string_view cause) = 0;
  /// Returns whether the position is to stay before it until pass_statement(). It cannot if the statement
  /// is in a transaction, as in CREATE TABLE ... SELECT.
  virtual bool on_statement(const LoggedStatement& statement, int64_t commit_time, bool in_transaction) = 0;
};

/// Turns events into committed changes, and keeps the position that follows them. A transaction's rows are
/// held back until its commit, unless they outgrow memory; the position then counts those passed on.
class TransactionReader {
 public:
  TransactionReader(LogPosition from, ChangeListener& listener);

  void read(const Event& event);
  /// Must come before the next event if the listener has asked for it.
  void pass_statement();
  /// Makes it ask the listener about each table again. It must be between two transactions.
  void forget_tables() { tables_.clear(); }
  const LogPosition& position() const { return position_; }
  /// Whether the server has accepted the position, and shown which file it is in.
  bool has_started() const { return has_started_; }
  bool has_reached(const LogOffset& offset) const { return has_started_ && position_.at.reaches(offset); }

 private:
  struct MappedTable {
    /// The body of the event, to tell when it comes again.
    std::string event;
    std::optional<size_t> watched;
    /// It has only the name unless the table is watched.
    TableMap layout;
  };

  void read_outside_rows(const Event& event);
  void open_file(const Event& description);
  void begin(const Event& event);
  void read_statement(const LoggedStatement& statement);
  void read_xa(Tokens& statement);
  void roll_back_to(const std::string& savepoint);
  void prepare(const Event& event);
  void commit();

  const MappedTable& map_table(const Event& event);
  const MappedTable& table_of(const Event& rows) const;
  void read_rows(Event event);
  void hold(const Event& event);
  /// Passes the held rows to the listener.
  void release();
  bool resumes() const;
  int64_t commit_time() const { return std::max(position_.commit_time, start_.commit_time); }

  LogPosition position_;
  /// What was stored about the file that reading goes on in.
  const std::pair<std::string, uint32_t> resumed_file_;
  ChangeListener& listener_;
  absl::node_hash_map<uint64_t, MappedTable> tables_;
  RowsReader rows_;
  /// Of the end of the last event.
  uint64_t offset_ = 0;
  bool has_started_ = false;

  bool in_transaction_ = false;
  TransactionStart start_;
  bool may_replace_ = false;
  std::string held_;
  uint64_t released_bytes_ = 0;
  uint64_t released_rows_ = 0;
  /// With the number of bytes that were held or released before each.
  std::vector<std::pair<std::string, uint64_t>> savepoints_;
  std::string xid_;
  /// See PreparedTransaction.
  std::set<TableName> left_out_;
};

}  // namespace widen::mysql
