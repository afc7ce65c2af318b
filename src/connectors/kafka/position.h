#pragma once

#include <string>

#include "connectors/kafka/offsets.h"

namespace widen::kafka {

/// How far a source has come.
struct Position {
  /// It also has the partitions that are no longer read, in case they come back.
  Offsets next;
  /// Where reading began, for the partitions where that is known. Past `next` if the topic was made anew.
  Offsets first;
  /// What the messages so far have told of their tables.
  std::string tables;
};

/// The line "kafka 2"; a line of topic, partition, next and first offset for each partition; an empty line;
/// and `tables`. After "kafka 1" there are only topics, partitions and next offsets.
std::string to_text(const Position& position);
Position read_position(const std::string& text);

}  // namespace widen::kafka
