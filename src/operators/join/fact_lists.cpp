#include "operators/join/fact_lists.h"

namespace widen {
namespace {

constexpr uint32_t kLongList = 4096;

}  // namespace

void FactLists::queue(Entry entry) {
  List& list = lists_[entry];
  list.waiting = list.count;
  list.latest_time = INT64_MIN;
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
    for (; list.waiting > 0 && list.count > 0 && facts.size() < limit; --list.waiting) {
      facts.push_back(list.first);
      unlink(list.first, entry);
    }
    list.is_queued = list.waiting > 0 && list.count > 0;
    list.is_queued ? queue.push_back(entry) : finished.push_back(entry);
  }
}

}  // namespace widen
