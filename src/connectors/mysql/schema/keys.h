#pragma once

#include <vector>

#include "connectors/mysql/schema/table.h"

namespace widen::mysql {

/// A unique index on columns that may be NULL finds one row by value, but does not tell all rows apart.
enum class NullableKeys { LeftOut, Included };

/// The primary key comes first.
std::vector<UniqueKey> load_keys(Connection& connection, const TableDefinition& table, NullableKeys nullable);

}  // namespace widen::mysql
