#pragma once

#include <map>
#include <optional>
#include <vector>

#include "connectors/mysql/binlog/transactions.h"
#include "connectors/mysql/source/cascades.h"
#include "connectors/mysql/source/table_reader.h"
#include "connectors/mysql/source/tracker.h"

namespace widen::mysql {

/// Hands the binlog's rows to the readers that they concern, and its statements to the tracker.
class Router : public ChangeListener {
 public:
  /// Its arguments must outlive it.
  Router(const std::vector<MappedTable>& tables, Checkpoint& checkpoint, Tracker& tracker, Server& server);

  std::optional<size_t> watch(const TableName& table) override;
  void check_layout(size_t table, const TableMap& layout) override;
  void on_row(size_t table, const TableMap& layout, const RowChange& row, int64_t commit_time) override;
  void keep_rows() override;
  void on_unknown_rows(const std::optional<TableName>& table, std::string_view cause) override;
  bool on_statement(const LoggedStatement& statement, int64_t commit_time, bool in_transaction) override;

  /// A reader for each shard. It must be called after the shards were replaced, with nothing collected.
  void make_readers();
  /// The one whose snapshot is to go on, if any can.
  TableReader* next_to_read();

  /// Drops the rows since keep_rows().
  void drop_rows();
  /// Of the changes since the last flush.
  size_t rows() const { return rows_ + cascades_->size(); }
  size_t bytes() const { return bytes_; }
  /// Moves all that the readers have collected to `batch`.
  void flush(SourceBatch& batch);

  /// A statement waits for the rows before it to be flushed.
  bool has_statement() const { return !statement_.empty(); }
  /// See Tracker::follow().
  bool follow_statement(SourceBatch& batch);

 private:
  struct Watched {
    TableName name;
    std::vector<TableReader*> readers;
    Cascades::Parent cascades;
  };

  std::vector<Effect> parse(const LoggedStatement& statement);
  void refuse_write(const Effect& write) const;
  void follow_foreign_keys(const std::vector<Effect>& statement);

  const std::vector<MappedTable>& tables_;
  Checkpoint& checkpoint_;
  Tracker& tracker_;
  Server& server_;
  std::vector<TableReader> readers_;
  std::optional<Cascades> cascades_;
  std::vector<Watched> watched_;
  /// How many columns the rows of a table last had, where that is more than its definition has.
  std::map<TableName, size_t> widths_;

  /// Readers, with the number of rows that each had before.
  std::vector<std::pair<TableReader*, size_t>> undo_;
  size_t kept_cascades_ = 0;
  size_t rows_ = 0;
  size_t bytes_ = 0;
  std::vector<Effect> statement_;
  int64_t statement_time_ = 0;
};

}  // namespace widen::mysql
