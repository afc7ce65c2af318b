#include "cli/state_folder.h"
#include "data/log.h"
#include "formats/encoder.h"
#include "operators/inspect.h"
#include "runtime/engine.h"

namespace widen::cli {
namespace {

/// A pipeline of finite files keeps no state, so its files are read now. Nothing is written.
std::unique_ptr<Store> read_files(Pipeline& pipeline) {
  for (plan::Source& source : pipeline.plan.sources) {
    if (source.dead_letter) source.dead_letter = "/dev/null";
  }
  std::unique_ptr<Store> store = Store::throwaway(std::filesystem::temp_directory_path());
  Supervisor supervisor;
  Engine engine(pipeline, {}, *store, supervisor);
  engine.run();
  engine.inputs().rethrow_failure();
  engine.flush();
  return store;
}

}  // namespace

int lookup(const Arguments& arguments) {
  std::unique_ptr<Store> store = read_state(arguments);
  upkeep::Fitted fitted = fit_to(store.get(), arguments, std::nullopt);
  if (fitted.is_throwaway) store = read_files(fitted.pipeline);
  if (!store) throw_no_state(arguments);
  if (!fitted.arrangement.moves.empty())
    throw UsageError({}, "the columns have changed since the state was written", "Run the pipeline first.");

  const plan::Plan& plan = fitted.pipeline.plan;
  const Found found = look_up(plan, *store, {arguments.table, arguments.key, arguments.as_of});
  for (size_t row = 0; row < found.rows.rows; ++row)
    fmt::print("{}\n", row_as_json(found.columns, plan.sources.front().table.zone, found.rows, row));
  if (found.rows.rows == 0)
    log::info("{} has no row with that key{}", arguments.table, arguments.as_of ? " at that time" : "");
  return kExitDone;
}

}  // namespace widen::cli
