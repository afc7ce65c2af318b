#pragma once

#include <cstdint>
#include <deque>

#include "state/row_id.h"

namespace widen {

/// For each dimension entry, the facts that are joined to it, and which of them wait for repair.
/// It takes 8 bytes a fact, lives in memory only, and does everything in constant time.
///
/// A list is repaired by popping as many facts from its front as it had when it was queued; each is then
/// linked to the end of the list where it belongs now. So many changes to one entry cost one pass.
class FactLists {
 public:
  using Entry = uint32_t;

  void add_entries(size_t limit) { lists_.grow_to(limit, {}); }
  void prefetch(Entry entry) const { __builtin_prefetch(lists_.data() + entry, 1); }

  uint32_t count(Entry entry) const { return lists_[entry].count; }
  bool is_queued(Entry entry) const { return lists_[entry].is_queued; }
  bool has_facts() const { return facts_ > 0; }
  /// No fact of the list has a later time, unless it waits for repair anyway.
  int64_t latest_time(Entry entry) const { return lists_[entry].latest_time; }

  void link(uint32_t fact, Entry entry, int64_t time) {
    links_.grow_to(size_t{fact} + 1, {});
    List& list = lists_[entry];
    links_[fact] = {list.last, kNone};
    (list.last == kNone ? list.first : links_[list.last].next) = fact;
    list.last = fact;
    list.latest_time = std::max(list.latest_time, time);
    ++list.count;
    ++facts_;
  }

  void unlink(uint32_t fact, Entry entry) {
    List& list = lists_[entry];
    const Link link = links_[fact];
    (link.previous == kNone ? list.first : links_[link.previous].next) = link.next;
    (link.next == kNone ? list.last : links_[link.next].previous) = link.previous;
    --list.count;
    --facts_;
  }

  /// All facts of the list will come out of pop().
  void queue(Entry entry);
  bool has_queued() const { return !short_queue_.empty() || !long_queue_.empty(); }
  /// Unlinks and returns up to `limit` facts, and adds the entries that it is through with to `finished`.
  Ids pop(size_t limit, Buffer<Entry>& finished);

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Link {
    uint32_t previous;
    uint32_t next;
  };
  struct List {
    uint32_t first = kNone;
    uint32_t last = kNone;
    uint32_t count = 0;
    uint32_t waiting = 0;
    int64_t latest_time = INT64_MIN;
    bool is_queued = false;
  };

  void pop_from(std::deque<Entry>& queue, size_t limit, Ids& facts, Buffer<Entry>& finished);

  Buffer<Link> links_;
  Buffer<List> lists_;
  size_t facts_ = 0;
  /// Apart, so that a small repair never waits behind huge ones.
  std::deque<Entry> short_queue_;
  std::deque<Entry> long_queue_;
};

}  // namespace widen
