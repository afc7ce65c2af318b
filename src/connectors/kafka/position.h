#pragma once

#include <map>
#include <string>

#include "connectors/kafka/offsets.h"
#include "formats/schema/table_shape.h"

namespace widen::kafka {

/// The last TRUNCATE or DROP of a shard.
struct Truncation {
  Partition partition;
  int64_t offset = 0;
  Moment moment;
};

/// By shard.
using Truncations = std::map<std::string, Truncation>;

/// How far a source has come.
struct Position {
  /// It also has the partitions that are no longer read, in case they come back.
  Offsets next;
  /// Where reading began, for the partitions where that is known. Past `next` if the topic was made anew.
  Offsets first;
  Truncations truncations;
  /// TableHistory::text(), for a table that declares no columns.
  std::string tables;
};

/// The line "kafka 2"; a line of topic, partition, next and first offset for each partition; a line that
/// starts with "!" for each truncation; an empty line; and `tables`. After "kafka 1" there are only topics,
/// partitions and next offsets.
std::string to_text(const Position& position);
Position read_position(const std::string& text);

}  // namespace widen::kafka
