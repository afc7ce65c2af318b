#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace widen {

/// Wakes one thread that has nothing to do. A ring before the wait is not lost.
class Doorbell {
 public:
  void ring() {
    const std::scoped_lock lock(mutex_);
    has_rung_ = true;
    rung_.notify_one();
  }

  void wait(std::chrono::nanoseconds longest) {
    std::unique_lock lock(mutex_);
    rung_.wait_for(lock, longest, [this] { return has_rung_; });
    has_rung_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable rung_;
  bool has_rung_ = false;
};

}  // namespace widen
