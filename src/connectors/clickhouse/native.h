#pragma once

#include <string>
#include <vector>

#include "connectors/clickhouse/types.h"
#include "data/batch.h"

namespace widen::clickhouse {

/// One of the target's columns, and what it is stored as.
struct NativeColumn {
  std::string name;
  Type from;
  StoredType to;
};

/// Appends the rows as one block of ClickHouse's Native format. The server would wrap or clamp a value
/// that its column cannot hold, so this throws RunError for one.
void append_block(const std::vector<NativeColumn>& columns, const Batch& rows, Buffer<char>& out);

}  // namespace widen::clickhouse
