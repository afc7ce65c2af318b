#pragma once

#include <functional>
#include <map>

#include "operators/operator.h"
#include "runtime/pipeline.h"
#include "runtime/status.h"

namespace widen {

struct RunControl {
  bool until_caught_up = false;
  /// Asked often. Once true, the run commits, delivers and ends.
  std::function<bool()> is_stopped;
  /// Called a few times a second, and with `is_last` at the end. Making a report takes some work.
  std::function<void(const plan::Plan& plan, const Status& status, const std::function<Report()>& report,
                     bool is_last)>
      observe;
};

/// Throws UsageError if the state was written for other queries.
void check_state_fits(const plan::Plan& plan, const Store& store);

/// Runs the pipeline on the calling thread. If a source fails, all that was read before is committed and
/// delivered, and then the failure is thrown.
void run_pipeline(const Pipeline& pipeline, Store& store, const RunControl& control);

}  // namespace widen
