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
  void check_layout(const TableName& table, Parent& parent, const TableMap& layout) const;
  /// Takes an update or a delete, before the readers do. If it cannot be imitated, the tables that it reaches
  /// are stale.
  void on_row(const Parent& parent, const TableMap& layout, const RowChange& row, int64_t commit_time);
  void on_unknown_rows(const TableName& table, std::string_view cause);

  size_t size() const { return collected_.size(); }
  void keep_first(size_t count) { collected_.resize(count); }
  /// `passed` has what each reader's flush() passed on.
  std::vector<Cascade> flush(const std::vector<Selection>& passed);

 private:
  /// Like CascadePlan::obstacle, for how far the tables are read.
  std::string present_obstacle(const CascadeSteps& steps);
  bool collect(const Link& link, const CascadePlan& plan, const TableMap& layout, const RowChange& row,
               int64_t commit_time);
  void mark_stale(const CascadePlan& plan, std::string_view cause);

  std::vector<TableReader>& readers_;
  KeyGraph& graph_;
  Server& server_;
  bool are_logged_;
  std::vector<Cascade> collected_;
};

}  // namespace widen::mysql
