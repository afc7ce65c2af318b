#include "status/snapshot.h"

namespace widen::status {
namespace {

/// A deadlock or a dropped connection passes sooner.
constexpr double kLongestOutageSeconds = 5;
/// For a target that hangs, and so gives no error. One large write may take a while.
constexpr double kLongestWaitSeconds = 30;
/// The engine says nothing while it loads its state.
constexpr double kLongestSilenceSeconds = 300;

}  // namespace

double Snapshot::lag_seconds() const {
  double reading = 0;
  double writing = 0;
  for (const auto& entry : sources) reading = std::max(reading, entry.second.lag_seconds);
  for (const auto& entry : targets) writing = std::max(writing, entry.second.waiting_seconds);
  return reading + writing;
}

std::vector<std::string> Snapshot::faults() const {
  std::vector<std::string> found;
  for (const Outage& outage : outages) {
    const double seconds = in_seconds(std::chrono::steady_clock::now() - outage.since);
    if (seconds >= kLongestOutageSeconds)
      found.push_back(fmt::format("waiting for {} for {:.0f} s", outage.name, seconds));
  }
  for (const auto& [key, target] : targets) {
    if (target.waiting_seconds >= kLongestWaitSeconds)
      found.push_back(
          fmt::format("{} has confirmed no rows for {:.0f} s", key.first, target.waiting_seconds));
  }
  if (silent_seconds >= kLongestSilenceSeconds)
    found.push_back(fmt::format("the engine has made no step for {:.0f} s", silent_seconds));
  return found;
}

std::string_view Snapshot::condition() const {
  if (!faults().empty()) return "stuck";
  if (nodes.empty()) return "starting";
  return is_caught_up ? "live" : "catching up";
}

}  // namespace widen::status
