#pragma once

#include "plan/builder.h"

namespace widen::plan {

/// The rows of all branches, under the first one's names. `places` has one for each branch.
Relation union_all(Builder& builder, const std::vector<Relation>& branches, const std::vector<Place>& places);

}  // namespace widen::plan
