#pragma once

#include <string>

#include "connectors/kafka/client.h"
#include "connectors/kafka/position.h"
#include "connectors/kafka/scan.h"

// What a cluster no longer has of the messages before and after a position.
namespace widen::kafka {

/// The high watermarks, which no open transaction holds back.
Offsets last_offsets(const Properties& properties, const std::vector<Partition>& partitions);

/// What can be read again of all that was read.
struct Remains {
  Offsets from;
  Offsets to;
  Position end;
  /// Why it is not all, if it is not.
  std::string gap;
};

/// Compaction takes nothing from a table with a key.
Remains find_remains(const Properties& properties, const Scan& scan, const Position& position, bool has_key);

/// Moves each partition that cannot go on to the oldest message that it has.
Position past_losses(const Properties& properties, Position position);

}  // namespace widen::kafka
