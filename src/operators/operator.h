#pragma once

#include <map>
#include <string>
#include <vector>

#include "operators/delta.h"
#include "plan/plan.h"
#include "state/row_codec.h"
#include "state/store.h"

namespace widen {

/// What operators have to tell the user.
struct Report {
  uint64_t withheld_rows = 0;
  std::vector<std::string> withheld_examples;
  /// For the watermark, before an append-only target.
  uint64_t waiting_rows = 0;
  /// Of this run.
  uint64_t repaired_rows = 0;
  struct Lookups {
    uint64_t missed = 0;
    uint64_t refreshed = 0;
  };
  /// For each table that is read by key, how many keys its server was asked for.
  std::map<std::string, Lookups> lookups;
  struct Matches {
    uint64_t facts = 0;
    uint64_t unmatched = 0;
    /// They wait for repair.
    uint64_t queued = 0;
  };
  /// For each join, by its node.
  std::map<plan::NodeId, Matches> joins;
  /// Phrases that follow a number.
  std::map<std::string, uint64_t> counts;
};

class Operator;

/// What an operator is built from. All of it outlives the operator.
struct Setup {
  const plan::Plan& plan;
  const plan::Node& node;
  Store& store;
  std::vector<Operator*> inputs;

  const plan::Node& input_node(size_t input = 0) const { return plan.nodes[node.inputs[input]]; }
  /// The name for one part of the operator's state.
  std::string part(std::string_view name) const { return node.state_name + "/" + std::string(name); }
  plan::NodeId id() const { return &node - plan.nodes.data(); }
  /// Of some columns of an input.
  Layout layout(const plan::Columns& columns, size_t input = 0) const;
};

/// Turns the changes of its inputs into changes of its output. It does no I/O of its own, and has no
/// clock or thread. Its batches have the node's needed columns, and perhaps more.
class Operator {
 public:
  virtual ~Operator() = default;

  /// Called with a delta for each input, after all inputs have finished the step.
  virtual Delta apply(std::span<const Delta* const> inputs) = 0;

  /// Rows of its output, exactly as they were last added. This is why a fact is stored once, by its
  /// source, however many operators need it again.
  virtual Batch fetch(IdsView ids) = 0;

  /// Above the id of every row of its output.
  virtual RowId id_limit() const = 0;
  /// The rows of its output with ids from `begin` to before `end`. Only between steps, and only if all the
  /// tables that it is made from are stored.
  virtual Rows rows_between(RowId begin, RowId end) = 0;

  enum class Backlog {
    None,
    /// It can wait while fresh changes go first, and it survives a restart.
    Deferrable,
    /// It must be worked off before anything else happens.
    Urgent,
  };
  virtual Backlog backlog() const { return Backlog::None; }
  /// Does a bounded part of the backlog.
  virtual Delta work_off(size_t /*rows*/) { return {}; }

  virtual void report(Report& /*report*/) {}

 protected:
  Rows fetch_rows(Ids ids) {
    Batch batch = ids.empty() ? Batch{} : fetch(ids);
    return {std::move(batch), std::move(ids)};
  }
};

/// The ids from `begin` to before `end` that `is_present`.
template <typename Test>
Ids ids_between(RowId begin, RowId end, Test is_present) {
  Ids ids;
  for (RowId id = begin; id < end; ++id) {
    if (is_present(id)) ids.push_back(id);
  }
  return ids;
}

/// Leaves out the columns that are not marked. The batch may have more columns than there are marks.
Batch keep_columns(Batch batch, const std::vector<bool>& needed);

}  // namespace widen
