#include "upkeep/shift.h"

#include "data/log.h"
#include "plan/prune.h"
#include "runtime/retry.h"
#include "runtime/target_changes.h"

namespace widen::upkeep {

Shift::Shift(Fitted& fitted, Store& store, Agenda& agenda)
    : Durable(store),
      fitted_(fitted),
      plan_(fitted.pipeline.plan),
      manifest_(fitted.arrangement.manifest),
      agenda_(agenda),
      engine_(fitted.pipeline, fitted.arrangement.gates, store, *this),
      workshop_{engine_, fitted, store, agenda.assignment.make_connectors},
      stale_marks_(plan_.sources.size()) {
  if (Part* part = agenda.assignment.part) attachment_ = part->attach(plan_, engine_, store);
  // Without kept state there is nothing to catch up: the targets are compared with the files.
  const bool is_checking = (agenda.wants(Task::Verify) || agenda.wants(Task::Repair)) && !agenda.mending;
  workshop_.is_frozen = agenda.frozen_because || (fitted.is_throwaway && is_checking);
}

Shift::~Shift() {
  engine_.errands().close();
  if (job_.valid()) job_.wait();
}

bool Shift::run() {
  if (!workshop_.is_frozen && !open_targets()) return needs_new_plan_;
  bool is_complete = false;
  try {
    is_complete = engine_.run(!workshop_.is_frozen);
  } catch (const NotOurs&) {
    // Only a delivery has shown that a table is no longer as this state left it.
    if (!agenda_.may_take_over() || std::exchange(agenda_.has_taken_all_over, true)) throw;
    for (size_t target = 0; target < plan_.targets.size(); ++target) mend_later(target);
    engine_.flush();
    return true;
  }
  const std::optional<Inputs::Halt>& halt = engine_.inputs().halt();
  const bool goes_on = halt ? get_past(*halt) : needs_new_plan_;
  if (is_unsaved_) engine_.flush();
  if (goes_on && !is_stopped()) {
    const Status& status = engine_.observe();
    agenda_.changes_read = status.changes_read;
    agenda_.rows_written = status.rows_written;
    agenda_.repaired_rows += engine_.graph().report().repaired_rows;
    return true;
  }

  const bool rewrites = agenda_.assignment.task != Task::Verify || engine_.has_changed_rows();
  for (size_t target = 0; target < plan_.targets.size(); ++target) {
    if (is_complete && rewrites && !workshop_.is_frozen && plan_.targets[target].table.rewritten)
      engine_.rewrite(target);
  }
  is_last_ = true;
  engine_.observe();
  if (!goes_on) engine_.inputs().rethrow_failure();
  return false;
}

bool Shift::open_targets() {
  for (size_t target = 0; target < plan_.targets.size(); ++target) {
    TargetRecord& record = manifest_.targets[target];
    if (record.phase == Phase::Filling) continue;
    try {
      if (!engine_.open(target, record.takes_over)) return false;
    } catch (const NotOurs& error) {
      if (agenda_.assignment.task == Task::Verify) {
        agenda_.frozen_because = error.what();
      } else if (record.phase == Phase::Retiring) {
        record.signature = 0;  // it fits no query now, and goes
      } else if (!agenda_.may_take_over() || record.takes_over) {
        throw;
      } else if (record.phase == Phase::Shadow) {
        agenda_.orders.restarts_rebuild = true;
      } else {
        log::info("taking over {}", record.name);
        mend_later(target);
      }
      is_unsaved_ = true;
      engine_.flush();
      needs_new_plan_ = true;
      return false;
    }
    if (record.earlier_names.empty() && !record.takes_over) continue;
    // With a step, the table records that it is altered, or whose it is.
    engine_.send(target, engine_.outbox(target).step_of({}));
    record.earlier_names.clear();
    record.takes_over = record.takes_over && record.phase != Phase::Live;
    is_unsaved_ = true;
  }
  return true;
}

bool Shift::get_past(const Inputs::Halt& halt) {
  Transaction transaction;
  std::string position = halt.reshaped_position;
  try {
    if (halt.failure) std::rethrow_exception(halt.failure);
    log::info("the tables of {} have changed", halt.feed.source->name());
  } catch (const LostPlace& error) {
    if (agenda_.assignment.task == Task::Verify) {
      agenda_.frozen_because = error.what();
      return true;
    }
    if (!agenda_.may_take_over()) return false;
    log::warn("{} has lost its place, so it goes on from now, and its tables are read again",
              halt.feed.source->name());
    const std::string lost(store().get(halt.feed.position_key).value_or(""));
    if (!retry(halt.feed.source->name(), agenda_.assignment.is_stopped,
               [&] { position = halt.feed.source->position_now(lost); }))
      return false;
    for (const size_t source : halt.feed.tables) {
      manifest_.sources[source].is_stale = !plan_.sources[source].table.key.empty();
      for (size_t target = 0; target < plan_.targets.size() && !manifest_.sources[source].is_stale;
           ++target) {
        if (std::ranges::count(plan::sources_of(plan_, plan_.targets[target].node), source) > 0)
          manifest_.targets[target].needs_new_nodes = true;
      }
    }
  } catch (const std::exception&) {
    return false;
  }
  transaction.put(halt.feed.position_key, position);
  is_unsaved_ = true;
  store().flush(std::move(transaction));
  return true;
}

/// A lookup as of arrival, and a log, are right again only in new nodes.
void Shift::mend_later(size_t target) {
  TargetRecord& record = manifest_.targets[target];
  record.takes_over = is_unsaved_ = true;
  if (plan_.targets[target].table.rewritten) return;
  const bool needs_new_nodes =
      std::ranges::any_of(plan::upstream_of(plan_, plan_.targets[target].node), [&](plan::NodeId id) {
        const auto* join = std::get_if<plan::Join>(&plan_.nodes[id].operation);
        return (join != nullptr && join->kind == plan::Join::Kind::AtArrival) ||
               role_of(plan_, plan_.nodes[id]) == NodeRecord::Role::Log;
      });
  if (needs_new_nodes && !fitted_.is_throwaway) {
    record.needs_new_nodes = true;
  } else if (record.phase == Phase::Live) {
    record.phase = fitted_.is_throwaway ? Phase::Filling : Phase::Mending;
  }
}

bool Shift::interrupts() {
  if (job_.valid() && job_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) collect_job();
  if (!job_.valid() && !needs_new_plan_ && !is_stopped()) move_on();
  return needs_new_plan_ || is_stopped();
}

void Shift::move_on() {
  if (!is_busy()) return;
  const Inputs& inputs = engine_.inputs();
  for (size_t source = 0; source < plan_.sources.size() && !workshop_.is_frozen; ++source) {
    if (!manifest_.sources[source].is_stale || !inputs.of(source)->is_caught_up) continue;
    return start_job("reading " + manifest_.sources[source].table + " again",
                     [this, source, record = manifest_.sources[source], marks = stale_marks_[source]] {
                       refresh_table(workshop_, source, record);
                       return [this, source, marks] {
                         SourceRecord& now = manifest_.sources[source];
                         now.is_stale = stale_marks_[source] != marks;
                         now.lacks.clear();
                         now.resumes_history = false;
                         is_unsaved_ = true;
                       };
                     });
  }
  if (!workshop_.is_frozen) {
    if (has_stale_source() || !inputs.are_caught_up() || !engine_.is_settled()) return;
    if (is_filling()) return end_filling();
    if (const auto record = std::ranges::find(manifest_.targets, Phase::Mending, &TargetRecord::phase);
        record != manifest_.targets.end()) {
      return start_job("mending " + record->name, [this, record,
                                                   target = record - manifest_.targets.begin()] {
        mend_target(workshop_, target);
        workshop_.deliver(target);
        return [this, record] {
          record->phase = Phase::Live;
          record->takes_over = false;
          is_unsaved_ = true;
          // Logs that were stored only for this are dropped by the next plan.
          needs_new_plan_ = !has(Phase::Mending) && !ends_when_caught_up() &&
                            std::ranges::count(manifest_.nodes, NodeRecord::Role::Log, &NodeRecord::role) > 0;
        };
      });
    }
  }
  if (agenda_.wants(Task::Rebuild)) return agenda_.conclude(Answer{.text = "The rebuild is complete.\n"});
  if (agenda_.mending) return agenda_.conclude(*agenda_.mending);
  start_job("verify", [this, repairs = agenda_.wants(Task::Repair)] {
    return [this, verdict = verify(workshop_, repairs)] { judge(verdict); };
  });
}

void Shift::end_filling() {
  for (TargetRecord& record : manifest_.targets) {
    record.is_gated = false;
    if (record.phase == Phase::Filling) record.phase = Phase::Mending;
    if (record.phase == Phase::Shadow) record.phase = Phase::Publishing;
  }
  manifest_.is_rebuilding = false;
  is_unsaved_ = needs_new_plan_ = true;
}

void Shift::judge(Verdict verdict) {
  if (!agenda_.wants(Task::Repair)) return agenda_.conclude(std::move(verdict.findings));
  Findings& findings = verdict.findings;
  findings.is_repaired =
      !verdict.has_others && std::ranges::any_of(findings.tables, &Findings::Table::differences);
  for (const size_t target : verdict.mendable) mend_later(target);
  needs_new_plan_ = !verdict.mendable.empty();
  agenda_.mending = std::move(findings);
}

void Shift::start_job(std::string name, std::function<std::function<void()>()> work) {
  job_name_ = std::move(name);
  workshop_.is_throttled = agenda_.is_scheduled;
  workshop_.is_in_run = agenda_.assignment.task == Task::Run;
  workshop_.done = workshop_.total = 0;
  job_ = std::async(std::launch::async, std::move(work));
}

void Shift::collect_job() {
  try {
    job_.get()();
  } catch (const std::exception& error) {
    // A check that fails is no reason to stop a run.
    if (job_name_ != "verify" || agenda_.assignment.task != Task::Run) throw;
    log::write(log::Level::Error, fmt::format("verify has failed: {}", error.what()));
    agenda_.conclude({Answer::Outcome::Failed, error.what()});
  }
  workshop_.touched_sources.clear();
  workshop_.touched_targets.clear();
  if (is_unsaved_) engine_.flush();
}

void Shift::take_request() {
  if (agenda_.request || !agenda_.listener) return;
  agenda_.request = agenda_.listener->take();
  if (agenda_.wants(Task::Rebuild)) needs_new_plan_ = agenda_.orders.rebuilds = true;
  const bool is_due = plan_.verify_interval.count() > 0 && !ends_when_caught_up() &&
                      Agenda::Clock::now() >= agenda_.last_verified + plan_.verify_interval;
  if (agenda_.request || !is_due) return;
  agenda_.request = Request{Task::Repair};
  agenda_.is_scheduled = true;
}

bool Shift::has(Phase phase) const {
  return std::ranges::count(manifest_.targets, phase, &TargetRecord::phase) > 0;
}

bool Shift::has_stale_source() const {
  return std::ranges::any_of(manifest_.sources, &SourceRecord::is_stale);
}

bool Shift::is_filling() const {
  return manifest_.is_rebuilding || has(Phase::Filling) ||
         std::ranges::any_of(manifest_.targets, &TargetRecord::is_gated);
}

bool Shift::is_filling(size_t source) const {
  const auto node = std::ranges::find(manifest_.nodes, manifest_.sources[source].id, &NodeRecord::name);
  return node != manifest_.nodes.end() &&
         std::ranges::any_of(manifest_.targets, [&](const TargetRecord& target) {
           return target.is_gated && target.generation == node->generation;
         });
}

bool Shift::ends_when_caught_up() const {
  return agenda_.assignment.until_caught_up || agenda_.assignment.task != Task::Run;
}

bool Shift::is_busy() const { return agenda_.request || (!workshop_.is_frozen && has_work()); }

bool Shift::has_work() const { return has_stale_source() || is_filling() || has(Phase::Mending); }

void Shift::on_changes(size_t source, TableChanges& entry) {
  if (Part* part = agenda_.assignment.part) part->on_changes(source, entry);
  SourceRecord& record = manifest_.sources[source];
  // A table that was stale already is mended as far as it can be, and then read once more.
  const bool turns_stale = entry.is_stale && !record.is_stale;
  if (entry.is_stale && !plan_.sources[source].table.key.empty()) {
    record.is_stale = is_unsaved_ = true;
    ++stale_marks_[source];
  }
  if (record.resumes_history)
    std::ranges::replace(entry.changes.commit_times, kSinceAlways, arriving_now(0).instant);
  const auto touched = workshop_.touched_sources.find(source);
  if (touched == workshop_.touched_sources.end()) return;
  touched->second.add(entry.changes.rows, entry.inherited);
  if (entry.truncated_at || turns_stale) touched->second.add_everything();
}

bool Shift::on_step(size_t target, const TargetChanges& step) {
  if (const auto touched = workshop_.touched_targets.find(target);
      touched != workshop_.touched_targets.end()) {
    for (const Batch* rows : {&step.deleted, &step.written}) touched->second.add(*rows);
  }
  return manifest_.targets[target].phase != Phase::Filling;
}

void Shift::observe(Status& status, const std::function<Report()>& report) {
  if (!is_last_ && !engine_.errands().is_closed()) take_request();
  status.tasks.clear();
  if (is_filling())
    status.tasks.push_back({manifest_.is_rebuilding ? "rebuild" : "filling", engine_.fill_progress()});
  if (job_.valid()) status.tasks.push_back({job_name_, {workshop_.done, workshop_.total}});
  status.is_caught_up = status.is_caught_up && (workshop_.is_frozen || !has_work());
  status.last_verify = agenda_.last_verify;
  status.plans = agenda_.plans;
  status.changes_read += agenda_.changes_read;
  status.rows_written += agenda_.rows_written;
  const auto whole_report = [&] {
    Report all = report();
    all.repaired_rows += agenda_.repaired_rows;
    return all;
  };
  agenda_.assignment.observe(plan_, status, whole_report, is_last_);
}

void Shift::save(Transaction& transaction) {
  if (std::exchange(is_unsaved_, false)) save_manifest(manifest_, transaction);
}

}  // namespace widen::upkeep
