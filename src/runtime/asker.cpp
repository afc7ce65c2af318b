#include "runtime/asker.h"

#include "runtime/retry.h"

namespace widen {
namespace {

constexpr size_t kKeysAtOnce = 2048;
constexpr size_t kAnswersAhead = 64;

}  // namespace

Asker::Asker(std::string name, Fetcher& fetcher, int64_t refresh_rate, Doorbell& doorbell)
    : name_(std::move(name)), fetcher_(fetcher), refresh_rate_(refresh_rate), doorbell_(doorbell) {
  worker_.start(doorbell, [this](const std::stop_token& stop) { run(stop); });
}

void Asker::ask(const Batch& keys, bool is_refresh) {
  // A refresh goes in tenths of a second's worth, so that its rate holds over short times too.
  const size_t size = is_refresh ? std::clamp<size_t>(refresh_rate_ / 10, 1, kKeysAtOnce) : kKeysAtOnce;
  const std::scoped_lock lock(mutex_);
  for (size_t begin = 0; begin < keys.rows; begin += size) {
    (is_refresh ? refreshes_ : misses_).push_back(slice(keys, begin, std::min(size, keys.rows - begin)));
  }
  changed_.notify_one();
}

std::optional<Asker::Answer> Asker::take() {
  const std::scoped_lock lock(mutex_);
  worker_.rethrow_failure();
  if (answers_.empty()) return std::nullopt;
  Answer answer = std::move(answers_.front());
  answers_.pop_front();
  changed_.notify_one();
  return answer;
}

void Asker::run(const std::stop_token& stop) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point next_refresh = Clock::now();
  bool is_open = false;
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] {
    return answers_.size() < kAnswersAhead && !(misses_.empty() && refreshes_.empty());
  })) {
    changed_.wait_until(lock, stop, next_refresh, [this] { return !misses_.empty(); });
    if (stop.stop_requested()) return;
    // A refresh that is due takes its turn, or a steady stream of misses would starve it.
    const bool is_refresh =
        misses_.empty() || (!refreshes_.empty() && Clock::now() >= next_refresh + std::chrono::seconds(1));
    std::deque<Batch>& queue = is_refresh ? refreshes_ : misses_;
    Answer answer{.keys = std::move(queue.front()), .is_refresh = is_refresh};
    queue.pop_front();
    lock.unlock();

    if (is_refresh)
      next_refresh = Clock::now() + std::chrono::microseconds(answer.keys.rows * 1'000'000 / refresh_rate_);
    const auto fetch = [&] {
      if (!std::exchange(is_open, false)) fetcher_.open();
      answer.fetched = fetcher_.fetch(answer.keys);
      is_open = true;
    };
    if (!retry(
            name_, [&] { return stop.stop_requested(); }, fetch))
      return;

    lock.lock();
    answers_.push_back(std::move(answer));
    doorbell_.ring();
  }
}

}  // namespace widen
