#pragma once

#include "cli/commands.h"
#include "cli/narrator.h"

namespace widen::cli {

/// Shows how a run goes, in each way that the arguments ask for.
class Observer {
 public:
  explicit Observer(const Arguments& /*arguments*/) {}

  /// See RunControl::observe.
  void operator()(const plan::Plan& /*plan*/, const Status& status, const std::function<Report()>& report,
                  bool is_last) {
    narrator_(status, report, is_last);
  }
  bool has_withheld_rows() const { return narrator_.has_withheld_rows(); }

 private:
  Narrator narrator_;
};

}  // namespace widen::cli
