#include "operators/join/fact_lists.h"

namespace widen {
namespace {

constexpr uint32_t kLongList = 4096;

}  // namespace

void FactLists::open(Entry entry, bool has_row) {
  lists_.grow_to(size_t{entry} + 1, {});
  lists_[entry] = {};
  has_row_.grow_to(entry / 64 + 1, 0);
  const uint64_t bit = uint64_t{1} << entry % 64;
  has_row_[entry / 64] = has_row ? has_row_[entry / 64] | bit : has_row_[entry / 64] & ~bit;
}

void FactLists::unlink(uint32_t fact, Entry entry) {
  List& list = lists_[entry];
  Marks& marks = marks_of(entry);
  const uint32_t next = next_[fact];
  if (fact == list.first) {
    list.first = next;
    if (marks.way_back == fact) marks.way_back = next;
  } else {
    previous_.resize(next_.size());
    for (uint32_t at = list.first; at != marks.way_back; at = next_[at]) {
      if (next_[at] != kNone) previous_[next_[at]] = at;
    }
    marks.way_back = list.first;
    next_[previous_[fact]] = next;
    if (next != kNone) previous_[next] = previous_[fact];
  }
  if (marks.cursor == fact) {
    marks.cursor = next;
    set_queued(marks, next == kNone ? 0 : marks.queued - 1);
  }
  --list.count;
  --facts_;
  unmatched_ -= has_row(entry) ? 0 : 1;
}

void FactLists::queue(Entry entry) {
  List& list = lists_[entry];
  Marks& marks = marks_of(entry);
  marks.cursor = list.first;
  list.latest_time = INT64_MIN;
  set_queued(marks, list.count);
  if (!std::exchange(marks.is_queued, true))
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
    Marks& marks = marks_[entry];
    while (marks.cursor != kNone && facts.size() < limit) {
      facts.push_back(marks.cursor);
      unlink(marks.cursor, entry);
    }
    marks.is_queued = marks.cursor != kNone;
    marks.is_queued ? queue.push_back(entry) : finished.push_back(entry);
  }
}

}  // namespace widen
