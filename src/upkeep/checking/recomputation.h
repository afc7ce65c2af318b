#pragma once

#include "upkeep/checking/table_check.h"

namespace widen::upkeep {

/// The targets' rows, computed once more by the same operators on throwaway state: from a copy of the stored
/// tables, and from logs that are read again.
class Recomputation final : private Supervisor {
 public:
  /// `targets` are numbers in the running plan. They are watched from the moment that is recomputed.
  Recomputation(Workshop& workshop, const std::map<size_t, RowKeys>& targets,
                std::vector<Correction> corrections);

  Listing rows_of(size_t target);

 private:
  void make_plan(const std::map<size_t, RowKeys>& targets);
  void copy_tables(const std::map<size_t, RowKeys>& targets);
  void connect();

  bool interrupts() override;
  bool is_filling(size_t source) const override;

  Workshop& workshop_;
  std::vector<Correction> corrections_;
  Pipeline pipeline_;
  std::map<size_t, size_t> targets_;
  std::vector<plan::NodeId> copied_;
  /// For each source that is a log.
  std::map<size_t, std::function<Rereading()>> logs_;
  std::unique_ptr<Store> store_;
  std::optional<Engine> engine_;
};

}  // namespace widen::upkeep
