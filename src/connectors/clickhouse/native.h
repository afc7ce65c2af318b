#pragma once

#include <string>
#include <vector>

#include "connectors/clickhouse/types.h"
#include "data/batch.h"
#include "data/error.h"

namespace widen::clickhouse {

/// One of the target's columns, and what it is stored as.
struct NativeColumn {
  std::string name;
  Type from;
  StoredType to;
};

struct CannotHold : RunError {
  CannotHold(const std::string& cause, Field refused) : RunError(cause), field(std::move(refused)) {}

  Field field;
};

/// Appends the rows as one block of ClickHouse's Native format. The server would wrap or clamp a value
/// that its column cannot hold, so this throws CannotHold for one. Nobody reads a delete marker's values,
/// so in those a NULL may become zero.
void append_block(const std::vector<NativeColumn>& columns, const Batch& rows, bool are_markers,
                  Buffer<char>& out);

}  // namespace widen::clickhouse
