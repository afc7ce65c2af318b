#pragma once

#include <filesystem>
#include <mutex>

#include "status/snapshot.h"

namespace widen::status {

/// Where the engine's thread leaves its news for the threads that answer requests, which so never wait
/// for it.
class Board {
 public:
  Board(std::string pipeline, std::string version, std::filesystem::path state_folder);

  /// Only from the engine's thread. See upkeep::Observe.
  void post(const plan::Plan& plan, const Status& status, const std::function<Report()>& report);
  Snapshot read() const;

 private:
  using Clock = std::chrono::steady_clock;

  /// The total of a count that starts again with each plan.
  class Total {
   public:
    uint64_t with(uint64_t count);
    void start_again() { last_ = 0; }

   private:
    uint64_t total_ = 0;
    uint64_t last_ = 0;
  };

  uint64_t total(const std::string& what, const std::string& name, uint64_t count);
  void add_tables(const plan::Plan& plan, const Status& status);
  void add_commits(const Status& status);
  void add_report(Report report);
  void add_tasks(const Status& status);
  void add_sample(const Status& status);

  const std::filesystem::path state_folder_;

  mutable std::mutex mutex_;
  Snapshot snapshot_;
  Clock::time_point posted_ = Clock::now();

  std::map<std::pair<std::string, std::string>, Total> totals_;
  uint64_t plans_ = 0;
  Clock::time_point next_report_;
  /// How many rows had been repaired when none was last waiting.
  uint64_t repaired_before_ = 0;
  Clock::time_point sampled_ = Clock::now();
  uint64_t sampled_changes_ = 0;
  uint64_t sampled_rows_ = 0;
};

}  // namespace widen::status
