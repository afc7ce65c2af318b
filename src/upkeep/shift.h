#pragma once

#include <future>

#include "upkeep/agenda.h"
#include "upkeep/checking/jobs.h"

namespace widen::upkeep {

/// Runs one fitted plan, and beside it the jobs that the manifest and the agenda call for, until the input
/// ends or another plan is needed.
class Shift final : private Supervisor, private Durable {
 public:
  Shift(Fitted& fitted, Store& store, Agenda& agenda);
  ~Shift() override;

  /// Returns whether another plan is to follow. The manifest is saved by then.
  bool run();

 private:
  using Phase = TargetRecord::Phase;

  bool open_targets();
  bool get_past(const Inputs::Halt& halt);
  void mend_later(size_t target);
  /// Starts what is due.
  void move_on();
  void take_request();
  void end_filling();
  void judge(Verdict verdict);
  /// What `work` returns is called on the engine's thread.
  void start_job(std::string name, std::function<std::function<void()>()> work);
  void collect_job();
  bool has(Phase phase) const;
  bool has_stale_source() const;
  bool is_filling() const;
  bool has_work() const;

  bool interrupts() override;
  bool is_stopped() const override { return agenda_.assignment.is_stopped(); }
  bool ends_when_caught_up() const override;
  bool is_busy() const override;
  bool can_fill_from(size_t source) const override {
    return workshop_.is_frozen || !manifest_.sources[source].is_stale;
  }
  bool is_filling(size_t source) const override;
  void on_changes(size_t source, TableChanges& entry) override;
  bool on_step(size_t target, const TargetChanges& step) override;
  void observe(Status& status, const std::function<Report()>& report) override;
  void save(Transaction& transaction) override;

  Fitted& fitted_;
  const plan::Plan& plan_;
  Manifest& manifest_;
  Agenda& agenda_;
  Engine engine_;
  Workshop workshop_;
  std::shared_ptr<void> attachment_;
  /// For each source, how often it has said that it is stale.
  std::vector<uint64_t> stale_marks_;
  bool is_unsaved_ = false;
  bool needs_new_plan_ = false;
  bool is_last_ = false;
  std::string job_name_;
  std::future<std::function<void()>> job_;
};

}  // namespace widen::upkeep
