#include "runtime/inputs.h"

#include <algorithm>

namespace widen {

Inputs::~Inputs() {
  // All are told first, so that they end side by side.
  for (Input& input : inputs_) input.reader->stop();
}

void Inputs::add(const Feed& feed, const Store& store, bool is_background, Doorbell& doorbell) {
  if (feed.is_bootstrap && store.get(feed.position_key + "/done")) return;
  Input input{.feed = feed,
              .is_background = is_background,
              .position = std::string(store.get(feed.position_key).value_or(""))};
  for (const size_t table : feed.tables) {
    if (!feed.is_bootstrap) input.rank = std::min(input.rank, plan_.sources[table].rank);
  }
  input.reader = std::make_unique<Reader>(*feed.source, input.position, doorbell);
  inputs_.push_back(std::move(input));
}

bool Inputs::read(bool ends, int held_rank) {
  bool has_read = false;
  for (Input& input : inputs_) {
    if (input.is_done || halt_) continue;
    if (const std::exception_ptr failure = input.reader->failure())
      halt_.emplace(Halt{input.feed, "", failure});
    const bool must_wait = (input.is_background && input.rank < held_rank) ||
                           std::ranges::any_of(inputs_, [&](const Input& other) {
                             return other.rank > input.rank && !other.is_caught_up &&
                                    (input.is_background || !other.is_background);
                           });
    has_read = (!must_wait && read(input, ends)) || has_read;
  }
  return has_read;
}

bool Inputs::read(Input& input, bool ends) {
  std::optional<Reader::Read> taken = input.reader->take();
  if (!taken) return false;
  SourceBatch& batch = taken->batch;
  if (batch.reshapes) {
    halt_.emplace(Halt{input.feed, std::move(batch.position)});
    return true;
  }
  intake_.apply(input.feed, batch);
  has_rows_ = has_rows_ || !batch.tables.empty() || !batch.bad_records.empty();
  if (!batch.position.empty()) {
    input.position = std::move(batch.position);
    input.has_moved = true;
  }
  if (batch.progress.total > 0) input.progress = batch.progress;
  if (!batch.finished && (!batch.caught_up || input.feed.is_bootstrap)) return true;
  input.is_caught_up = true;
  input.as_of = taken->as_of;
  input.progress.done = input.progress.total;
  // A stale table is read again, which takes a feed that goes on.
  input.is_done = batch.finished || (ends && std::ranges::none_of(batch.tables, &TableChanges::is_stale));
  if (input.is_done) input.reader->stop();
  if (input.is_done && input.feed.is_bootstrap) input.has_moved = true;
  return true;
}

std::function<void()> Inputs::save(Transaction& transaction) {
  std::vector<std::pair<Reader*, std::string>> positions;
  for (Input& input : inputs_) {
    if (!std::exchange(input.has_moved, false)) continue;
    transaction.put(input.feed.position_key, input.position);
    if (input.is_done && input.feed.is_bootstrap) transaction.put(input.feed.position_key + "/done", "");
    positions.emplace_back(input.reader.get(), input.position);
  }
  return [positions = std::move(positions)] {
    for (const auto& [reader, position] : positions) reader->committed(position);
  };
}

bool Inputs::are_caught_up(int above_rank) const {
  return std::ranges::all_of(inputs_, [&](const Input& input) {
    return input.is_caught_up || std::ranges::all_of(input.feed.tables, [&](size_t table) {
             return plan_.sources[table].rank <= above_rank;
           });
  });
}

const Input* Inputs::of(size_t source) const {
  const auto found = std::ranges::find_if(inputs_, [&](const Input& input) {
    return !input.feed.is_bootstrap && std::ranges::count(input.feed.tables, source) > 0;
  });
  return found == inputs_.end() ? nullptr : &*found;
}

void Inputs::report(Status& status) const {
  status.progress = {};
  for (const Input& input : inputs_) {
    status.progress.done += input.progress.done;
    status.progress.total += input.progress.total;
    if (input.is_done && input.feed.is_bootstrap) continue;
    const std::chrono::duration<double> lag = Input::Clock::now() - input.as_of;
    for (const size_t table : input.feed.tables) {
      status.sources[table].lag_seconds = input.is_done ? 0 : lag.count();
      status.sources[table].progress = input.progress;
    }
  }
}

}  // namespace widen
