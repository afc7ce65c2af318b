#pragma once

#include <functional>
#include <map>

#include "operators/operator.h"
#include "runtime/pipeline.h"

namespace widen {

/// How a run stands. Counts are of this run.
struct Status {
  uint64_t changes_read = 0;
  uint64_t rows_written = 0;
  /// Of the sources that have a first load or a file to get through.
  Progress progress;
  /// All that the sources held at the start is in the targets.
  bool is_caught_up = false;
  /// How many commits took each length of time, in tenths of a millisecond.
  std::map<uint64_t, uint64_t> commit_times;
};

struct RunControl {
  bool until_caught_up = false;
  /// Asked often. Once true, the run commits, delivers and ends.
  std::function<bool()> is_stopped;
  /// Called a few times a second, and with `is_last` at the end. Making a report takes some work.
  std::function<void(const Status& status, const std::function<Report()>& report, bool is_last)> observe;
};

/// Throws UsageError if the state was written for other queries.
void check_state_fits(const plan::Plan& plan, const Store& store);

/// Runs the pipeline on the calling thread. If a source fails, all that was read before is committed and
/// delivered, and then the failure is thrown.
void run_pipeline(const Pipeline& pipeline, Store& store, const RunControl& control);

}  // namespace widen
