#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/changes.h"
#include "data/error.h"

namespace widen {

/// Which state writes a target, and how far it has come.
struct Writer {
  /// Random hexadecimal digits, fixed when the state was made.
  std::string state_id;
  /// The state lasts for this run only.
  bool throwaway = false;
  /// No step of this state has a version this high yet.
  uint64_t next_version = 0;
  /// The version of the last step that this target is known to have confirmed, or 0. The steps after
  /// it will be delivered, though the target may have some of them already.
  uint64_t confirmed_version = 0;
  /// What deliver() returned for that step.
  std::string receipt;
  /// It becomes the table's writer, whoever was and whatever the table has lost, and the rows stay. The
  /// runtime then compares and mends them, with versions above Target::highest_version().
  bool takes_over = false;
};

/// What a table that widen created records of its writer.
struct Ownership {
  std::string state_id;
  bool throwaway = false;
  /// Of the last step that the table has.
  uint64_t version = 0;
};

enum class Claim {
  Resume,
  /// Empty the table, and record the new writer.
  Replace,
  /// Keep the rows, and record the new writer.
  TakeOver,
};

/// Other or newer state wrote the table, or it has lost rows that were confirmed.
class NotOurs : public RunError {
  using RunError::RunError;
};

/// Decides whether `writer` may write the table; `recorded` is nothing if the table does not exist.
/// Throws NotOurs.
Claim claim_table(const std::string& table, const std::optional<Ownership>& recorded, const Writer& writer);

/// What `verify` and `rebuild` can do with a target.
struct Abilities {
  /// Target::read_rows() works.
  bool reads = false;
  /// TargetTable::shadow works: the table is widen's own, or does not exist yet.
  bool shadows = false;
  /// Others may write it too, so a row that the query does not give is no difference.
  bool is_shared = false;
  /// It keeps nothing, so it may as well get all rows again.
  bool forgets = false;
};

/// Writes one table. It has a thread of its own. If a method throws Unavailable, the runtime waits,
/// calls open() again, and repeats the call.
class Target {
 public:
  virtual ~Target() = default;

  /// Tests the connection, and the table if it exists, for `widen check`. It writes nothing.
  virtual void check() = 0;

  /// Connects, and creates what is missing.
  virtual void open(const Writer& writer) = 0;

  /// The columns that TargetChanges::replaced must have. Called before open().
  virtual std::vector<size_t> old_columns() const { return {}; }

  /// Whether steps must be kept on disk until they are confirmed.
  virtual bool keeps_rows() const { return true; }

  /// Applies steps in order, and returns once they are durable. After a failure or a crash the same
  /// steps come again, perhaps with more after them; that must lose and double nothing, and never
  /// show an old value after a newer one. The result comes back as Writer::receipt.
  virtual std::string deliver(std::span<const TargetChanges> steps) = 0;

  /// Replaces all rows by the batches that `next` gives, up to the first empty one.
  /// Only for TargetTraits::can_rewrite.
  virtual void rewrite(const std::function<Batch()>& next);

  /// After open(): the highest version that the table has recorded, of any writer.
  virtual uint64_t highest_version() { return 0; }

  // The rest is called on an instance of its own that was not opened, while another may be writing.

  /// It may connect, and writes nothing.
  virtual Abilities abilities() { return {}; }
  /// Visits the rows that a reader would find, once each and in any order, in batches with all the table's
  /// columns. A value that is not damaged comes back exactly as it was delivered, and one that its type
  /// cannot hold as NULL. A missing table has no rows. A hidden key that the table lacks is NULL.
  virtual void read_rows(const std::function<void(const Batch&)>& visit);
  /// Makes the shadow the table, in one step for readers, and drops the old one. Nothing is writing either.
  /// It may be repeated after a crash. From then on the target is made with `shadow` 0.
  virtual void publish();
};

/// One that takes everything and keeps nothing.
std::unique_ptr<Target> no_target();

}  // namespace widen
