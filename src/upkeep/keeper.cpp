#include "upkeep/keeper.h"

#include "data/log.h"
#include "runtime/retry.h"
#include "upkeep/fitting/migration.h"
#include "upkeep/shift.h"

namespace widen::upkeep {
namespace {

using Phase = TargetRecord::Phase;

void refuse_members_folder(const std::filesystem::path& folder) {
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
    if (!entry.path().filename().string().starts_with(kPartitionFolders)) continue;
    throw UsageError(
        {}, folder.string() + " belongs to a member of a cluster, which has only a part of the state",
        "Run it with --cluster. `verify` and `rebuild` are for a single widen.");
  }
}

class Keeper {
 public:
  explicit Keeper(const Assignment& assignment)
      : assignment_(assignment),
        agenda_{assignment},
        request_{.file = assignment.file,
                 .statements = assignment.statements
                                   ? assignment.statements
                                   : std::make_shared<Statements>(read_statements(assignment.file)),
                 .keeps_state = assignment.keeps_state,
                 .make_connectors = assignment.make_connectors} {
    if (assignment.task == Task::Run) {
      request_.until_caught_up = assignment.until_caught_up;
    } else {
      agenda_.request = Request{assignment.task, assignment.file};
      agenda_.orders.rebuilds = assignment.task == Task::Rebuild;
    }
    if (assignment.part != nullptr) {
      store_ = assignment.part->take_state();
    } else if (has_state(assignment.state_folder)) {
      store_ = std::make_unique<Store>(assignment.state_folder, Store::Mode::Keep);
    } else {
      refuse_members_folder(assignment.state_folder);
    }
  }

  Answer run() {
    for (bool goes_on = true; goes_on; ++agenda_.plans) {
      std::optional<Fitted> fitted = next_plan();
      if (!fitted) break;
      goes_on = publish(*fitted) || Shift(*fitted, *store_, agenda_).run();
      goes_on = goes_on && !assignment_.is_stopped();
    }
    if (assignment_.task != Task::Run && agenda_.request)
      throw RunError(
          "stopped before it was through.\n  Give the command again. A rebuild goes on where it was.");
    return agenda_.last_answer;
  }

 private:
  /// Nothing if the run is stopped first.
  std::optional<Fitted> next_plan() {
    if (!is_rebuilding_) request_.earlier_statements = nullptr;
    if (!agenda_.orders.rebuilds || assignment_.task != Task::Run) return adopt(request_);
    // Whatever is wrong with another process's request, this run goes on.
    try {
      FitRequest changed = request_;
      changed.file = agenda_.request->file;
      changed.statements = std::make_shared<Statements>(read_statements(changed.file));
      if (!is_rebuilding_) changed.earlier_statements = request_.statements;
      std::optional<Fitted> fitted = adopt(changed);
      request_ = std::move(changed);
      return fitted;
    } catch (const std::runtime_error& error) {
      const bool is_refused = dynamic_cast<const UsageError*>(&error) != nullptr;
      agenda_.conclude({is_refused ? Answer::Outcome::Refused : Answer::Outcome::Failed, error.what()});
      return adopt(request_);
    }
  }

  std::optional<Fitted> adopt(FitRequest request) {
    request.orders = std::exchange(agenda_.orders, {});
    request.orders.keeps_current = assignment_.task == Task::Run;
    const bool is_ordered = request.orders.rebuilds;
    std::optional<Fitted> fitted;
    try {
      if (!retry("a server", assignment_.is_stopped, [&] { fitted = fit(request, store_.get()); }))
        return std::nullopt;
    } catch (const UsageError& error) {
      if (agenda_.plans == 0 || is_ordered) throw;
      throw RunError(
          fmt::format("the pipeline does not fit its tables as they are now. Nothing is lost: edit it, and "
                      "run again.\n{}",
                      error.what()));
    }
    if (agenda_.plans == 0) open_state(*fitted);
    fitted->is_throwaway = store_->is_throwaway();
    for (plan::Source& source : fitted->pipeline.plan.sources) {
      // Bad records must outlive the run, so they go where kept state would be.
      if (fitted->is_throwaway && source.dead_letter)
        source.dead_letter = std::filesystem::absolute(assignment_.state_folder) / *source.dead_letter;
    }
    if (assignment_.part != nullptr) assignment_.part->adapt(*fitted);
    migrate(*fitted, *store_);
    is_rebuilding_ = fitted->arrangement.manifest.is_rebuilding;
    return fitted;
  }

  void open_state(const Fitted& fitted) {
    request_.keeps_state = true;
    if (fitted.is_throwaway) {
      // Such a run empties its targets first, which a missing file must not cause.
      for (const Feed& feed : fitted.pipeline.feeds) {
        if (!feed.is_bootstrap) feed.source->check();
      }
      store_ = Store::throwaway(std::filesystem::temp_directory_path());
      return;
    }
    if (!store_ && assignment_.task == Task::Verify) {
      throw UsageError(
          {}, "there is no state in " + assignment_.state_folder.string(),
          "Run the pipeline first, or name its folder with --state. If the state is lost, `widen verify "
          "--repair` makes it anew.");
    }
    if (!store_) store_ = std::make_unique<Store>(assignment_.state_folder, Store::Mode::Keep);
    if (assignment_.task == Task::Run && assignment_.part == nullptr)
      agenda_.listener.emplace(assignment_.state_folder);
  }

  /// Returns whether there was any table to publish.
  bool publish(Fitted& fitted) {
    Manifest& manifest = fitted.arrangement.manifest;
    if (std::ranges::count(manifest.targets, Phase::Publishing, &TargetRecord::phase) == 0) return false;
    for (size_t target = 0; target < manifest.targets.size(); ++target) {
      TargetRecord& record = manifest.targets[target];
      if (record.phase != Phase::Publishing) continue;
      const TargetTable& table = fitted.pipeline.plan.targets[target].table;
      if (!retry(table.name, assignment_.is_stopped,
                 [&] { lone_target(table, assignment_.make_connectors)->publish(); }))
        return true;
      log::info("{} is rebuilt", table.name);
      record.phase = Phase::Live;
      record.shadow = 0;
    }
    Transaction transaction;
    save_manifest(manifest, transaction);
    store_->flush(std::move(transaction));
    return true;
  }

  const Assignment& assignment_;
  /// Before the agenda, whose socket must go while the folder is still locked.
  std::unique_ptr<Store> store_;
  Agenda agenda_;
  FitRequest request_;
  bool is_rebuilding_ = false;
};

}  // namespace

Answer keep(const Assignment& assignment) { return Keeper(assignment).run(); }

bool has_state(const std::filesystem::path& folder) {
  return std::filesystem::exists(folder / "data.mdb") || std::filesystem::exists(folder / "FORMAT");
}

}  // namespace widen::upkeep
