#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/source.h"

namespace widen {

/// What one `verify` found.
struct Findings {
  struct Table {
    std::string name;
    /// It is a source's table in the state, not a target.
    bool is_state = false;
    uint64_t rows = 0;
    uint64_t missing = 0;
    uint64_t extra = 0;
    uint64_t different = 0;
    /// Lines with row contents.
    std::vector<std::string> examples;

    uint64_t differences() const { return missing + extra + different; }
  };
  std::vector<Table> tables;
  /// What could not be checked, or only against the state, and why.
  std::vector<std::string> notes;
  bool is_repaired = false;
  std::chrono::system_clock::time_point ended;
};

/// How a run stands. Counts are of this run, and start again when it plans anew.
struct Status {
  /// One for each of the plan's sources.
  struct Source {
    uint64_t changes_read = 0;
    uint64_t bad_records = 0;
    /// All that the source held this many seconds ago is read. Before it first catches up: since the start.
    double lag_seconds = 0;
    /// Of its first load.
    Progress progress;
  };
  /// One for each of the plan's targets.
  struct Target {
    uint64_t rows_written = 0;
    uint64_t unconfirmed_bytes = 0;
    /// For how long it has had rows to confirm, and confirmed none.
    double waiting_seconds = 0;
  };
  /// A verify, a rebuild, or the filling of a new table or column.
  struct Task {
    std::string name;
    Progress progress;
  };

  std::vector<Source> sources;
  std::vector<Target> targets;
  std::vector<Task> tasks;
  std::optional<Findings> last_verify;
  /// Of a member of a cluster.
  std::optional<std::vector<int32_t>> partitions;
  /// The last few, each with the name of its table.
  std::vector<std::pair<std::string, BadRecord>> bad_records;

  /// How often this process has planned anew.
  uint64_t plans = 0;
  uint64_t changes_read = 0;
  uint64_t rows_written = 0;
  /// Of the sources that have a first load or a file to get through.
  Progress progress;
  /// All that the sources held at the start is in the targets.
  bool is_caught_up = false;
  /// How many commits took each length of time, in tenths of a millisecond.
  std::map<uint64_t, uint64_t> commit_times;
};

}  // namespace widen
