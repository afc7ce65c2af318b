#pragma once

#include <atomic>
#include <deque>

#include "operators/delta.h"
#include "plan/table.h"
#include "runtime/status.h"
#include "runtime/target.h"
#include "runtime/worker.h"
#include "state/store.h"

namespace widen {

/// The steps that one target has not confirmed yet, and the thread that delivers them.
///
/// A step is delivered only once it is committed, together with the state that made it. The other way
/// round would be wrong: after a crash the sources interleave differently, and a row that was sent but is
/// not produced again would stay in the target for ever.
class Outbox final : public Durable {
 public:
  /// Loads what an earlier run left. Rings `doorbell` after each delivery, and after a failure.
  Outbox(Store& store, uint64_t number, const TargetTable& table, Target& target, Writer writer,
         Doorbell& doorbell);

  /// What its keys in the store start with.
  static std::string keys_of(uint64_t number) { return "outbox/" + std::to_string(number) + "/"; }

  /// Opens the target, waiting for it unless `gives_up` says not to, and starts to deliver. Returns the
  /// highest version that the table has if it `takes_over`, and else 0.
  std::optional<uint64_t> start(const std::function<bool()>& gives_up, bool takes_over);
  bool is_started() const { return is_started_; }

  const std::vector<size_t>& old_columns() const { return old_columns_; }
  TargetChanges step_of(const Delta& delta) const;
  void add(TargetChanges step);
  void save(Transaction& transaction) override;
  /// The steps below `next_version` are durable. Any thread may call this.
  void committed(uint64_t next_version);

  /// A full outbox stops the sources.
  bool is_full() const;
  /// Repairs pause while it is, so that fresh changes do not queue behind them.
  bool is_busy() const;
  bool is_empty() const { return bytes_ == 0; }
  /// Whether the target has every step below `version`.
  bool has_delivered(uint64_t version) const;
  /// Whether a commit would free stored steps.
  bool has_news() const;
  /// Rethrows what ended the delivery, if anything has.
  void check() const { worker_.rethrow_failure(); }
  Status::Target status() const;

  /// Gives the target all its rows anew. The outbox must be empty.
  bool rewrite(const std::function<std::function<Batch()>()>& start_rows,
               const std::function<bool()>& gives_up);

 private:
  void load();
  void queue(TargetChanges step);
  void deliver(const std::stop_token& stop);
  bool attempt(const std::function<bool()>& gives_up, const std::function<void()>& action);

  const TargetTable& table_;
  Target& target_;
  Doorbell& doorbell_;
  std::string prefix_;
  std::vector<size_t> old_columns_;
  bool is_open_ = false;
  bool is_started_ = false;
  uint64_t rows_added_ = 0;

  /// A stored step is a run of numbered chunks. These are its version, and the chunk after its last.
  std::deque<std::pair<uint64_t, uint64_t>> stored_steps_;
  uint64_t first_chunk_ = 0;
  uint64_t end_chunk_ = 0;
  std::vector<Transaction::Bytes> unsaved_chunks_;
  uint64_t saved_confirmation_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any has_committed_steps_;
  std::deque<TargetChanges> steps_;
  Writer writer_;
  /// When it last confirmed a step, or got one after having none.
  std::chrono::steady_clock::time_point last_progress_ = std::chrono::steady_clock::now();

  std::atomic<size_t> bytes_ = 0;
  Worker worker_;
};

}  // namespace widen
