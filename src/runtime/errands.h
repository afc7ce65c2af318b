#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <utility>

#include "runtime/doorbell.h"

namespace widen {

/// The engine has ended, so there is nothing left to work on.
struct Cancelled {};

/// Lets one other thread have things done on the engine's, between two steps.
class Errands {
 public:
  explicit Errands(Doorbell& doorbell) : doorbell_(doorbell) {}

  /// Returns once `errand` has run. If that throws, it does so on the engine's thread.
  void run(const std::function<void()>& errand) {
    std::unique_lock lock(mutex_);
    errand_ = &errand;
    doorbell_.ring();
    changed_.wait(lock, [this] { return errand_ == nullptr || is_closed_; });
    if (std::exchange(errand_, nullptr) != nullptr) throw Cancelled();
  }

  /// For the engine. Returns whether there was one.
  bool serve() {
    const std::scoped_lock lock(mutex_);
    if (errand_ == nullptr || is_closed_) return false;
    (*errand_)();
    errand_ = nullptr;
    changed_.notify_one();
    return true;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
    changed_.notify_one();
  }
  bool is_closed() const { return is_closed_; }

 private:
  Doorbell& doorbell_;
  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<void()>* errand_ = nullptr;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace widen
