#include "runtime/retry.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "data/error.h"
#include "data/log.h"

namespace widen {

bool retry(const std::string& name, const std::function<bool()>& gives_up,
           const std::function<void()>& attempt) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kTick(50);
  constexpr std::chrono::milliseconds kLongestPause(2000);
  constexpr std::chrono::seconds kReminder(30);

  Clock::time_point next_reminder = Clock::now();
  for (std::chrono::milliseconds pause = kTick;; pause = std::min(2 * pause, kLongestPause)) {
    try {
      attempt();
      if (pause > kTick) log::info("{} is back", name);
      return true;
    } catch (const Unavailable& error) {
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
