#pragma once

#include <deque>
#include <optional>

#include "runtime/fetcher.h"
#include "runtime/worker.h"

namespace widen {

/// Calls a Fetcher on a thread of its own, through outages. Missing keys go first and at full speed, and
/// refreshes at a bounded rate. Answers come in the order in which they were read.
class Asker {
 public:
  struct Answer {
    Batch keys;
    Fetched fetched;
    bool is_refresh;
  };

  /// Rings `doorbell` when there is an answer or a failure. `refresh_rate` is in keys a second.
  Asker(std::string name, Fetcher& fetcher, int64_t refresh_rate, Doorbell& doorbell);

  void ask(const Batch& keys, bool is_refresh);
  /// Rethrows what ended the thread, if anything has.
  std::optional<Answer> take();

 private:
  void run(const std::stop_token& stop);

  std::string name_;
  Fetcher& fetcher_;
  int64_t refresh_rate_;
  Doorbell& doorbell_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Batch> misses_;
  std::deque<Batch> refreshes_;
  std::deque<Answer> answers_;

  Worker worker_;
};

}  // namespace widen
