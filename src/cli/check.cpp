#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/connectors.h"
#include "cli/state_folder.h"
#include "data/log.h"
#include "runtime/engine.h"

namespace widen::cli {

int check(const Arguments& arguments) {
  const Connectors connectors = all_connectors();
  const Pipeline pipeline = load_pipeline({arguments.file, arguments.until_caught_up}, connectors);
  const std::filesystem::path folder = state_folder(arguments);
  if (has_state(folder)) check_state_fits(pipeline.plan, Store(folder, Store::Mode::Read));
  fmt::print("{}", plan::explain(pipeline.plan));
  std::fflush(stdout);

  int exit_code = kExitDone;
  const auto test = [&](const std::string& name, auto& endpoint) {
    try {
      endpoint.check();
      log::info("{} is ready", name);
    } catch (const std::exception& error) {
      log::write(log::Level::Error, fmt::format("{}: {}", name, error.what()));
      exit_code =
          std::max(exit_code, dynamic_cast<const UsageError*>(&error) != nullptr ? kExitUsage : kExitFailed);
    }
  };
  for (const Feed& feed : pipeline.feeds) test(feed.source->name(), *feed.source);
  for (const auto& [source, fetcher] : pipeline.fetchers)
    test(pipeline.plan.sources[source].table.name, *fetcher);
  for (size_t i = 0; i < pipeline.targets.size(); ++i)
    test(pipeline.plan.targets[i].table.name, *pipeline.targets[i]);
  return exit_code;
}

}  // namespace widen::cli
