#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/column.h"
#include "data/options.h"
#include "data/time.h"
#include "data/type.h"

// What the planner and the connectors tell each other about tables.
namespace widen {

/// What ties a source's column to the values that are stored for it.
struct ColumnOrigin {
  /// The name that it first had, made unique. It stays through renames and changes of type, and a column
  /// that is dropped and added again gets a new one.
  std::string id;
  /// If it was added right at ExternalTable::position: the one value, of its type, that all earlier rows
  /// have. Without it, a column that was never stored is found by reading the table again.
  ColumnPtr fill;
};

/// A table in some other system, as the pipeline's file names it.
struct ExternalTable {
  /// For messages and state, such as "orders" or "shop.orders".
  std::string name;
  Place place;
  /// For a catalog's table: the catalog's options, with 'type' renamed to 'connector' and with
  /// 'table-name' added.
  Options options;
  /// If so, 'database-name' and 'table-name' are plain names, never patterns.
  bool in_catalog = false;
  /// Relative paths start here.
  std::filesystem::path folder;
  /// The session's zone.
  Zone zone;

  /// A column's `type.nullable` is false for NOT NULL and for the key.
  Schema columns;
  /// For each column, its METADATA key, or "" if it is a physical column.
  std::vector<std::string> metadata_keys;
  /// Numbers of the primary key's columns. A source without any is a log.
  std::vector<size_t> key;

  /// The stored position of the Source that reads it, or "" if none has. A source that follows changes of
  /// schema describes the table as it was there, not as it is now.
  std::string position;
  /// Set by such a source, for each column. If it is empty, a column's id is its name.
  std::vector<ColumnOrigin> origins;
  /// If it is copied by CREATE DATABASE ... AS DATABASE: a regular expression for the names of all the tables
  /// that are, and those that EXCLUDING leaves out.
  std::optional<std::pair<std::string, std::string>> copied_tables;
};

struct SourceTraits {
  /// It ends by itself.
  bool finite = false;
  /// Its state may be thrown away, because the next run can read it all again.
  bool is_file = false;
  bool has_deletes = false;
  bool has_commit_times = false;
  /// The zone of its TIMESTAMP columns, if the source knows it.
  std::optional<Zone> zone;
  /// Flink's `ignore-parse-errors` is on.
  bool ignores_parse_errors = false;
  /// It is not read whole, but asked for the keys that facts use: see runtime/fetcher.h. It has versions
  /// if it has commit times.
  bool on_demand = false;
  /// Columns to store even if no query reads them, because SourceBatch::complete finds rows by them.
  std::vector<size_t> kept_columns;
  /// Its rows may come from several tables: see SourceChanges::shards.
  bool is_sharded = false;
};

struct SourceTable : ExternalTable {
  /// For each column, whether anything reads it. The key always is read. Other columns need not be
  /// decoded, and may be absent from the source's batches.
  std::vector<bool> needed;
  /// Bad records go to SourceBatch::bad_records, and reading goes on.
  bool dead_letters = false;
  /// Read what it holds now, then finish, whatever its options say: it is a 'bootstrap.table'.
  bool read_once = false;
  /// Its rows are facts that 'table.exec.state.ttl' drops from the state: see SourceChanges::updates.
  bool expires = false;
};

struct TargetTraits {
  /// It takes updates and deletes, by key or as a changelog. If not, it is append-only.
  bool takes_changes = true;
  /// It is append-only, but can replace all its rows at the end of a run: see Target::rewrite().
  bool can_rewrite = false;
  /// It must be rewritten if the input is finite, even if the query only ever adds rows.
  bool prefers_rewrite = false;
  /// It finds rows by key, so a query without a key gets a hidden one.
  bool needs_key = true;
  /// `INSERT INTO t (a, b)` leaves its other columns alone. If not, they are written as NULL.
  bool partial_updates = false;
  /// It gets every version of a key: see TargetTable::has_versions.
  bool takes_versions = false;
  /// It stores facts and dimensions apart, and joins them when it is read: see TargetTable::view.
  bool joins_on_read = false;
};

struct JoinedView;  // plan/joined_view.h

/// Key columns may hold NULL (a NULL group) if their type is nullable. A target must keep such keys
/// apart from every other, and find them again.
struct TargetTable : ExternalTable {
  /// The last column is a BIGINT that serves as the key, and that readers should not see.
  bool hidden_key = false;
  /// The plan gives that column. If not, it is the row's id.
  bool plans_hidden_key = false;
  /// With a partial update: the declared columns that are left alone, and are not in `columns`.
  Schema other_columns;
  /// The target gets Target::rewrite(), not Target::deliver().
  bool rewritten = false;
  /// Each row is a version of its key, so a key may occur many times in a step. The last two columns are
  /// the version's time (a TIMESTAMP_LTZ that is never NULL, and may be kSinceAlways) and a BOOLEAN that
  /// says that it is a delete. A row in TargetChanges::deleted is a delete at its time too.
  bool has_versions = false;

  /// Set until Target::open() has once succeeded after the columns changed: for each column, the name that
  /// it had before, or "" if it is new. open() then renames, adds and widens columns, and drops no data. It
  /// may be repeated after a crash. The runtime writes all rows again if a new column is not NULL in them.
  std::vector<std::string> earlier_names;
  /// Unless it is 0, rows go to a fresh table of this number, which readers do not see before
  /// Target::publish(). A fresh table of another number is left over, and is dropped.
  uint64_t shadow = 0;
  /// If set, it is one of several targets that readers see joined.
  std::shared_ptr<const JoinedView> view;
};

/// What the planner asks of connectors. It throws UsageError, or Unavailable or RunError if it has to
/// ask a server.
class TableResolver {
 public:
  virtual ~TableResolver() = default;

  /// Fills in the columns and the key of a table that declares none, such as a catalog's.
  virtual void describe(ExternalTable& table) = 0;
  /// The names of the tables that `database` (which has `copied_tables`, and no 'table-name') copies.
  virtual std::vector<std::string> list_tables(ExternalTable& database) = 0;
  /// These check the options (declaring their names first), the metadata columns and the key.
  virtual SourceTraits check_source(ExternalTable& table) = 0;
  /// The columns of CREATE TABLE ... AS are not known yet; Connector::make_target() sees them.
  virtual TargetTraits check_target(ExternalTable& table) = 0;
};

}  // namespace widen
