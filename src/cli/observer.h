#pragma once

#include "cli/commands.h"
#include "cli/narrator.h"

namespace widen::cli {

/// Shows how a run goes, in each way that the arguments ask for. The status page is served while it lives.
class Observer {
 public:
  explicit Observer(const Arguments& arguments);
  ~Observer();

  /// See upkeep::Observe.
  void operator()(const plan::Plan& plan, const Status& status, const std::function<Report()>& report,
                  bool is_last);
  bool has_withheld_rows() const { return narrator_.has_withheld_rows(); }

 private:
  struct Page;

  Narrator narrator_;
  std::unique_ptr<Page> page_;
};

}  // namespace widen::cli
