#pragma once

#include <vector>

#include "connectors/mysql/binlog/transactions.h"
#include "connectors/mysql/source/cascades.h"
#include "connectors/mysql/source/table_reader.h"

namespace widen::mysql {

/// Hands the binlog's changes to the tables that they concern, and stops at what it cannot follow.
class Router : public ChangeListener {
 public:
  /// Its arguments must outlive it.
  Router(std::vector<TableReader>& readers, KeyGraph& foreign_keys, Server& server);

  std::optional<size_t> watch(const TableName& table) override;
  void check_layout(size_t table, const TableMap& layout) override;
  void on_row(size_t table, const TableMap& layout, const RowChange& row, int64_t commit_time) override;
  void keep_rows() override;
  void on_statement(const LoggedStatement& statement, int64_t commit_time) override;

  const Cascades& cascades() const { return cascades_; }
  /// Drops the rows since keep_rows().
  void drop_rows();
  /// Of the changes since the last flush.
  size_t rows() const { return rows_ + cascades_.size(); }
  size_t bytes() const { return bytes_; }
  /// A table was truncated, so nothing more may be added before a flush.
  bool must_flush() const { return !truncations_.empty(); }
  /// Moves all that the readers have collected to `batch`.
  void flush(SourceBatch& batch);

 private:
  struct Watched {
    TableName name;
    std::vector<TableReader*> readers;
    Cascades::Parent cascades;
  };

  std::vector<Effect> parse(const LoggedStatement& statement);
  void check_pattern(const TableName& table) const;
  /// What the effect would do to the reader's table that cannot be followed, or "".
  std::string_view harm(const Effect& effect, const TableReader& reader);

  std::vector<TableReader>& readers_;
  KeyGraph& foreign_keys_;
  Server& server_;
  Cascades cascades_;
  std::vector<Watched> watched_;

  /// Readers, with the number of rows that each had before.
  std::vector<std::pair<TableReader*, size_t>> undo_;
  size_t kept_cascades_ = 0;
  std::vector<TableChanges> truncations_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
};

}  // namespace widen::mysql
