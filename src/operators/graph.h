#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "operators/hold.h"
#include "operators/join/demand.h"
#include "operators/tables/cache.h"
#include "operators/tables/shards.h"

namespace widen {

/// A plan's operators, wired together. A step starts at one place (a source, a slice of repairs, a
/// release) and runs through everything downstream of it.
class Graph {
 public:
  /// Gets what a step changed in a target's node.
  using Output = std::function<void(size_t target, const Delta& delta)>;
  using Visit = std::function<void(const Batch& rows)>;

  /// Loads the operators' state. `slice_rows` bounds the steps that the graph makes up itself.
  /// The `gated` nodes had rows before the nodes that read them were made: see fill().
  Graph(const plan::Plan& plan, Store& store, size_t slice_rows, Output output,
        const std::vector<plan::NodeId>& gated = {});

  void apply(size_t source, const SourceChanges& changes, Arrival arrival);
  /// Deletes every row of the source's table, or of one of its shards.
  void truncate(size_t source, int64_t commit_time, Arrival arrival, const std::string& shard = "");
  /// Visits the current rows of the source's table. A column that is not stored is NULL.
  void scan(size_t source, const Visit& visit);

  /// Likewise the row of each key, which is all NULLs if there is none.
  Batch current_rows(size_t source, const Batch& keys);

  /// A gated node passes on only the rows whose ids are below a stored cursor. This moves the cursor on by a
  /// slice, and passes on the rows in between, so new nodes are filled while changes go on.
  void fill(plan::NodeId gated);
  bool is_filled(plan::NodeId gated) const { return gates_.at(gated)[0] == kNoId; }
  /// How many ids it has passed, and how many there are.
  std::pair<RowId, RowId> fill_progress(plan::NodeId gated) const;

  struct Diversion {
    std::function<void(const Delta& input)> take;
    /// Whether this graph has the row that an aggregate without keys gives before any input.
    bool has_first_row;
  };
  /// The input of an aggregate goes there instead. Its operator gets only what is applied to it from outside.
  void divert(plan::NodeId aggregate, Diversion diversion) { diversions_[aggregate] = std::move(diversion); }

  // For mending a table from outside:
  Operator& at(plan::NodeId node) const { return *operators_[node]; }
  /// Null unless the source has shards and a key.
  Shards* shards_of(size_t source) { return shards_.contains(source) ? &shards_.at(source) : nullptr; }
  /// See Table::correct(). The shards of the changes are recorded too.
  void correct(plan::NodeId table, const SourceChanges& changes, Arrival arrival);
  /// Runs what the operator of `origin` has just changed through the nodes downstream.
  void step(plan::NodeId origin, Delta delta, bool is_repair = false);

  /// Drops a slice of the source's rows that last changed before `instant`, from `cursor` on, and moves the
  /// cursor. Returns whether there are more slices.
  bool expire(size_t source, RowId& cursor, int64_t instant);
  /// See Table::changes_to_expired().
  Selection changes_to_expired(size_t source, const SourceChanges& changes) {
    return table_of(source).changes_to_expired(changes);
  }

  bool has_repairs() const;
  /// One slice for each operator that has any.
  void repair();

  /// For a source that is read by key: which keys its join needs.
  Demand& demand_of(size_t source) { return cached_.at(source).demand; }
  void answer(size_t source, const Batch& keys, const SourceChanges& changes, SelectionView key_rows);
  void evict(size_t source, const Demand::Unused& unused);

  /// Null unless the target is append-only and its rows may change.
  Hold* hold_of(size_t target) const;
  /// One slice of the rows that are due.
  void release(size_t target, int64_t watermark);

  Report report() const;

 private:
  using Deltas = std::vector<Delta>;

  struct Cached {
    plan::NodeId node;
    Cache& cache;
    Demand demand;
  };

  /// The one that has the most columns.
  Table& table_of(size_t source) const;
  /// Runs the nodes downstream of those that have a delta.
  void propagate(Deltas deltas, bool is_repair, bool is_expiry = false);

  const plan::Plan& plan_;
  size_t slice_rows_;
  /// Repairs copy a dimension row to each of its facts, so a large row makes their slices smaller.
  static constexpr size_t kFirstRepairRows = 1024;
  size_t repair_rows_ = kFirstRepairRows;
  size_t last_step_bytes_ = 0;
  Output output_;
  std::vector<std::unique_ptr<Operator>> operators_;
  std::map<size_t, Cached> cached_;
  std::map<size_t, Shards> shards_;
  std::map<plan::NodeId, Diversion> diversions_;
  std::map<plan::NodeId, DurableArray<RowId>> gates_;
  /// For each source: its nodes, which are its rows, its versions or both.
  std::vector<std::vector<std::pair<plan::NodeId, Table*>>> tables_;
};

}  // namespace widen
