#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "connectors/mysql/binlog/gtid.h"
#include "formats/mysql/table.h"

namespace widen::mysql {

/// A byte in the binlog of one server.
struct LogOffset {
  std::string file;
  uint64_t offset = 0;

  bool reaches(const LogOffset& other) const {
    // A file's number gets another digit after 999999.
    if (file.size() != other.file.size()) return file.size() > other.file.size();
    return file != other.file ? file > other.file : offset >= other.offset;
  }
};

/// An XA transaction that is prepared and not yet committed.
struct PreparedTransaction {
  std::string events;
  /// The tables of which it has rows that are not in `events`.
  std::set<TableName> left_out;
};

/// How far the binlog has been read.
struct LogPosition {
  /// Tells the server from others: its UUID, or in MariaDB its id.
  std::string server;
  /// Always between two transactions.
  LogOffset at;
  /// When that file was begun, in seconds, which tells it from another of its name. 0 if not known.
  uint32_t file_created = 0;
  /// If the server has GTIDs, reading goes on after these, and not from `at`.
  std::optional<GtidSet> gtids;
  /// Of the last change that was read.
  int64_t commit_time = 0;

  /// A transaction that was too large to read in one piece, and how many of its rows have been read.
  Gtid unfinished;
  uint64_t unfinished_rows = 0;
  /// By their XID.
  std::map<std::string, PreparedTransaction> prepared;
};

}  // namespace widen::mysql
