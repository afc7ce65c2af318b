#pragma once

#include <vector>

#include "connectors/mysql/source/cascade_plan.h"

namespace widen::mysql {

/// Collects the changes to parent rows that foreign keys carry into the tables that are read. Before MySQL
/// 9.6 the binlog has no rows for what those do, so they are replayed on the stored rows.
class Cascades {
 public:
  /// A foreign key by which a change to its parent can reach something that is read.
  struct Link {
    ForeignKey key;
    /// The numbers of the referenced columns in the parent.
    std::vector<size_t> referenced;
    CascadePlan on_delete;
    CascadePlan on_update;
  };
  using Parent = std::vector<Link>;

  /// Adds the readers' tables to `graph`. Its arguments must outlive it.
  Cascades(std::vector<TableReader>& readers, KeyGraph& graph, Server& server);

  /// Whether deletes can pass through an unread table into this one, which is then better read after it.
  bool awaits_parent(const TableReader& reader) const;

  Parent from(const TableName& table);
  void check_layout(const TableName& table, const Parent& parent, const TableMap& layout) const;
  /// Takes an update or a delete, before the readers do. Throws RunError if it cannot be imitated.
  void on_row(const Parent& parent, const TableMap& layout, const RowChange& row, int64_t commit_time);

  size_t size() const { return collected_.size(); }
  void keep_first(size_t count) { collected_.resize(count); }
  /// `passed` has what each reader's flush() returned.
  void flush(const std::vector<Selection>& passed, SourceBatch& batch);

 private:
  /// Like CascadePlan::obstacle, for a snapshot that is still being read.
  std::string obstacle_in_snapshot(const CascadeSteps& steps);

  std::vector<TableReader>& readers_;
  KeyGraph& graph_;
  Server& server_;
  bool are_logged_;
  std::vector<Cascade> collected_;
};

}  // namespace widen::mysql
