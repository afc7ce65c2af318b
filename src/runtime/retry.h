#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace widen {

/// Calls `attempt` until it does not throw Unavailable, with growing pauses, and tells the user what it
/// waits for. Returns false if `gives_up` said so first.
bool retry(const std::string& name, const std::function<bool()>& gives_up,
           const std::function<void()>& attempt);

/// Something that retry() is waiting for.
struct Outage {
  std::string name;
  /// The last error, which may quote a row.
  std::string cause;
  std::chrono::steady_clock::time_point since;
};

/// Of all threads. Any thread may ask.
std::vector<Outage> current_outages();

}  // namespace widen
