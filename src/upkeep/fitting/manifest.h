#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/type.h"
#include "state/store.h"

namespace widen::upkeep {

/// See identity.h.
using Hash = uint64_t;

struct ColumnRecord {
  std::string name;
  Hash origin = 0;
  Type type;
  bool is_computed = false;
};

struct SourceRecord {
  /// The table's name, or for a log or a cache, its node's.
  std::string id;
  std::string table;
  /// Of all its columns and its key.
  Hash shape = 0;
  std::string position_key;
  /// The kind of Source that wrote the position.
  std::string reader;
  /// It must be read again, and its rows mended.
  bool is_stale = false;
  /// The origins of columns that its stored rows do not have yet.
  std::vector<Hash> lacks;
  /// Its history is older than its position, so a first load does not count as valid since always.
  bool resumes_history = false;
  /// A TTL may have dropped some of its rows.
  bool is_incomplete = false;
};

struct NodeRecord {
  enum class Role { Step, Projection, Log, Rows, Versions, Cache };

  std::string name;
  Role role = Role::Step;
  Hash signature = 0;
  std::vector<std::string> inputs;
  /// The name of the table, if it reads one.
  std::string table;
  uint64_t generation = 0;
  /// The origins of the columns that it gives.
  std::vector<Hash> needed;
  /// Empty if it stores no rows.
  std::string rows_name;
  std::vector<ColumnRecord> rows;
  /// Versions that no query reads now. They are user data, so they stay.
  bool is_orphan = false;
};

struct TargetRecord {
  enum class Phase {
    Live,
    /// It gets nothing until its nodes are filled and have caught up, and is then mended.
    Filling,
    /// It gets changes, while what differs from its node is found and written.
    Mending,
    /// Its rows go to a fresh table.
    Shadow,
    /// That table is complete, and is to replace the old one.
    Publishing,
    /// The earlier query of a table, which keeps it current until the new one is ready.
    Retiring,
  };

  std::string name;
  Hash signature = 0;
  std::vector<ColumnRecord> columns;
  std::string node;
  uint64_t generation = 0;
  uint64_t outbox = 0;
  Phase phase = Phase::Live;
  /// Its nodes are being filled from the stored tables.
  bool is_gated = false;
  /// Its nodes are wrong or out of date, so the next plan gives it new ones.
  bool needs_new_nodes = false;
  bool takes_over = false;
  uint64_t shadow = 0;
  std::vector<std::string> earlier_names;
};

/// What the state holds: which tables and steps, under what names, and for which targets. Sources and
/// targets are in the order of the plan.
struct Manifest {
  std::vector<SourceRecord> sources;
  std::vector<NodeRecord> nodes;
  std::vector<TargetRecord> targets;
  /// Targets that this state once wrote, and whose INSERT was removed.
  std::vector<std::string> left_targets;
  /// Counts the changes of plan. New state is named after it.
  uint64_t serial = 0;
  uint64_t next_outbox = 0;
  bool is_rebuilding = false;
  /// How the last run was planned, which `verify`, `rebuild` and `lookup` follow.
  bool until_caught_up = false;
};

/// Nothing if the state is new, or of format 1.
std::optional<Manifest> load_manifest(const Store& store);
void save_manifest(const Manifest& manifest, Transaction& transaction);
bool is_saved(const Manifest& manifest, const Store& store);

}  // namespace widen::upkeep
