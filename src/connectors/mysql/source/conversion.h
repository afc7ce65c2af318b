#pragma once

#include <vector>

#include "connectors/mysql/source/gaps.h"
#include "connectors/mysql/source/mapping.h"
#include "runtime/source.h"

namespace widen::mysql {

/// Takes rows from MySQL's types to the declared ones. A row that does not fit them stops the run, or with
/// dead letters moves to `bad_records`. `number` is the table's among those of its source.
/// Returns the rows that stay.
Selection convert(SourceChanges& changes, const Gaps& gaps, const SourceTable& table,
                  const TableMapping& mapping, size_t number, std::vector<BadRecord>& bad_records);

}  // namespace widen::mysql
