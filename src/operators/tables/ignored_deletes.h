#pragma once

#include "operators/tables/table.h"

namespace widen {

/// 'deletes.ignore-when': drops the deletes whose row meets the condition. That row is the stored one, since
/// a delete need bring only its key. The condition's clock is the delete's commit time, or else `now`.
SourceChanges without_ignored_deletes(const SourceChanges& changes, const plan::Source& source, Table& table,
                                      int64_t now);

}  // namespace widen
