#include "operators/inspect.h"

#include "cli/connectors.h"
#include "cli/state_folder.h"
#include "data/log.h"
#include "formats/encoder.h"
#include "runtime/engine.h"

namespace widen::cli {
namespace {

class NoTarget final : public Target {
 public:
  void check() override {}
  void open(const Writer& /*writer*/) override {}
  bool keeps_rows() const override { return false; }
  std::string deliver(std::span<const TargetChanges> /*steps*/) override { return ""; }
  void rewrite(const std::function<Batch()>& /*next*/) override {}
};

/// A pipeline of finite files keeps no state, so its files are read now. Nothing is written.
void fill(Pipeline& pipeline, Store& store) {
  for (std::unique_ptr<Target>& target : pipeline.targets) target = std::make_unique<NoTarget>();
  for (plan::Source& source : pipeline.plan.sources) {
    if (source.dead_letter) source.dead_letter = "/dev/null";
  }
  run_pipeline(pipeline, store, {true, [] { return false; }, [](const auto&...) {}});
  store.commit({});  // makes the run's last commit readable
}

}  // namespace

int lookup(const Arguments& arguments) {
  const Connectors connectors = all_connectors();
  Pipeline pipeline = load_pipeline({arguments.file, true}, connectors);
  const std::filesystem::path folder = state_folder(arguments);
  const bool is_kept = has_state(folder);
  if (!is_kept && (!arguments.state.empty() || !can_be_read_again(pipeline.plan))) {
    throw UsageError({}, "there is no state in " + folder.string(),
                     "Run the pipeline first, or name its folder with --state.");
  }
  Store store = is_kept ? Store(folder, Store::Mode::Read) : throwaway_state();
  is_kept ? check_state_fits(pipeline.plan, store) : fill(pipeline, store);

  const Found found = look_up(pipeline.plan, store, {arguments.table, arguments.key, arguments.as_of});
  const Zone& zone = pipeline.plan.sources.front().table.zone;
  for (size_t row = 0; row < found.rows.rows; ++row)
    fmt::print("{}\n", row_as_json(found.columns, zone, found.rows, row));
  if (found.rows.rows == 0)
    log::info("{} has no row with that key{}", arguments.table, arguments.as_of ? " at that time" : "");
  return kExitDone;
}

}  // namespace widen::cli
