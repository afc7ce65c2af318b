#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/source/collected.h"
#include "connectors/mysql/source/decoder.h"
#include "connectors/mysql/source/mapping.h"
#include "runtime/source.h"

namespace widen::mysql {

/// Collects one shard's rows for the next batch: perhaps a chunk of its snapshot, and then changes.
class TableReader {
 public:
  /// Its arguments must outlive it. `number` is the table's among those of its source.
  TableReader(size_t number, const MappedTable& mapped, FollowedTable& followed, Shard& shard,
              Server& server);

  size_t number() const { return number_; }
  /// MySQL's name for the shard, folded.
  const TableName& name() const { return mapping_.definition.name; }
  const SourceTable& table() const { return table_; }
  const TableMapping& mapping() const { return mapping_; }
  const SnapshotProgress& progress() const { return shard_.snapshot; }
  bool is_followed() const { return shard_.state == Shard::State::Followed; }
  bool is_only_shard() const { return followed_.shards.size() == 1; }
  /// Whether any of its rows are passed on, or about to be.
  bool has_begun() const { return progress().complete || !progress().cursor.empty() || next_progress_; }
  /// Has the table read again, if any rows of this shard were read.
  void mark_stale(std::string_view cause);
  /// Of what is collected.
  size_t rows() const { return kinds_.size(); }

  /// Reads the rows that follow those read so far. Nothing may be collected yet.
  void read_chunk();
  /// Limits the snapshot to the rows whose changes a reader with that progress passes on.
  void limit_to(const SnapshotProgress& other);
  /// The chunk will be left out of the batch, and read again.
  void abandon_chunk() { next_progress_.reset(); }

  /// Whether rows in this layout have the shard's columns, and perhaps more.
  bool can_read(const TableMap& layout) const;
  /// `place` is the change's number in the batch, from 1.
  void add(const TableMap& layout, const RowChange& row, int64_t commit_time, uint32_t place);
  /// One row: a value from another table, read as if it were in the declared column, which must be needed.
  /// Null if it cannot be.
  ColumnPtr read_as(size_t column, const Cell& cell, const CellFormat& format);
  /// Drops what was added after the first `rows`.
  void keep_first(size_t rows);

  /// Gives up what is collected, and updates the progress. `passed` is set to which of the collected rows
  /// are in the result. `batch` gets the counts and the bad records.
  Collected flush(SourceBatch& batch, Selection& passed);

 private:
  enum class RowKind : uint8_t { Snapshot, Insert, Update, Delete };

  struct Input {
    /// Its numbers in the pipeline's table and in MySQL's.
    size_t declared;
    size_t stored;
    ColumnDecoder decoder;
    Column values;
    /// What an insert that leaves the column out has, if that is known.
    ColumnPtr default_value;
    /// In MariaDB, the columns that it is computed from, since an update may leave out a virtual one.
    std::vector<size_t> computed_from;
    /// See Gaps::marks. It ends at the last gap.
    Column marks{Physical::String};
  };

  const Input& key_input(size_t part) const;
  std::string chunk_query(std::vector<size_t>& key_positions) const;
  void append(const TableMap& layout, const RowChange& row, RowKind kind);
  bool append_left_out(Input& input, const RowChange& row, RowKind kind);
  std::optional<Int128> last_key(const SnapshotProgress& progress) const;
  Selection rows_to_pass() const;
  Gaps take_gaps();
  ColumnPtr metadata(const ColumnMapping& column, SelectionView rows) const;

  size_t number_;
  const SourceTable& table_;
  TableMapping mapping_;
  FollowedTable& followed_;
  Shard& shard_;
  Server& server_;

  std::vector<Input> inputs_;
  /// MySQL's numbers of the columns in the declared key.
  std::vector<size_t> key_columns_;
  Buffer<RowKind> kinds_;
  Buffer<int64_t> commit_times_;
  Buffer<uint32_t> places_;
  /// It ends at the last row that has a gap.
  Buffer<Gaps::Basis> bases_;

  size_t chunk_rows_;
  /// A condition in SQL.
  std::string limit_ = "TRUE";
  /// What the progress becomes with the chunk that is collected.
  std::optional<SnapshotProgress> next_progress_;
};

void add_progress(const FollowedTable& table, Progress& progress);

}  // namespace widen::mysql
