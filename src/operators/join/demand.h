#pragma once

#include "operators/join/dimension.h"

namespace widen {

/// Which keys of a fetched dimension its join is missing, depends on, and can do without.
///
/// A key is known once it has been answered, with rows or without. A fact with any other key is linked to a
/// stand-in that keeps it out of the output, and the answer queues that stand-in like any repair.
class Demand {
 public:
  struct Unused {
    Batch keys;
    /// The ids that their rows have in the join's input.
    Ids rows;
  };

  Demand(Dimension& dimension, const plan::CachePolicy& policy);

  bool has_misses() const { return !dimension_.missed_keys_.empty(); }
  /// Each key is given once, until it is answered.
  Batch take_misses();
  /// Call it once the keys' rows are in the dimension.
  void answered(const Batch& keys);

  /// Use cannot be judged while facts wait for repair.
  bool can_judge_use() const { return !dimension_.facts_.has_queued(); }
  bool is_over_limit() const;
  /// Forgets keys that no fact depends on: all, or the least recently used beyond the limit.
  Unused forget_unused(bool all);
  /// The most recently used first.
  Batch known_keys();

 private:
  bool is_depended_on(RowId id) const;
  void sort_by_recency(Ids& keys);

  Dimension& dimension_;
  const plan::CachePolicy& policy_;
  Ids known_;
  /// As of the last forget_unused().
  size_t depended_on_ = 0;
  bool has_unwanted_misses_ = false;
};

}  // namespace widen
