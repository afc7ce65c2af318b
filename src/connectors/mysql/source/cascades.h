#pragma once

#include <set>
#include <vector>

#include "connectors/mysql/source/key_graph.h"
#include "connectors/mysql/source/table_reader.h"

namespace widen::mysql {

/// Notices the changes that foreign keys carry into the tables that are read. The binlog has no rows for
/// those.
class Cascades {
 public:
  /// A foreign key by which a change to its parent can reach a column that is read.
  struct Link {
    ForeignKey key;
    /// The numbers of the referenced columns in the parent.
    std::vector<size_t> referenced;
    bool on_delete = false;
    bool on_update = false;
  };
  using Parent = std::vector<Link>;

  Cascades(std::vector<TableReader>& readers, KeyGraph& graph, Server& server);

  Parent from(const TableName& table);
  void check_layout(const TableName& table, const Parent& parent, const TableMap& layout);
  /// Takes an update or a delete.
  void on_row(const Parent& parent, const TableMap& layout, const RowChange& row, int64_t commit_time);

 private:
  using Visited = std::set<std::pair<const ForeignKey*, bool>>;

  bool matters(const ForeignKey& key, bool on_delete, Visited& visited) const;

  std::vector<TableReader>& readers_;
  KeyGraph& graph_;
  Server& server_;
  bool are_logged_;
};

}  // namespace widen::mysql
