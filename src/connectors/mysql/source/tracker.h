#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "connectors/mysql/source/checkpoint.h"
#include "connectors/mysql/source/mapping.h"
#include "runtime/source.h"

namespace widen::mysql {

/// Keeps a checkpoint's tables as they stand at its position. Names are folded.
///
/// A statement in the binlog says what its table becomes. That is then checked, and all else is found out,
/// by an inspection: the server is asked for the table, and then for the end of its binlog. If no statement
/// up to there concerns the table, the answer holds there. Every table is inspected at the start.
class Tracker {
 public:
  /// Its arguments must outlive it.
  Tracker(const std::vector<MappedTable>& tables, Checkpoint& checkpoint, Server& server);

  /// Whether it is a shard, or would be one.
  bool reads(const TableName& name) const;
  bool concerns(const Effect& effect) const;
  /// Has the table inspected, unless it is about to be.
  void doubt(const TableName& name);
  void doubt_shards();
  /// Like doubt(), and passes over its changes until then.
  void lose_track(const TableName& name);
  bool is_doubted(const TableName& name) const;
  bool is_settled() const { return doubts_.empty() && !inspection_; }

  bool wants_inspection() const;
  /// The server must show all before the position.
  void inspect();
  bool is_inspecting() const { return inspection_.has_value(); }

  // These add truncations to `batch`, and return whether the pipeline must be planned again. They replace
  // the tables' shards.

  bool follow(const std::vector<Effect>& statement, int64_t commit_time, SourceBatch& batch);
  /// The position must have reached where the binlog ended after inspect().
  bool settle(SourceBatch& batch);

  /// Tells the runtime of the stale tables whose snapshots are complete.
  void report_stale(SourceBatch& batch);

 private:
  using Clock = std::chrono::steady_clock;

  FollowedTable& followed(size_t table) const { return checkpoint_.tables.at(tables_[table].table.name); }
  bool reads(size_t table, const TableName& name) const;
  bool would_copy(const TableName& name) const;
  bool concerns(const TableName& name) const;
  void doubt_again(const TableName& name);
  bool follow(size_t table, const std::vector<Effect>& statement, int64_t commit_time, SourceBatch& batch);
  /// Returns whether the shard's rows are to go.
  bool on_missing(size_t table, Shard& shard);
  void truncate(size_t table, const Shard& shard, int64_t commit_time, SourceBatch& batch) const;
  bool adopt(size_t table, FollowedTable next, Evidence evidence);

  const std::vector<MappedTable>& tables_;
  Checkpoint& checkpoint_;
  Server& server_;
  std::vector<TablePattern> copied_;

  std::set<TableName> doubts_;
  std::optional<std::map<TableName, TableDefinition>> inspection_;
  Clock::time_point next_inspection_;
  std::map<TableName, Clock::time_point> missing_since_;
  std::set<std::string> warnings_;
};

}  // namespace widen::mysql
