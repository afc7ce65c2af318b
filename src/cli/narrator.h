#pragma once

#include <chrono>

#include "runtime/engine.h"

namespace widen::cli {

/// Tells the user how a run goes: with a progress bar on a terminal, and in plain lines elsewhere.
class Narrator {
 public:
  Narrator();
  ~Narrator();

  void operator()(const Status& status, const std::function<Report()>& report, bool is_last);

  /// As of the last report.
  bool has_withheld_rows() const { return withheld_rows_ > 0; }

 private:
  using Clock = std::chrono::steady_clock;

  double seconds() const;
  void show_progress(const Status::Task& task, std::string text, bool is_time_for_a_line);
  void wipe_progress();
  void tell(const Report& report, bool repeats_warnings);
  void summarise(const Status& status, const Report& report) const;

  bool is_terminal_;
  Clock::time_point start_ = Clock::now();
  double last_line_ = 0;
  double last_reminder_ = 0;
  std::string shown_task_;
  /// The time and the progress from which the estimate counts. A resumed load does not start at zero.
  std::optional<std::pair<double, uint64_t>> baseline_;
  bool has_told_caught_up_ = false;
  uint64_t told_changes_ = 0;
  uint64_t withheld_rows_ = 0;
  std::map<std::string, uint64_t> told_counts_;
};

}  // namespace widen::cli
