#pragma once

#include <set>
#include <tuple>

#include "upkeep/fitting/identity.h"

namespace widen::upkeep {

/// The nodes that lead to one target. Strands of one generation may share any node, and others only tables.
struct Strand {
  const Draft* draft;
  uint64_t generation = 0;
  /// It is filled from tables that have rows already.
  bool is_gated = false;
};

/// A node of the plan that runs, and where its state comes from.
struct Slot {
  Identity identity;
  uint64_t generation = 0;
  /// It goes on with this state.
  const NodeRecord* stored = nullptr;
  /// It is new, and starts with the rows of this one.
  const NodeRecord* donor = nullptr;
  /// It stands between a table and a strand, as a gate or to give the columns that the strand knows.
  bool is_adapter = false;
};

/// Puts the strands of one or more drafts together, each on stored state or on new state.
class Weaver {
 public:
  /// New state is named after `serial`. That of 0 has the draft's own names.
  Weaver(const Manifest& before, uint64_t serial);

  /// Ties all that leads to `node` to what led to the stored node of that name, or nothing if they differ.
  bool claim(const Strand& strand, plan::NodeId node, const std::string& stored);
  /// Has the strand take a log from the state, if that holds all that it needs of it.
  bool share_log(const Strand& strand, plan::NodeId log);
  /// Returns the number that `node` has in plan(). Strands of the current draft must come first.
  plan::NodeId weave(const Strand& strand, plan::NodeId node);

  /// Not yet pruned.
  plan::Plan& plan() { return plan_; }
  const std::vector<Slot>& slots() const { return slots_; }
  const std::vector<plan::NodeId>& gates() const { return gates_; }
  /// SourceRecord::id for each source.
  const std::vector<std::string>& source_ids() const { return source_ids_; }

 private:
  using Role = NodeRecord::Role;
  using Key = std::tuple<const Draft*, uint64_t, plan::NodeId>;

  bool pair(const Strand& strand, plan::NodeId id, const NodeRecord* stored, std::vector<Key>& paired);
  bool can_serve(const Draft& draft, plan::NodeId id, const NodeRecord& stored) const;
  const NodeRecord* find(const std::function<bool(const NodeRecord&)>& test) const;
  plan::NodeId weave_table(const Strand& strand, plan::NodeId id, Slot slot);
  plan::NodeId adapt(const Strand& strand, plan::NodeId id, plan::NodeId table);
  plan::NodeId add(const Draft& draft, plan::Node node, Slot slot);

  const Manifest& before_;
  uint64_t serial_;
  std::map<std::string, const NodeRecord*> records_;
  std::map<Key, const NodeRecord*> claims_;
  std::set<const NodeRecord*> taken_;
  std::map<Key, plan::NodeId> woven_;
  /// By the table's name and the role. A log goes by the name of its state instead.
  std::map<std::pair<std::string, Role>, plan::NodeId> tables_;

  plan::Plan plan_;
  std::vector<Slot> slots_;
  std::vector<plan::NodeId> gates_;
  std::vector<std::string> source_ids_;
};

/// The number of the first column with that origin.
std::optional<size_t> find_origin(const auto& columns, Hash origin) {
  for (size_t c = 0; c < columns.size(); ++c) {
    if (columns[c].origin == origin) return c;
  }
  return std::nullopt;
}

}  // namespace widen::upkeep
