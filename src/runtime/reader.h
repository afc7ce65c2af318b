#pragma once

#include <deque>
#include <optional>

#include "runtime/source.h"
#include "runtime/worker.h"

namespace widen {

/// Polls a Source on a thread of its own, a few batches ahead of the engine, through outages.
class Reader {
 public:
  /// Rings `doorbell` when there is a batch or a failure.
  Reader(Source& source, std::string position, Doorbell& doorbell);
  /// Ends the thread, and tells the source the last committed position.
  ~Reader();

  struct Read {
    SourceBatch batch;
    /// If the batch has caught up: all that the source held at this time has been returned.
    std::chrono::steady_clock::time_point as_of;
  };
  std::optional<Read> take();
  /// What ended the source, once all that it read before has been taken.
  std::exception_ptr failure();
  void stop() { worker_.request_stop(); }
  /// Any thread may call this.
  void committed(std::string position);

 private:
  void run(const std::stop_token& stop);
  void tell_committed();

  Source& source_;
  std::string position_;
  Doorbell& doorbell_;
  bool is_started_ = false;

  std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::deque<Read> batches_;

  std::string committed_;
  Worker worker_;
};

}  // namespace widen
