#pragma once

#include "upkeep/checking/workshop.h"

namespace widen::upkeep {

/// Changes that make a stored table equal to its source.
struct Correction {
  size_t source;
  plan::NodeId node;
  SourceChanges changes;
  /// They are rows of a plan::Versions, to be stored as they are.
  bool are_versions = false;

  /// `table` is the node's number in that graph.
  void apply(Graph& graph, plan::NodeId table, Arrival arrival) const;
};

/// Reads a table with a key once more, and compares it with the state. With `left` the corrections are added
/// to that, and without it they are applied, as changes like any other. The source stays watched. Returns
/// false if it was truncated meanwhile, so that nothing could be judged.
bool check_table(Workshop& workshop, size_t source, const SourceRecord& record, Findings& findings,
                 std::vector<Correction>* left);

}  // namespace widen::upkeep
