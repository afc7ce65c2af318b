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

  /// For an entry that is new, or whose list is empty and not queued.
  void open(Entry entry, bool has_row);
  [[gnu::always_inline]] void prefetch(Entry entry) const { __builtin_prefetch(lists_.data() + entry, 1); }

  bool has_row(Entry entry) const {
    return entry < lists_.size() && (has_row_[entry / 64] >> entry % 64 & 1) != 0;
  }
  uint32_t count(Entry entry) const { return lists_[entry].count; }
  bool is_queued(Entry entry) const { return entry < marks_.size() && marks_[entry].is_queued; }
  uint64_t facts() const { return facts_; }
  /// Those of entries without a row.
  uint64_t unmatched_facts() const { return unmatched_; }
  /// It may count some that were deleted while they waited.
  uint64_t queued_facts() const { return queued_; }
  /// No fact of the list has a later time, unless it waits for repair anyway.
  int64_t latest_time(Entry entry) const { return lists_[entry].latest_time; }

  void link(uint32_t fact, Entry entry, int64_t time) {
    if (fact >= next_.size()) next_.resize(size_t{fact} + 1);
    List& list = lists_[entry];
    next_[fact] = std::exchange(list.first, fact);
    note_time(entry, time);
    ++list.count;
    ++facts_;
    unmatched_ += has_row(entry) ? 0 : 1;
  }
  /// Of a fact in the list.
  void note_time(Entry entry, int64_t time) {
    lists_[entry].latest_time = std::max(lists_[entry].latest_time, time);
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
    int64_t latest_time = INT64_MIN;
  };
  /// Apart from the list, since linking needs none of it.
  struct Marks {
    /// The facts after this one link back.
    uint32_t way_back = kNone;
    /// The next fact to repair.
    uint32_t cursor = kNone;
    /// At most so many are left to repair.
    uint32_t queued = 0;
    bool is_queued = false;
  };

  Marks& marks_of(Entry entry) {
    marks_.grow_to(size_t{entry} + 1, {});
    return marks_[entry];
  }
  void set_queued(Marks& marks, uint32_t facts) {
    queued_ -= std::exchange(marks.queued, facts);
    queued_ += facts;
  }
  void pop_from(std::deque<Entry>& queue, size_t limit, Ids& facts, Buffer<Entry>& finished);

  Buffer<uint32_t> next_;
  /// Not kept for the first fact of a list.
  Buffer<uint32_t> previous_;
  Buffer<List> lists_;
  Buffer<Marks> marks_;
  /// A bit for each entry.
  Buffer<uint64_t> has_row_;
  uint64_t facts_ = 0;
  uint64_t unmatched_ = 0;
  uint64_t queued_ = 0;
  /// Apart, so that a small repair never waits behind huge ones.
  std::deque<Entry> short_queue_;
  std::deque<Entry> long_queue_;
};

}  // namespace widen
