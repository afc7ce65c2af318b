#pragma once

#include "plan/tables.h"

namespace widen::plan {

/// Everything of a SELECT after its FROM: WHERE, GROUP BY, HAVING, the list and DISTINCT.
Relation apply_select(Builder& builder, Relation from, const sql::Select& select, Reading reading);

/// The first item that is ROW_NUMBER() OVER (...), or null.
const sql::Expression* row_number_of(const sql::Select& select);

/// `what` is in a view that is read FOR SYSTEM_TIME.
[[noreturn]] void refuse_versions(const Place& place, std::string_view what);

}  // namespace widen::plan
