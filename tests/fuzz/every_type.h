#pragma once

#include "plan/table.h"

namespace widen {

/// A table with the key `id`, and a column of each type.
inline SourceTable table_of_every_type() {
  using enum TypeId;
  SourceTable table;
  table.name = "t";
  table.columns = {
      {"id", Type::of(Int)},        {"flag", Type::of(Boolean)},     {"big", Type::of(BigInt)},
      {"ratio", Type::of(Double)},  {"price", Type::decimal(10, 2)}, {"huge", Type::decimal(20, 0)},
      {"name", Type::of(String)},   {"raw", Type::of(Bytes)},        {"day", Type::of(Date)},
      {"clock", Type::of(Time, 3)}, {"at", Type::of(Timestamp, 3)},  {"instant", Type::of(TimestampLtz, 6)},
      {"nested", Type::of(Row)}};
  table.metadata_keys.resize(table.columns.size());
  table.key = {0};
  table.needed.assign(table.columns.size(), true);
  return table;
}

}  // namespace widen
