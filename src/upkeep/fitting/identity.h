#pragma once

#include <map>

#include "plan/plan.h"
#include "upkeep/fitting/manifest.h"

// What a node or a column is, whatever its place in the plan, its name or its neighbours. Stored state is
// matched with a plan by these hashes, so what goes into them is part of the state's format.
namespace widen::upkeep {

struct ColumnIdentity {
  /// How its values come about. A wider type leaves this as it is.
  Hash origin = 0;
  /// The origin of the table's column whose values it has, or 0 if it is computed.
  Hash root = 0;
  /// An outer join may have made it NULL.
  bool is_optional = false;
  /// It depends on when a row arrived, so it cannot be computed again.
  bool reads_clock = false;
};

struct Identity {
  /// Which rows it has, and what its state means. Columns that only pass through do not count.
  Hash signature = 0;
  std::vector<ColumnIdentity> columns;
};

/// A plan as the file gives it, before it is fitted to the state.
struct Draft {
  explicit Draft(plan::Plan planned);

  Hash signature_of(const plan::Target& target) const;
  std::vector<ColumnRecord> columns_of(const plan::Target& target) const;

  plan::Plan plan;
  /// For each node.
  std::vector<Identity> identities;
  /// ColumnOrigin::fill, by origin, where it is not NULL.
  std::map<Hash, ColumnPtr> fills;
};

NodeRecord::Role role_of(const plan::Plan& plan, const plan::Node& node);
Hash origin_of(const ExternalTable& table, size_t column);
Hash shape_of(const ExternalTable& table);
/// Whether values of both types are stored alike and mean the same.
bool is_stored_alike(const Type& a, const Type& b);

}  // namespace widen::upkeep
