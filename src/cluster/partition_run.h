#pragma once

#include <future>
#include <mutex>

#include "cluster/exchange.h"
#include "upkeep/keeper.h"

namespace widen::cluster {

/// Restores one partition and runs the pipeline on it, on a thread of its own, until it is stopped. Whenever
/// its transactions fail, it starts over from what Kafka has.
class PartitionRun final : private upkeep::Part {
 public:
  PartitionRun(upkeep::Assignment assignment, const Topics& topics, int32_t partition);
  ~PartitionRun() override;
  PartitionRun(const PartitionRun&) = delete;
  PartitionRun& operator=(const PartitionRun&) = delete;

  void stop() { is_stopped_ = true; }
  bool is_stopped() const { return is_stopped_; }
  /// Rethrows what has ended it, unless it was stopped.
  bool has_ended();

  struct Standing {
    /// Set while it is being restored.
    std::optional<Progress> restoring = Progress();
    Status status;
    Report report;
  };
  Standing standing() const;

 private:
  void run_once();
  void observe(const Status& status, const std::function<Report()>& report, bool is_last);

  std::unique_ptr<Store> take_state() override { return std::move(store_); }
  void adapt(upkeep::Fitted& fitted) override;
  std::shared_ptr<void> attach(const plan::Plan& plan, Engine& engine, Store& store) override;
  void on_changes(size_t source, const TableChanges& entry) override;

  upkeep::Assignment assignment_;
  const Topics& topics_;
  int32_t partition_;
  std::atomic<bool> is_stopped_ = false;

  std::optional<PartitionLog> log_;
  std::unique_ptr<Store> store_;
  Sharing sharing_;
  Exchange* exchange_ = nullptr;
  std::chrono::steady_clock::time_point next_report_;

  mutable std::mutex mutex_;
  Standing standing_;
  std::future<void> running_;
};

}  // namespace widen::cluster
