#pragma once

#include "plan/builder.h"

namespace widen::plan {

/// Adds the two columns of TargetTable::has_versions to `rows` and to `table`. If the rows are no versions
/// yet, each is one at `declared_time`, the target's WATERMARK column; or a log's at its event time;
/// or else its key's only one, valid since always.
Relation as_versions(Builder& builder, Relation rows, const ExprPtr& declared_time, TargetTable& table);

}  // namespace widen::plan
