#pragma once

#include "connectors/clickhouse/site.h"

namespace widen::clickhouse {

/// For a Distributed table. Versions replace each other only within a shard, so this throws UsageError unless
/// all versions of a key reach one shard, and every shard's table is alike.
void check_shards(const Site& site, const StoredTable& table);

}  // namespace widen::clickhouse
