#pragma once

#include <chrono>

#include "data/changes.h"
#include "plan/plan.h"
#include "state/durable_array.h"

namespace widen {

/// How far event time has come. Only append-only targets wait for it: everything else is repaired.
///
/// A table's watermark counts only as of when its source was last caught up. So a backlog, a lagging
/// partition or an outage delays rows, but never makes others late.
class Watermarks {
 public:
  using Clock = std::chrono::steady_clock;

  Watermarks(const plan::Plan& plan, Store& store);
  /// Source `i` now is the one that had the number `earlier[i]`, which is SIZE_MAX for a new one.
  void renumber(const std::vector<size_t>& earlier);

  void observe(size_t source, const SourceChanges& changes, Clock::time_point now);
  void caught_up(size_t source, Clock::time_point now);
  void finished(size_t source) { tables_[source].is_finished = true; }

  /// Up to which instant the rows made from `sources` are final. When the run `is_ending`, dimensions
  /// have given all that they had, and no longer hold rows back.
  int64_t of(const std::vector<size_t>& sources, bool is_ending) const;

 private:
  struct Table {
    std::optional<int64_t> watermark;
    Clock::time_point last_change = Clock::now();
    /// For how long it had been quiet when it was last caught up. Nothing if it never was.
    std::optional<Clock::duration> quiet_for;
    bool is_finished = false;
  };
  struct Highest {
    int64_t value;
    int64_t is_set;
  };

  const plan::Plan& plan_;
  std::vector<Table> tables_;
  DurableArray<Highest> highest_;
};

}  // namespace widen
