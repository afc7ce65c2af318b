#pragma once

#include "plan/plan.h"

namespace widen::plan {

/// Drops the nodes and sources that no target needs, and works out what the others must carry and store.
/// A plan may be pruned again. Its nodes then keep their names, and what is marked as needed or fetched.
void prune(Plan& plan);

/// `node` and all that leads to it, rising.
std::vector<NodeId> upstream_of(const Plan& plan, NodeId node);

/// Whether Operator::rows_between() works for the node, given which logs are stored.
bool can_list(const Plan& plan, NodeId node, const std::function<bool(NodeId log)>& is_stored);

/// The columns of its dimension that a Join keeps a copy of.
std::vector<bool> copied_columns(const Plan& plan, const Node& join);

}  // namespace widen::plan
