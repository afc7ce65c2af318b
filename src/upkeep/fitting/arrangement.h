#pragma once

#include <functional>

#include "runtime/target.h"
#include "upkeep/fitting/identity.h"

namespace widen::upkeep {

/// What is asked beyond going on as before.
struct Orders {
  /// Compute every target anew, or go on doing so.
  bool rebuilds = false;
  /// The same, even if a rebuild is under way.
  bool restarts_rebuild = false;
  /// While a target gets new nodes, its earlier ones keep it current.
  bool keeps_current = false;
};

/// What only the servers know. They are asked only if something has changed.
struct Probe {
  std::function<Abilities(const TargetTable& table)> abilities;
  /// Rereading::gap, at the stored position.
  std::function<std::string(const plan::Source& source)> gap;
};

/// Rows that must be stored anew before the plan can run.
struct Move {
  plan::NodeId node;
  NodeRecord from;
  std::vector<ColumnIdentity> columns;
  /// They get new ids and keys, as changes would give them. Otherwise each keeps its id.
  bool is_replayed = false;
};

/// A plan that is fitted to the state, and what the state needs for it.
struct Arrangement {
  plan::Plan plan;
  Manifest manifest;
  std::vector<Identity> identities;
  std::vector<plan::NodeId> gates;
  std::vector<Move> moves;
  std::map<Hash, ColumnPtr> fills;
  /// For each source, its number in the manifest before, or SIZE_MAX.
  std::vector<size_t> earlier_sources;
  /// For the user, once it is carried out.
  std::vector<std::string> notes;
};

/// Keeps each target whose query fits its state, and gives the others new nodes, where `orders` or a change
/// of a source's columns call for that. Throws UsageError for any other change. `before` has no targets if
/// the state is new. `earlier` is the draft that ran so far, if it is known and another.
Arrangement arrange(const Draft& draft, const Draft* earlier, const Manifest& before, const Orders& orders,
                    const Probe& probe);

/// Whether differences can be written to it row by row.
bool can_be_mended(const plan::Target& target, const Abilities& abilities);
/// A table that widen did not make lacks the hidden key. A row in flight cannot be told from an equal one
/// that is missing or there already, so it is mended only while no changes come.
bool goes_by_value(const plan::Target& target, const Abilities& abilities);

}  // namespace widen::upkeep
