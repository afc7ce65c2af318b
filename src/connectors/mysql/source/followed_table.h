#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/mysql/table.h"

namespace widen::mysql {

struct SnapshotProgress {
  /// How the chunks are sorted: see order_of().
  std::vector<std::string> order;
  /// SQL literals of the last key that was read. Empty before the first chunk.
  std::vector<std::string> cursor;
  uint64_t rows = 0;
  bool complete = false;
};

/// All that the meaning of a cursor depends on.
std::vector<std::string> order_of(const UniqueKey& key, const TableDefinition& table);

/// One of MySQL's tables, whose rows go into a table of the pipeline.
struct Shard {
  enum class State : uint8_t {
    Followed,
    /// Its columns at this position are not known, so its changes are passed over until the server has
    /// been asked. `definition` is the last that was known.
    Unknown,
    /// There is no table of its name, and its rows are kept.
    Gone,
  };

  TableDefinition definition;
  State state = State::Unknown;
  SnapshotProgress snapshot;

  bool has_rows() const { return snapshot.complete || snapshot.rows != 0; }
};

/// A table of the pipeline, at one position of the binlog. A column has the same id in every definition.
struct FollowedTable {
  /// The columns of all shards, each in a type that holds all its values, and the keys that all have. In a
  /// shard that lacks a column, every row has the default that it has here.
  TableDefinition shape;
  std::vector<Shard> shards;
  /// The tables that gh-ost or pt-online-schema-change is preparing. Columns that they add have no id yet.
  std::map<TableName, TableDefinition> shadows;
  /// Makes the ids of added columns unique.
  uint64_t added_columns = 0;

  /// Why it must be read again, until the runtime has been told.
  std::string stale_cause;
  /// The ids of the columns that a statement right before this position added.
  std::vector<std::string> added;
  /// The names of the columns that were read, and that a statement right before this position took away.
  std::vector<std::string> lost;

  /// These give null if there is no such shard.
  Shard* find(const TableName& name);
  const Shard* find(const TableName& name) const;
  void remove(const TableName& name);
  /// Whether all snapshots are.
  bool is_complete() const;

  /// Gives the shard of that name a definition, and ids to the columns that have none. Unless the definition
  /// `is_altered` from the one before, a column is taken to be the one that had its name. Adds the shard if
  /// it is new, and leaves `shape` to merge().
  Shard& define(TableDefinition definition, bool is_altered);
  /// Makes `shape` fit the shards. It has no key if they have none in common.
  void merge();
};

/// Whether a plan that was made for one shape holds for another.
bool plans_alike(const TableDefinition& before, const TableDefinition& after);
bool plans_alike(const ColumnDefinition& before, const ColumnDefinition& after);
bool keeps_keys(const TableDefinition& before, const TableDefinition& after);

/// The declared types of the columns that the pipeline reads, by their ids.
using ReadColumns = std::map<std::string, Type>;
/// Where a change of definition was learnt. A statement also tells what happens to the values.
enum class Evidence { Statement, Catalog };

/// Whether the rows that were read from the first are the rows of the second, but for added columns.
bool keeps_rows(const FollowedTable& before, const FollowedTable& after, const ReadColumns& read,
                Evidence evidence);

}  // namespace widen::mysql
