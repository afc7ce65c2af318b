#pragma once

#include <functional>
#include <string>

namespace widen {

/// Calls `attempt` until it does not throw Unavailable, with growing pauses, and tells the user what it
/// waits for. Returns false if `gives_up` said so first.
bool retry(const std::string& name, const std::function<bool()>& gives_up,
           const std::function<void()>& attempt);

}  // namespace widen
