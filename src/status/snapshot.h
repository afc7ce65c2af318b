#pragma once

#include <array>
#include <deque>

#include "data/log_output.h"
#include "operators/operator.h"
#include "plan/explain.h"
#include "runtime/retry.h"
#include "runtime/status.h"

/// The status page, the metrics and the health check.
namespace widen::status {

/// Upper bounds, in seconds.
inline constexpr std::array kCommitBuckets = {0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0, 5.0};

/// How the process stands at one moment. Counts are since it started.
struct Snapshot {
  /// A box of the graph. The plan's nodes keep their numbers, and its targets follow.
  struct Node {
    size_t id;
    /// "source", "join", "step" or "target".
    std::string kind;
    plan::Step step;
  };
  struct Sample {
    std::chrono::system_clock::time_point time;
    /// Each a second.
    double changes_read;
    double rows_written;
    double lag_seconds;
  };
  /// A target's name, and whether it is the fresh table of a rebuild.
  using TargetKey = std::pair<std::string, bool>;

  std::string pipeline;
  std::string version;
  std::chrono::system_clock::time_point started;
  /// For how long the engine has said nothing. Lags and waits include it.
  double silent_seconds = 0;
  bool is_caught_up = false;
  /// Nothing if no state is kept.
  std::optional<uint64_t> state_bytes;

  /// Empty until the engine runs.
  std::vector<Node> nodes;
  std::map<std::string, Status::Source> sources;
  std::map<TargetKey, Status::Target> targets;
  Report report;
  /// First loads and repairs too.
  std::vector<Status::Task> tasks;
  std::optional<Findings> last_verify;
  std::optional<std::vector<int32_t>> partitions;
  std::vector<std::pair<std::string, BadRecord>> bad_records;
  /// How many took at most each of kCommitBuckets, then how many there were.
  std::array<uint64_t, kCommitBuckets.size() + 1> commits{};
  double commit_seconds = 0;
  std::deque<Sample> history;

  std::vector<Outage> outages;
  std::vector<log::Line> problems;

  /// How far the targets are behind: the largest lag of a source, plus the longest wait for a target.
  double lag_seconds() const;
  /// Why delivery is stuck, in phrases without row contents. Empty if it is not.
  std::vector<std::string> faults() const;
  /// "stuck", "starting", "catching up" or "live".
  std::string_view condition() const;
};

template <typename Duration>
double in_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace widen::status
