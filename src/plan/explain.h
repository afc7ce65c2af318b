#pragma once

#include "plan/plan.h"

namespace widen::plan {

/// One step of a plan, in the user's words.
struct Step {
  /// Such as "read", "left join" or "write".
  std::string action;
  /// Mostly a table's name.
  std::string subject;
  /// Such as the connector and the key.
  std::string detail;
  /// Of a join: what a change to its dimension repairs.
  std::string repairs;
  /// Each is a node that has a step of its own. A join's facts come first.
  std::vector<NodeId> inputs;
};

/// Nothing for a node that only computes columns.
std::optional<Step> step_of(const Plan& plan, NodeId node);
Step step_of(const Plan& plan, const Target& target);

}  // namespace widen::plan
