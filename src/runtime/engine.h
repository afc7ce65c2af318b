#pragma once

#include <functional>

#include "runtime/errands.h"
#include "runtime/inputs.h"
#include "runtime/lookup.h"
#include "runtime/outbox.h"

namespace widen {

/// How many rows a step has that does not come from a source.
inline constexpr size_t kSliceRows = 16'384;

/// See Writer::state_id.
std::string new_state_id();

/// What steers an engine. It is called on the engine's thread. As it is, it has the engine read to the end
/// of its input and write nothing.
class Supervisor {
 public:
  virtual ~Supervisor() = default;

  /// Asked before each turn. Once true, the engine commits, delivers and returns.
  virtual bool interrupts() { return false; }
  /// The user has asked it to end, so it does not wait long for anything.
  virtual bool is_stopped() const { return false; }
  /// The run ends once it has caught up.
  virtual bool ends_when_caught_up() const { return false; }
  /// It has work in hand, for which the engine must go on.
  virtual bool is_busy() const { return false; }
  /// The source's tables have all the values that new nodes are to be filled with.
  virtual bool can_fill_from(size_t /*source*/) const { return true; }
  /// The source is read anew for targets that are being filled.
  virtual bool is_filling(size_t /*source*/) const { return false; }
  /// Gets each of a source's entries before it is applied, and may change it.
  virtual void on_changes(size_t /*source*/, TableChanges& /*entry*/) {}
  /// Gets each step that the graph makes for a target, and says whether the target is to get it.
  virtual bool on_step(size_t /*target*/, const TargetChanges& /*step*/) { return false; }
  /// Called a few times a second. Making a report takes some work.
  virtual void observe(Status& /*status*/, const std::function<Report()>& /*report*/) {}
};

/// Runs one plan: reads, applies, commits and delivers. All methods are for the thread that calls run(),
/// and another thread reaches them through errands().
class Engine {
 public:
  /// `gated` is as for the Graph.
  Engine(const Pipeline& pipeline, const std::vector<plan::NodeId>& gated, Store& store,
         Supervisor& supervisor);
  ~Engine();

  /// Starts to deliver to a target, whose steps are only stored until then. Returns false if the run was
  /// stopped while it waited for the server.
  bool open(size_t target, bool takes_over);
  /// Returns whether it got to the end of its input. In any case, all that it has read is committed and
  /// delivered by then.
  bool run(bool reads_feeds = true);
  /// Gives a target that cannot take changes all its rows anew.
  void rewrite(size_t target);
  /// Shows the supervisor how the run stands.
  const Status& observe();

  Errands& errands() { return errands_; }
  Graph& graph() { return graph_; }
  const Inputs& inputs() const { return inputs_; }
  Outbox& outbox(size_t target) { return *outboxes_[target]; }
  const std::vector<std::unique_ptr<Lookup>>& lookups() const { return lookups_; }

  /// See Intake::make_change().
  void make_change(size_t rows, const std::function<void(Arrival)>& change);
  /// Adds a step that does not come from the graph.
  void send(size_t target, TargetChanges step);
  /// Whether any table has changed since it was made.
  bool has_changed_rows() const { return intake_.has_changed_rows(); }
  /// Of the next step.
  uint64_t next_version() const { return writer_.next_version; }
  /// The output is that of all that was read.
  bool is_settled() const;
  /// Work that can wait should, so that fresh changes do not queue behind it.
  bool is_congested() const;
  bool is_filled() const { return !next_gate(); }
  Progress fill_progress() const;
  /// Commits, and waits until the store shows it.
  void flush();

 private:
  using Clock = std::chrono::steady_clock;

  bool take_turn();
  /// The node to fill next: dimensions come before their facts.
  std::optional<plan::NodeId> next_gate() const;
  size_t source_behind(plan::NodeId gate) const;
  bool has_read_all() const;
  Clock::duration commit_if_due(bool is_busy);
  void commit();
  void settle_commit();
  void deliver_rest();
  void observe_if_due();

  const Pipeline& pipeline_;
  Store& store_;
  Supervisor& supervisor_;
  Doorbell doorbell_;
  Errands errands_;
  Writer writer_;
  std::vector<plan::NodeId> gated_;
  Graph graph_;
  Intake intake_;
  std::vector<std::unique_ptr<Outbox>> outboxes_;
  Inputs inputs_;
  std::vector<std::unique_ptr<Lookup>> lookups_;

  bool has_unsaved_rows_ = false;
  Clock::time_point first_unsaved_row_ = Clock::now();
  Clock::time_point last_commit_;
  /// Written by the commit in flight, and read once that is over.
  std::optional<Clock::duration> commit_time_;

  Status status_;
  /// The first version after all that the sources held at the start.
  std::optional<uint64_t> caught_up_at_;
  Clock::time_point last_observed_ = Clock::now();
};

}  // namespace widen
