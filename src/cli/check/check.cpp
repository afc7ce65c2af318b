#include "cli/check/piecemeal.h"
#include "cli/connectors.h"
#include "cli/state_folder.h"
#include "data/log.h"

namespace widen::cli {
namespace {

void check_servers(const Pipeline& pipeline, Problems& problems) {
  for (const Feed& feed : pipeline.feeds) {
    std::vector<std::string> names;
    for (const size_t number : feed.tables) {
      const plan::Source& source = pipeline.plan.sources[number];
      names.push_back(feed.is_bootstrap ? source.bootstrap->name : source.table.name);
    }
    problems.check(names, *feed.source);
  }
  for (const auto& entry : pipeline.fetchers)
    problems.check(pipeline.plan.sources[entry.first].table.name, [&] { entry.second->check(); });
  for (size_t i = 0; i < pipeline.targets.size(); ++i)
    problems.check(pipeline.plan.targets[i].table.name, [&] { pipeline.targets[i]->check(); });
}

}  // namespace

int check(const Arguments& arguments) {
  const Connectors connectors = all_connectors();
  const plan::Request request{arguments.file, arguments.until_caught_up};
  const std::vector<sql::Statement> statements = read_statements(arguments.file);
  Problems problems;
  upkeep::Fitted fitted;
  const auto passes = [&](const std::function<void()>& step) {
    return problems.attempt("", step) == Problems::Outcome::Passed;
  };
  // With state, the tables count as they were at its positions.
  const bool fits =
      passes([&] { fitted = fit_to(read_state(arguments).get(), arguments, arguments.until_caught_up); });
  if (!fits && !passes([&] { fitted.pipeline = make_pipeline(statements, request, connectors); })) {
    check_piecemeal(statements, request, connectors, problems);
    return problems.exit_code();
  }
  const Pipeline& pipeline = fitted.pipeline;
  fmt::print("{}", plan::explain(pipeline.plan));
  std::fflush(stdout);
  check_servers(pipeline, problems);
  return problems.exit_code();
}

}  // namespace widen::cli
