#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "data/error.h"
#include "data/options.h"
#include "data/type.h"

/// The syntax tree of a pipeline's file. Names are as typed, without their quotes.
namespace widen::sql {

struct Name {
  std::string text;
  Place place;
};

/// A dotted name, such as `shop.orders` or `o.address.city`.
using Path = std::vector<Name>;

struct Expression;
using ExpressionPtr = std::shared_ptr<const Expression>;

struct SortKey {
  ExpressionPtr value;
  bool descending = false;
  /// Unset: NULL sorts as the smallest value.
  std::optional<bool> nulls_first;
};

struct Over {
  std::vector<ExpressionPtr> partition_by;
  std::vector<SortKey> order_by;
};

struct Expression {
  enum class Kind {
    Column,   // `path`
    Literal,  // `type`, and `text` as data/text.h reads it; an interval's is its months or microseconds
    Call,     // `text` and `arguments`
    Cast,     // one argument, to `type`
    TryCast,
  };

  Kind kind;
  /// Of its first token; for a binary operator, of the operator.
  Place place;
  Path path;
  Type type;
  /// A call's name, in upper case. Operators are calls too: "=", "<>", "<", "<=", ">", ">=", "+", "-",
  /// "*", "/", "||", "AND", "OR", "NOT", "IS NULL", "IS TRUE", "IN", "LIKE" and so on.
  /// `x BETWEEN a AND b` arrives as `x >= a AND x <= b`. "CASE" has conditions and results in turn,
  /// then the ELSE. A keyword among the arguments (`FLOOR(t TO DAY)`) is a string literal.
  /// CURRENT_TIMESTAMP and its like are calls without arguments, and so is COUNT(*).
  std::string text;
  std::vector<ExpressionPtr> arguments;
  bool distinct = false;
  /// FILTER (WHERE ...).
  ExpressionPtr filter;
  std::optional<Over> over;
  /// The levels and the nodes of this tree, which parser.h limits.
  size_t height = 1;
  size_t terms = 1;
};

struct Query;
using QueryPtr = std::shared_ptr<const Query>;

/// TUMBLE, HOP or CUMULATE as a table function.
struct WindowFunction {
  Name function;
  Name time_column;
  /// In the order of the positional form: (size), (slide, size) or (step, size), then any offset.
  std::vector<ExpressionPtr> intervals;
};

struct TableReference {
  Place place;
  /// Either a name or a subquery. With `window`, it is the function's input.
  Path name;
  QueryPtr subquery;
  std::optional<WindowFunction> window;
  /// FOR SYSTEM_TIME AS OF.
  ExpressionPtr as_of;
  /// FOR SYSTEM_TIME ALL.
  bool all_versions = false;
  std::optional<Name> alias;
};

struct Join {
  bool left_outer = false;
  TableReference table;
  /// Either ON or USING.
  ExpressionPtr condition;
  std::vector<Name> using_columns;
};

struct SelectItem {
  Place place;
  /// Null for `*`, or for `t.*` with `star_of`.
  ExpressionPtr value;
  Path star_of;
  std::optional<Name> alias;
};

struct Select {
  Place place;
  bool distinct = false;
  std::vector<SelectItem> items;
  TableReference from;
  std::vector<Join> joins;
  ExpressionPtr where;
  std::vector<ExpressionPtr> group_by;
  ExpressionPtr having;
};

/// A view, or an entry of WITH.
struct NamedQuery {
  Path name;
  /// New names for the columns, if given.
  std::vector<Name> columns;
  QueryPtr query;
};

struct Query {
  Place place;
  std::vector<NamedQuery> with;
  /// More than one: UNION ALL. Other queries in parentheses arrive as `SELECT * FROM (...)`.
  std::vector<Select> selects;
};

struct ColumnDefinition {
  Name name;
  /// NOT NULL is `type.nullable == false`. A computed column has no type.
  Type type;
  ExpressionPtr computed;
  /// The key of a METADATA column: what follows FROM, or else the column's name.
  std::optional<std::string> metadata_key;
  bool is_virtual = false;
};

struct Watermark {
  Name column;
  ExpressionPtr value;
};

struct CreateTable {
  Path name;
  bool if_not_exists = false;
  std::vector<ColumnDefinition> columns;
  std::vector<Name> primary_key;
  std::optional<Watermark> watermark;
  /// With `${NAME}` already replaced.
  Options options;
  /// AS SELECT.
  QueryPtr query;
};

struct CreateCatalog {
  Name name;
  Options options;
};

/// CREATE DATABASE ... AS DATABASE. Both names are a catalog, perhaps with a database.
struct CopyDatabase {
  Path name;
  /// For each table that is written.
  Options options;
  Path source;
  /// Regular expressions for tables' names. The second is empty without EXCLUDING.
  Name included;
  Name excluded;
};

struct CreateView {
  NamedQuery view;
  bool if_not_exists = false;
};

struct Insert {
  Path table;
  std::vector<Name> columns;
  QueryPtr query;
};

struct Set {
  Options::Entry setting;
};

/// USE CATALOG.
struct UseCatalog {
  Name name;
};

/// A statement set arrives as its INSERTs.
using Statement = std::variant<CopyDatabase, CreateCatalog, CreateTable, CreateView, Insert, Set, UseCatalog>;

}  // namespace widen::sql
