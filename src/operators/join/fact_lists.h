#pragma once

#include <cstdint>
#include <deque>

#include "state/row_id.h"

namespace widen {

/// For each dimension entry, the facts that are joined to it, and which of them wait for repair.
/// It lives in memory only, and does everything in amortised constant time.
///
/// Facts are linked at the front. A queued list has a cursor that moves from there to its end, so a fact
/// that is linked again is not met twice, and many changes to one entry cost one pass.
///
/// Links back are only needed to unlink, and writing one is a cache miss. So they are filled in when a list
/// first loses a fact: a fact takes 4 bytes until then, and 8 after.
class FactLists {
 public:
  using Entry = uint32_t;

  void add_entries(size_t limit) {
    lists_.grow_to(limit, {});
    is_queued_.grow_to(limit, 0);
  }
  void prefetch(Entry entry) const { __builtin_prefetch(lists_.data() + entry, 1); }

  uint32_t count(Entry entry) const { return lists_[entry].count; }
  bool is_queued(Entry entry) const { return is_queued_[entry] != 0; }
  bool has_facts() const { return facts_ > 0; }
  /// No fact of the list has a later time, unless it waits for repair anyway.
  int64_t latest_time(Entry entry) const { return lists_[entry].latest_time; }

  void link(uint32_t fact, Entry entry, int64_t time) {
    if (fact >= next_.size()) next_.resize(size_t{fact} + 1);
    List& list = lists_[entry];
    next_[fact] = std::exchange(list.first, fact);
    list.latest_time = std::max(list.latest_time, time);
    ++list.without_way_back;
    ++list.count;
    ++facts_;
  }

  void unlink(uint32_t fact, Entry entry);

  /// All facts of the list will come out of pop().
  void queue(Entry entry);
  bool has_queued() const { return !short_queue_.empty() || !long_queue_.empty(); }
  /// Unlinks and returns up to `limit` facts, and adds the entries that it is through with to `finished`.
  Ids pop(size_t limit, Buffer<Entry>& finished);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct List {
    uint32_t first = kNone;
    uint32_t count = 0;
    /// How many facts at the front their successors do not link back to yet.
    uint32_t without_way_back = 0;
    /// The next fact to repair.
    uint32_t cursor = kNone;

    int64_t latest_time = INT64_MIN;
  };

  void pop_from(std::deque<Entry>& queue, size_t limit, Ids& facts, Buffer<Entry>& finished);

  Buffer<uint32_t> next_;
  /// Not kept for the first fact of a list.
  Buffer<uint32_t> previous_;
  Buffer<List> lists_;
  Buffer<uint8_t> is_queued_;
  size_t facts_ = 0;
  /// Apart, so that a small repair never waits behind huge ones.
  std::deque<Entry> short_queue_;
  std::deque<Entry> long_queue_;
};

}  // namespace widen
