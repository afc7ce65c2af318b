#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "connectors/kafka/client.h"

namespace widen::kafka {

/// Commits a source's durable offsets to its consumer group, for lag monitors. widen never depends on them,
/// so a failure is only a warning.
class GroupReporter {
 public:
  /// Unless it `owns_group`, it stops for good on seeing offsets that another program committed.
  GroupReporter(std::string group, bool owns_group) : group_(std::move(group)), owns_group_(owns_group) {}

  void note(const std::string& position) { position_ = position; }
  /// Commits what was noted, at most once a second.
  void report_if_due(Client& client);
  void report(Client& client) noexcept;

 private:
  void commit(Client& client, const Offsets& offsets);

  std::string group_;
  bool owns_group_;
  bool stopped_ = false;
  bool warned_ = false;
  std::string position_;
  std::string reported_;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace widen::kafka
