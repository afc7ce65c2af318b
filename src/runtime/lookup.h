#pragma once

#include <set>

#include "runtime/asker.h"
#include "runtime/intake.h"

namespace widen {

/// Keeps one join supplied with a dimension that is read by key: it fetches what facts miss, and reads the
/// keys that facts depend on again at the start and at each interval. Other keys are forgotten then.
class Lookup {
 public:
  Lookup(const plan::Plan& plan, size_t source, Fetcher& fetcher, Graph& graph, Intake& intake,
         Doorbell& doorbell);

  /// Returns whether it took an answer. While its join `is_filling`, remembered versions are not forgotten.
  bool work(bool is_filling);
  /// Has the keys in use read again, and returns the number to ask has_refreshed() for.
  size_t refresh_soon();

  /// Facts wait for an answer.
  bool has_misses() const { return open_misses_ > 0 || demand_.has_misses(); }
  /// That many refreshes are through. The first is that of the start.
  bool has_refreshed(size_t count = 1) const {
    return refreshes_begun_ >= count + (open_refreshes_ > 0 ? 1 : 0);
  }
  void report(Report& report) const;

 private:
  using Clock = std::chrono::steady_clock;

  void apply(const Asker::Answer& answer);
  void refresh_or_trim();

  size_t source_;
  const plan::Source& origin_;
  Graph& graph_;
  Demand& demand_;
  Intake& intake_;
  Asker asker_;
  size_t open_misses_ = 0;
  size_t open_refreshes_ = 0;
  size_t refreshes_begun_ = 0;
  Clock::time_point next_refresh_ = Clock::now();
  Report::Lookups counts_;
  /// Each refresh finds a bad record again.
  std::set<std::pair<std::string, std::string>> bad_records_;
};

}  // namespace widen
