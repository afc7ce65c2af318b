#pragma once

#include <set>
#include <string>
#include <vector>

#include "connectors/mysql/source/cascade_replay.h"
#include "connectors/mysql/source/key_graph.h"
#include "connectors/mysql/source/table_reader.h"

namespace widen::mysql {

/// How the tables that are read change when the parent of one foreign key is deleted, or updated.
struct CascadePlan {
  std::shared_ptr<const CascadeSteps> steps;
  /// Those of the foreign key's own table.
  std::vector<size_t> first_steps;
  /// The numbers of all readers whose rows it may change.
  std::set<size_t> reached;
  /// Why the stored rows are not enough to imitate it, or "".
  std::string obstacle;

  bool does_nothing() const { return reached.empty(); }
};

/// `key` is one of `graph.keys`.
CascadePlan plan_cascade(const ForeignKey& key, bool on_delete, const KeyGraph& graph,
                         const std::vector<TableReader>& readers);

/// The declared columns by which a table's rows are found in a cascade, where that may change other columns.
std::vector<size_t> columns_to_keep(const TableMapping& mapping, const std::vector<ForeignKey>& keys);

}  // namespace widen::mysql
