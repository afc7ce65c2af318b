#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/changes.h"

namespace widen {

struct BadRecord {
  /// Its number among the source's tables.
  size_t table = 0;
  /// Such as "orders.jsonl line 7" or "partition 2 offset 40".
  std::string position;
  /// The column at fault, if it is one.
  std::string column;
  /// What is wrong, and how to mend it.
  std::string cause;
  /// The whole record, as it came.
  std::string record;
};

/// Throws the RunError that stops a run at a bad record of the named table.
[[noreturn]] void stop_at(const std::string& table, const BadRecord& record);

struct TableChanges {
  /// Its number among the source's tables.
  size_t table = 0;
  /// Every row of the table is deleted at this commit time, before `changes`.
  std::optional<int64_t> truncated_at;
  SourceChanges changes;
};

/// Visits the rows that are stored for one of the source's tables.
using ScanRows = std::function<void(size_t table, const std::function<void(const Batch&)>& visit)>;

/// How much of a first load is read, in any one unit. `total` is 0 when there is nothing to show.
struct Progress {
  uint64_t done = 0;
  uint64_t total = 0;
};

/// The unit of a commit: all of it is applied or none. It ends between two of the source's
/// transactions, unless one alone is too large. About 16,000 rows or 4 MB is a good size under load.
struct SourceBatch {
  /// Applied in order. Within one entry, only the last change of a key reaches a target.
  std::vector<TableChanges> tables;
  /// Set if some changes follow from the stored rows, as a foreign key's cascade does. It is called on the
  /// engine's thread, after all earlier batches, and adds those changes to `tables`.
  std::function<void(std::vector<TableChanges>& tables, const ScanRows& scan)> complete;
  std::vector<BadRecord> bad_records;
  /// Where to go on after this batch, for Source::start(); empty if it has not moved. It is stored
  /// in the state, so later releases must be able to read it. It holds no secret.
  std::string position;
  /// Everything that the source held at some moment since start(), and since the last batch that
  /// said so, has now been returned. A source that is quiet says so at every poll, and a busy one
  /// as often as it can tell.
  bool caught_up = false;
  /// Nothing more will come in this run.
  bool finished = false;
  Progress progress;
  /// Things worth telling the user, by how many more there were: {"zero dates read as NULL", 3}.
  std::map<std::string, uint64_t> counts;
};

/// Reads one or more tables over one connection. It has a thread of its own. If a method throws
/// Unavailable, the runtime waits and calls start() again with the last position that poll() returned.
class Source {
 public:
  virtual ~Source() = default;

  /// Names what is read, without host or secret. The position is stored under it, so it must stay the
  /// same from run to run and differ between the sources of one pipeline.
  virtual std::string name() const = 0;

  /// Tests settings and grants for `widen check`. It writes nothing anywhere.
  virtual void check() = 0;

  /// Connects, and gets ready to go on after `position`, which is empty with fresh state.
  virtual void start(const std::string& position) = 0;

  /// Returns as soon as there is something, or after about `patience` with nothing. At a bad record
  /// of a table without dead letters, it returns what came before, and the next call throws.
  virtual SourceBatch poll(std::chrono::milliseconds patience) = 0;

  /// `position` is durable now. Called between polls, and once more before a clean exit.
  virtual void committed(const std::string& /*position*/) {}
};

}  // namespace widen
