#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <thread>

#include "runtime/doorbell.h"

namespace widen {

/// A thread whose failure is kept for the engine to find. Destroying it stops and joins it.
class Worker {
 public:
  /// Rings `doorbell` when `work` returns or throws.
  void start(Doorbell& doorbell, std::function<void(const std::stop_token&)> work) {
    thread_ = std::jthread([this, &doorbell, work = std::move(work)](const std::stop_token& stop) {
      try {
        work(stop);
      } catch (...) {
        failure_ = std::current_exception();
        has_failed_ = true;
      }
      doorbell.ring();
    });
  }

  void request_stop() { thread_.request_stop(); }
  void join() { thread_ = {}; }

  std::exception_ptr failure() const { return has_failed_ ? failure_ : nullptr; }
  void rethrow_failure() const {
    if (has_failed_) std::rethrow_exception(failure_);
  }

 private:
  std::exception_ptr failure_;
  std::atomic<bool> has_failed_ = false;
  std::jthread thread_;
};

}  // namespace widen
