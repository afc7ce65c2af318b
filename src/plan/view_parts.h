#pragma once

#include "plan/builder.h"

namespace widen::plan {

/// The targets that stand for `whole` if its readers join: a dimension for each join, then the facts. They
/// share a JoinedView. A target without joins stays as it is.
std::vector<Target> split_for_readers(Builder& builder, Target whole);

}  // namespace widen::plan
