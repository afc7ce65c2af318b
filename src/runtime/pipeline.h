#pragma once

#include <functional>

#include "plan/planner.h"
#include "runtime/connector.h"

namespace widen {

/// One Source, and the plan's sources that its tables are.
struct Feed {
  std::unique_ptr<Source> source;
  std::vector<size_t> tables;
  /// It is a table's 'bootstrap.table'.
  bool is_bootstrap = false;
};

/// A plan, with its connectors made but not started.
struct Pipeline {
  plan::Plan plan;
  std::vector<Feed> feeds;
  /// For each of the plan's sources that is read by key.
  std::map<size_t, std::unique_ptr<Fetcher>> fetchers;
  /// For each of the plan's targets.
  std::vector<std::unique_ptr<Target>> targets;
};

using Connectors = std::map<std::string, std::unique_ptr<Connector>>;

/// Reads and plans the file. Throws Unavailable if it must ask a server that does not answer.
Pipeline load_pipeline(const plan::Request& request, const Connectors& connectors);

}  // namespace widen
