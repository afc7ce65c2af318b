#pragma once

#include <vector>

#include "connectors/mysql/source/gaps.h"

namespace widen::mysql {

/// A batch's rows of one shard, or of all shards of a table.
struct Collected {
  SourceChanges changes;
  Gaps gaps;
  /// If the table has a pattern: for each change, its number in the batch, from 1. For a chunk's rows, 0.
  Buffer<uint32_t> numbers;
};

/// Puts the shards' changes in the binlog's order, so that a row can move from one shard to another.
Collected merge_shards(std::vector<Collected> shards, const SourceTable& table);

}  // namespace widen::mysql
