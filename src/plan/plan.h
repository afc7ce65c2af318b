#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "expr/expr.h"
#include "plan/table.h"

/// A pipeline with every name, type and key resolved: what the operators are built from.
namespace widen::plan {

using NodeId = size_t;
using Columns = std::vector<size_t>;

/// The rows of a source table, then two columns that the source does not have: a number that rises
/// with each change, and the time of its arrival.
struct Scan {
  size_t source;
};

/// Every version of a source table: its columns, then the version's time, and whether it is a delete.
struct Versions {
  size_t source;
  /// Over the table's columns. Without it, a version's time is its commit time.
  expr::ExprPtr time;
  /// If `time` is a wall-clock time: the zone in which commit times meet it.
  std::optional<Zone> zone;
};

/// What has been fetched of a table that is read by key, for one join: its columns, the version's time,
/// whether it is a delete, and the key as it was asked for.
struct Cache {
  size_t source;
  /// If not, it has only each key's latest row.
  bool all_versions = false;
};

/// WHERE and SELECT.
struct Compute {
  expr::ExprPtr condition;
  std::vector<expr::ExprPtr> values;
};

/// The columns of the facts (first input), then those of their dimension (second input).
struct Join {
  enum class Kind {
    Current,
    /// The row with the latest `from` at or before `fact_time`.
    AsOf,
    /// Likewise, among the rows whose `to` is not past.
    Range,
    /// The current row when the fact arrives, never repaired.
    AtArrival,
  };
  struct Bound {
    size_t column;
    bool inclusive = true;
    /// NULL means no bound, rather than no match.
    bool open_if_null = false;
  };

  Kind kind = Kind::Current;
  bool left_outer = false;
  std::vector<expr::ExprPtr> fact_keys;
  expr::ExprPtr fact_time;
  // Columns of the dimension:
  Columns dimension_keys;
  std::optional<Bound> from;
  std::optional<Bound> to;
  std::optional<size_t> deleted;
  /// A fact older than every version gets the first.
  bool first_version_extends = false;
  /// Over the output; tested on the row that was chosen.
  expr::ExprPtr condition;
  /// The Cache that the dimension is made from, if it is. A fact then waits until its key was fetched.
  std::optional<NodeId> cache;
  /// For messages, and for `widen lookup`. A key's type has the collation that the join uses.
  std::string dimension_name;
  Schema key_fields;
};

/// The group's key, then a column for each call.
struct Aggregate {
  enum class Function { Count, Sum, Min, Max };
  struct Call {
    Function function;
    /// Rows where it is NULL do not count. COUNT(*) has none.
    std::optional<size_t> argument;
    bool distinct = false;
  };

  Columns keys;
  std::vector<Call> calls;
};

/// Each row once for each of its windows, then the window's start and end. Lengths are microseconds.
struct Windows {
  size_t time;
  int64_t size;
  /// From one window's end to the next. A tumbling window's is its size.
  int64_t step;
  int64_t offset = 0;
  /// Windows grow from a common start, rather than slide.
  bool cumulate = false;

  /// The most windows that a row can be in.
  int64_t fan_out() const { return (size + step - 1) / step; }
};

/// The first row of each partition. Of rows that tie, the one with the highest id.
struct TopRow {
  struct Order {
    size_t column;
    bool descending = false;
    bool nulls_first = true;
  };

  Columns partition;
  std::vector<Order> order;
};

/// Versions, then the time of the next version of the same key.
struct History {
  Columns key;
  size_t time;
};

struct Union {};

/// Keeps rows back from an append-only target until they are final.
struct Hold {
  /// The instant that the watermark must reach. Without it, rows wait for the end of the input.
  std::optional<size_t> due;
  /// If not, the target is rewritten with all rows at the end of each run.
  bool is_released = true;
};

struct Node {
  std::variant<Scan, Versions, Cache, Compute, Join, Aggregate, Windows, TopRow, History, Union, Hold>
      operation;
  std::vector<NodeId> inputs;
  Schema columns;
  /// Such as "orders.sql:12", for messages.
  std::string place;
  /// Columns of the first input that name a row in messages.
  Columns row_label;
  /// No row is ever changed or removed.
  bool append_only = false;

  // Set once the graph is whole:

  /// Columns that something reads. The others are absent from the node's batches.
  std::vector<bool> needed;
  /// Something may ask for its rows again, by id.
  bool fetched = false;
  /// What its state is stored under.
  std::string state_name;
  /// The same for a table's rows, or a join's copies of its dimension's. They are stored anew when their
  /// columns change.
  std::string rows_name;
};

/// For a source that is read by key.
struct CachePolicy {
  std::chrono::milliseconds refresh_interval;
  /// Keys a second.
  int64_t refresh_rate;
  /// How many keys it keeps that no stored fact depends on.
  size_t max_unused_keys;
  bool keeps_unused_misses;
};

struct Source {
  SourceTable table;
  SourceTraits traits;
  /// Over the table's columns, as instants. Null if no target waits for the watermark.
  expr::ExprPtr watermark;
  expr::ExprPtr event_time;
  std::optional<size_t> order_column;
  /// Where bad records go; relative to the state folder if it is relative.
  std::optional<std::filesystem::path> dead_letter;
  /// Read before `table`, as part of it.
  std::optional<SourceTable> bootstrap;
  /// The columns of `table`, over those of `bootstrap`.
  std::vector<expr::ExprPtr> bootstrap_values;
  CachePolicy cache{};
  /// 'deletes.ignore-when', over the table's columns and the two of Scan.
  expr::ExprPtr ignored_deletes;
  /// What its position is stored under, if it has one. Sources with different ones do not share a feed.
  std::string position_key;
  /// A first load reads higher ranks first: dimensions before their facts.
  int rank = 0;
};

struct Target {
  TargetTable table;
  /// Its first columns are the table's, less a hidden key, which is the row's id.
  NodeId node;
  /// If not, it is append-only.
  bool takes_changes = true;
  /// What its outbox is stored under.
  uint64_t outbox = 0;
};

struct Plan {
  std::vector<Source> sources;
  /// Inputs come before the nodes that read them.
  std::vector<Node> nodes;
  std::vector<Target> targets;
  /// How long a source is quiet before it stops holding the watermark back.
  std::chrono::milliseconds idle_timeout{};
  /// Each is 0 for never.
  std::chrono::milliseconds verify_interval{};
  std::chrono::milliseconds state_ttl{};
};

/// The source that a Scan, Versions or Cache node reads.
std::optional<size_t> source_of(const Node& node);
void set_source(Node& node, size_t source);

/// The numbers of the sources that feed `node`.
std::vector<size_t> sources_of(const Plan& plan, NodeId node);

/// How state of format 1 names the plan that it is for.
std::string fingerprint(const Plan& plan);

/// A tree for each target, for `widen check`.
std::string explain(const Plan& plan);

}  // namespace widen::plan
