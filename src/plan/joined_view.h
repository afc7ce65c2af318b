#pragma once

#include <optional>
#include <string>
#include <vector>

#include "expr/expr.h"

namespace widen {

/// How readers get one query's rows from several targets: the facts, and a dimension for each join.
/// What reads only one of these is computed before it is stored, so little is left for the server.
/// The expressions are over `columns`, and are only to be translated, never evaluated.
struct JoinedView {
  struct Stored {
    /// 0 for the facts, and n for the dimension of the nth join.
    size_t part;
    Field field;
  };
  struct Key {
    expr::ExprPtr fact;
    size_t column;
  };
  struct Join {
    bool left_outer = false;
    std::vector<Key> keys;
    /// If set, a fact gets the row with the latest `from` at or before this BIGINT, among those whose `to`,
    /// if there is one, is not before it.
    expr::ExprPtr time;
    size_t from = 0;
    std::optional<size_t> to;
    /// A key's first row also holds before its `from`.
    bool first_version_extends = false;
    /// Unless it is null or true, the row that was chosen is no match.
    expr::ExprPtr condition;
    /// True where the dimension's row could not be computed. Its facts are withheld.
    std::optional<size_t> failed;
  };

  /// The name of each part's target.
  std::vector<std::string> parts;
  std::vector<Stored> columns;
  std::vector<Join> joins;
  std::vector<expr::ExprPtr> filters;
  /// What readers see.
  Schema output;
  std::vector<expr::ExprPtr> values;
};

}  // namespace widen
