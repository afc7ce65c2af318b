#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connectors/mysql/binlog/position.h"
#include "connectors/mysql/source/key_graph.h"

namespace widen::mysql {

/// How far one table's snapshot has come, and the schema that it and the binlog are read with.
struct TableProgress {
  TableName source;
  /// See ColumnDefinition::signature().
  std::vector<std::string> columns;
  /// The columns that the chunks are sorted by.
  std::vector<std::string> key;
  /// SQL literals of the last key that was read. Empty before the first chunk.
  std::vector<std::string> cursor;
  uint64_t rows = 0;
  bool complete = false;
};

/// All that a source needs to go on after a restart.
struct Checkpoint {
  /// Nothing for a source that reads only a snapshot.
  std::optional<LogPosition> log;
  /// By the pipeline's name for the table.
  std::map<std::string, TableProgress> tables;
  KeyGraph foreign_keys;

  /// A line for each record, with its kind and its fields, C-escaped and separated by tabs.
  std::string text() const;
  /// An empty text gives an empty checkpoint.
  static Checkpoint parse(const std::string& text);
};

}  // namespace widen::mysql
