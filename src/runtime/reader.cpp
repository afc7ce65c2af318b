#include "runtime/reader.h"

#include "data/error.h"
#include "data/log.h"
#include "runtime/retry.h"

namespace widen {
namespace {

constexpr size_t kBatchesAhead = 6;
constexpr std::chrono::milliseconds kPatience(50);

}  // namespace

Reader::Reader(Source& source, std::string position, Doorbell& doorbell)
    : source_(source), position_(std::move(position)), doorbell_(doorbell) {
  worker_.start(doorbell, [this](const std::stop_token& stop) { run(stop); });
}

Reader::~Reader() {
  worker_.join();
  try {
    if (is_started_) tell_committed();
  } catch (const std::exception& error) {
    log::warn("{} could not be told how far it was read: {}", source_.name(), error.what());
  }
}

void Reader::run(const std::stop_token& stop) {
  auto last_caught_up = std::chrono::steady_clock::now();
  for (bool is_finished = false; !is_finished && !stop.stop_requested();) {
    SourceBatch batch;
    const auto poll = [&] {
      if (!std::exchange(is_started_, false)) source_.start(position_);
      tell_committed();
      try {
        batch = source_.poll(kPatience);
      } catch (const RunError&) {
        is_started_ = true;  // what came before the failure is still committed
        throw;
      }
      is_started_ = true;
    };
    if (!retry(
            source_.name(), [&] { return stop.stop_requested(); }, poll))
      return;
    if (!batch.position.empty()) position_ = batch.position;
    is_finished = batch.finished || batch.reshapes;
    const auto as_of = last_caught_up;
    if (batch.caught_up) last_caught_up = std::chrono::steady_clock::now();

    std::unique_lock lock(mutex_);
    if (!has_room_.wait(lock, stop, [this] { return batches_.size() < kBatchesAhead; })) return;
    batches_.push_back({std::move(batch), as_of});
    doorbell_.ring();
  }
}

void Reader::tell_committed() {
  std::unique_lock lock(mutex_);
  const std::string position = std::exchange(committed_, {});
  lock.unlock();
  if (!position.empty()) source_.committed(position);
}

std::optional<Reader::Read> Reader::take() {
  const std::scoped_lock lock(mutex_);
  if (batches_.empty()) return std::nullopt;
  Read batch = std::move(batches_.front());
  batches_.pop_front();
  has_room_.notify_one();
  return batch;
}

std::exception_ptr Reader::failure() {
  const std::scoped_lock lock(mutex_);
  return batches_.empty() ? worker_.failure() : nullptr;
}

void Reader::committed(std::string position) {
  const std::scoped_lock lock(mutex_);
  committed_ = std::move(position);
}

}  // namespace widen
