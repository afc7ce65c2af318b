#pragma once

#include "runtime/engine.h"
#include "upkeep/fitting/fit.h"
#include "upkeep/requests.h"

namespace widen::upkeep {

/// Called a few times a second, and once more at the end. Making a report takes some work.
using Observe = std::function<void(const plan::Plan& plan, const Status& status,
                                   const std::function<Report()>& report, bool is_last)>;

/// What a cluster changes about a run that has one partition of the facts.
class Part {
 public:
  virtual ~Part() = default;

  virtual std::unique_ptr<Store> take_state() = 0;
  /// Gets each pipeline before it runs.
  virtual void adapt(Fitted& fitted) = 0;
  /// Gets each engine before it runs. The result is kept as long as that.
  virtual std::shared_ptr<void> attach(const plan::Plan& plan, Engine& engine, Store& store) = 0;
  virtual void on_changes(size_t source, const TableChanges& entry) = 0;
};

/// A member's state folder has one of these for each partition, followed by its number.
inline constexpr std::string_view kPartitionFolders = "partition-";

struct Assignment {
  Task task = Task::Run;
  std::filesystem::path file;
  std::filesystem::path state_folder;
  /// Even if every source is a finite file.
  bool keeps_state = false;
  bool until_caught_up = false;
  MakeConnectors make_connectors = nullptr;
  std::function<bool()> is_stopped;
  Observe observe;
  /// If null, the file is read.
  std::shared_ptr<const Statements> statements;
  Part* part = nullptr;
};

/// Does the task, with as many plans as that takes: it plans anew whenever a table or a query changes, and
/// whenever a target moves on to another phase. A run takes requests from other processes too.
Answer keep(const Assignment& assignment);

bool has_state(const std::filesystem::path& folder);

}  // namespace widen::upkeep
