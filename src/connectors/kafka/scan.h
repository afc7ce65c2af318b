#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "connectors/kafka/client.h"
#include "data/options.h"

namespace widen::kafka {

/// Where reading starts or ends, as the options say it.
struct Bound {
  enum class Mode { Earliest, Latest, Group, Timestamp, Specific };

  Mode mode = Mode::Earliest;
  int64_t epoch_millis = 0;
  /// By partition, for Mode::Specific.
  std::map<int32_t, int64_t> offsets;
  /// For a partition that the mode says nothing about. If not, it is the earliest offset.
  bool otherwise_latest = false;

  Offsets resolve(Client& client, const std::vector<Partition>& partitions) const;
};

/// An option that only a cluster sets.
inline constexpr const char* kOnlyPartition = "only partition";

/// What a source reads.
struct Scan {
  std::vector<std::string> topics;
  std::optional<std::string> topic_pattern;
  /// With fresh state.
  Bound start;
  std::optional<Bound> end;
  /// 0 for never.
  std::chrono::milliseconds discovery_interval;
  bool skips_expired = false;
  std::optional<int32_t> only_partition;

  /// Throws RunError if a named topic does not exist.
  std::vector<Partition> find_partitions(Client& client) const;
};

void declare_scan_options(Options& options);
Scan read_scan(const Options& options);

}  // namespace widen::kafka
