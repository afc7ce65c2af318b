#pragma once

#include "formats/row_collector.h"
#include "plan/table.h"

namespace widen::kafka {

/// Visits the rows that a reader of an 'upsert-kafka' target would end up with.
void read_latest_values(const TargetTable& table, const BatchVisitor& visit);

}  // namespace widen::kafka
