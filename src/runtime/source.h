#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/changes.h"
#include "data/error.h"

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
  /// Only the rows of this shard are truncated, unless it is empty.
  std::string truncated_shard;
  /// Its rows have changed in a way that no change tells, so the runtime reads it again and mends them.
  bool is_stale = false;
  /// For each change and then each column, whether SourceBatch::complete took the value from the stored
  /// row, so that it is only as right as that was. Empty if it took none.
  std::vector<bool> inherited;
};

/// Visits the rows that are stored for one of the source's tables.
using ScanRows = std::function<void(size_t table, const std::function<void(const Batch&)>& visit)>;

/// The stored row of each key, in all the table's columns. A key without a row gives NULLs, in the key too.
using FindRows = std::function<Batch(size_t table, const Batch& keys)>;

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
  std::function<void(std::vector<TableChanges>& tables, const ScanRows& scan, const FindRows& find)> complete;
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
  /// The columns or the tables change at `position`. Such a batch has no rows, and is the last. Once the
  /// targets have all before it, the runtime stores the position and plans the pipeline again from there.
  bool reshapes = false;
  Progress progress;
  /// Things worth telling the user, by how many more there were: {"zero dates read as NULL", 3}.
  std::map<std::string, uint64_t> counts;
};

/// The source cannot go on from its position: logs were purged, or a file was rewritten. `widen verify
/// --repair` and `widen rebuild` get past it, through Source::position_now().
class LostPlace : public RunError {
  using RunError::RunError;
};

class Source;

/// One table, read once more from its start, beside the Source that follows it.
struct Rereading {
  /// It has that one table, starts at "", ends by itself and tells its server nothing. It throws Unavailable
  /// if the table has other columns by now. Null if nothing can be read.
  std::unique_ptr<Source> source;
  /// It gives the rows as they are now, each once, rather than the changes up to the position.
  bool is_snapshot = false;
  /// Why it lacks some of what was read before, such as "offsets 0 to 99 of orders/0 have expired".
  std::string gap;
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

  // Another thread may call these two at any time. They connect by themselves.

  /// For `verify` and `rebuild`. A log is read exactly up to `position`, which poll() has returned.
  virtual Rereading reread(size_t table, const std::string& position) const;
  /// A position at the present end, to go on from after LostPlace at `position`. Tables count as read.
  virtual std::string position_now(const std::string& position) const;
};

}  // namespace widen
