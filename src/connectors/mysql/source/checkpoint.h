#pragma once

#include <map>
#include <optional>
#include <string>

#include "connectors/mysql/binlog/position.h"
#include "connectors/mysql/source/followed_table.h"
#include "connectors/mysql/source/key_graph.h"

namespace widen::mysql {

/// All that a source needs to go on after a restart.
struct Checkpoint {
  /// Nothing for a source that reads only a snapshot.
  std::optional<LogPosition> log;
  /// By the pipeline's name for the table.
  std::map<std::string, FollowedTable> tables;
  KeyGraph foreign_keys;
  /// The definitions and foreign keys as text() last packed them, since they are large and seldom change.
  /// Whoever changes them clears it.
  std::string packed;

  /// A line for each record, with its kind and its fields, C-escaped and separated by tabs.
  std::string text();
  /// An empty text gives an empty checkpoint.
  static Checkpoint parse(const std::string& text);
};

}  // namespace widen::mysql
