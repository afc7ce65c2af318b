#include "operators/join/fact_lists.h"

namespace widen {
namespace {

constexpr uint32_t kLongList = 4096;

}  // namespace

void FactLists::unlink(uint32_t fact, Entry entry) {
  List& list = lists_[entry];
  const uint32_t next = next_[fact];
  if (fact == list.first) {
    list.first = next;
    if (list.without_way_back > 0) --list.without_way_back;
  } else {
    previous_.resize(next_.size());
    for (uint32_t at = list.first; list.without_way_back > 0; --list.without_way_back, at = next_[at]) {
      if (next_[at] != kNone) previous_[next_[at]] = at;
    }
    next_[previous_[fact]] = next;
    if (next != kNone) previous_[next] = previous_[fact];
  }
  if (list.cursor == fact) {
    list.cursor = next;
    set_queued(list, next == kNone ? 0 : list.queued - 1);
  }
  --list.count;
  --facts_;
  unmatched_ -= list.lacks_row ? 1 : 0;
}

void FactLists::queue(Entry entry) {
  List& list = lists_[entry];
  list.cursor = list.first;
  list.latest_time = INT64_MIN;
  set_queued(list, list.count);
  if (!std::exchange(list.is_queued, true))
    (list.count < kLongList ? short_queue_ : long_queue_).push_back(entry);
}

Ids FactLists::pop(size_t limit, Buffer<Entry>& finished) {
  Ids facts;
  pop_from(short_queue_, long_queue_.empty() ? limit : (limit + 1) / 2, facts, finished);
  pop_from(long_queue_, limit, facts, finished);
  return facts;
}

void FactLists::pop_from(std::deque<Entry>& queue, size_t limit, Ids& facts, Buffer<Entry>& finished) {
  while (!queue.empty() && facts.size() < limit) {
    const Entry entry = queue.front();
    queue.pop_front();
    List& list = lists_[entry];
    while (list.cursor != kNone && facts.size() < limit) {
      facts.push_back(list.cursor);
      unlink(list.cursor, entry);
    }
    list.is_queued = list.cursor != kNone;
    list.cursor != kNone ? queue.push_back(entry) : finished.push_back(entry);
  }
}

}  // namespace widen
