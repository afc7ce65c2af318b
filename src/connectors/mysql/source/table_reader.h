#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/source/checkpoint.h"
#include "connectors/mysql/source/decoder.h"
#include "connectors/mysql/source/mapping.h"
#include "runtime/source.h"

namespace widen::mysql {

/// A table of the pipeline, with where it is read from.
struct MappedTable {
  SourceTable table;
  TableMapping mapping;
};

/// Collects one table's rows for the next batch: perhaps a chunk of its snapshot, and then changes.
class TableReader {
 public:
  /// Its arguments must outlive it. `progress` is empty for a table that is new. Throws RunError if the
  /// table is no longer the one that `progress` or the plan knows.
  TableReader(size_t number, const MappedTable& mapped, TableProgress& progress, Server& server);

  /// MySQL's name for the table, folded.
  const TableName& name() const { return name_; }
  const SourceTable& table() const { return table_; }
  const TableMapping& mapping() const { return mapping_; }
  const TableProgress& progress() const { return progress_; }
  /// Whether any of its rows are passed on, or about to be.
  bool has_begun() const { return progress_.complete || !progress_.cursor.empty() || next_progress_; }
  /// Of what is collected.
  size_t rows() const { return kinds_.size(); }

  /// Reads the rows that follow those read so far. Nothing may be collected yet.
  void read_chunk();
  /// The chunk will be left out of the batch, and read again.
  void abandon_chunk() { next_progress_.reset(); }

  /// Throws RunError unless rows in this layout can be read.
  void check_layout(const TableMap& layout);
  void add(const TableMap& layout, const RowChange& row, int64_t commit_time);
  /// One row: a value from another table, read as if it were in the declared column, which must be needed.
  ColumnPtr read_as(size_t column, const Cell& cell, const CellFormat& format);
  /// Drops what was added after the first `rows`.
  void keep_first(size_t rows);

  /// Moves what is collected to `batch`, and updates the progress. Returns which of the collected rows
  /// are in the batch.
  Selection flush(SourceBatch& batch);

 private:
  enum class RowKind : uint8_t { Snapshot, Insert, Update, Delete };

  struct Input {
    /// Its numbers in the pipeline's table and in MySQL's.
    size_t declared;
    size_t stored;
    ColumnDecoder decoder;
    Column values;
  };

  void check_unchanged() const;
  const Input& key_input(size_t part) const;
  std::string chunk_query(std::vector<size_t>& key_positions) const;
  void append(const TableMap& layout, std::span<const Cell> cells, RowKind kind, int64_t commit_time);
  Selection rows_to_pass() const;
  ColumnPtr metadata(ColumnMapping::Origin origin, SelectionView rows) const;

  size_t number_;
  TableName name_;
  const SourceTable& table_;
  const TableMapping& mapping_;
  TableProgress& progress_;
  Server& server_;

  std::vector<Input> inputs_;
  /// MySQL's numbers of the columns in the declared key.
  std::vector<size_t> key_columns_;
  Buffer<RowKind> kinds_;
  Buffer<int64_t> commit_times_;

  size_t chunk_rows_;
  /// What `progress_` becomes with the chunk that is collected.
  std::optional<TableProgress> next_progress_;
};

}  // namespace widen::mysql
