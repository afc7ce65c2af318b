#include "runtime/retry.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>

#include "data/error.h"
#include "data/log.h"

namespace widen {
namespace {

using Clock = std::chrono::steady_clock;

std::mutex outages_mutex;
std::map<const void*, Outage> outages;

/// Lists an outage from the first failure until the waiting ends, however it ends.
class Listing {
 public:
  ~Listing() {
    if (!is_listed_) return;
    const std::scoped_lock lock(outages_mutex);
    outages.erase(this);
  }

  void failed(const std::string& name, const std::string& cause) {
    const std::scoped_lock lock(outages_mutex);
    outages.try_emplace(this, Outage{name, "", Clock::now()}).first->second.cause = cause;
    is_listed_ = true;
  }

 private:
  bool is_listed_ = false;
};

}  // namespace

std::vector<Outage> current_outages() {
  const std::scoped_lock lock(outages_mutex);
  std::vector<Outage> all;
  for (const auto& entry : outages) all.push_back(entry.second);
  return all;
}

bool retry(const std::string& name, const std::function<bool()>& gives_up,
           const std::function<void()>& attempt) {
  constexpr std::chrono::milliseconds kTick(50);
  constexpr std::chrono::milliseconds kLongestPause(2000);
  constexpr std::chrono::seconds kReminder(30);

  Listing listing;
  Clock::time_point next_reminder = Clock::now();
  for (std::chrono::milliseconds pause = kTick;; pause = std::min(2 * pause, kLongestPause)) {
    try {
      attempt();
      if (pause > kTick) log::info("{} is back", name);
      return true;
    } catch (const Unavailable& error) {
      listing.failed(name, error.what());
      if (Clock::now() >= next_reminder) {
        log::warn("waiting for {}: {}", name, error.what());
        next_reminder = Clock::now() + kReminder;
      }
    }
    for (const auto end = Clock::now() + pause; Clock::now() < end; std::this_thread::sleep_for(kTick)) {
      if (gives_up()) return false;
    }
  }
}

}  // namespace widen
