#pragma once

#include "plan/builder.h"
#include "sql/ast.h"

namespace widen::plan {

/// Joins `facts` to `dimension`, which holds versions if the join is as of an event time. Refuses a
/// join in which a fact could match several rows. `as_of` is over `facts`, and null for other joins.
Relation join(Builder& builder, Relation facts, Relation dimension, const sql::Join& syntax,
              const ExprPtr& as_of);

/// FOR SYSTEM_TIME ALL: versions as a type 2 table.
Relation history(Builder& builder, Relation versions, const Place& place);

}  // namespace widen::plan
