#pragma once

#include "upkeep/fitting/identity.h"

namespace widen::upkeep {

/// How a target's columns differ from those that it has been written with.
struct Alteration {
  /// As TargetTable::earlier_names: empty if the table needs no change.
  std::vector<std::string> earlier_names;
  /// The same columns under the same names, if perhaps of other types.
  bool has_same_columns = false;
  /// Its nodes can go on, since all that comes or goes is plain columns, and those that come are new.
  bool keeps_nodes = true;
  /// Rows that were written are different now.
  bool changes_rows = false;
};

Alteration alteration_of(const Draft& draft, const plan::Target& target, const TargetRecord& was,
                         const Manifest& before);

}  // namespace widen::upkeep
