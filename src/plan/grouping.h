#pragma once

#include <map>

#include "plan/binder.h"

namespace widen::plan {

/// GROUP BY, or DISTINCT: the keys and aggregates of one SELECT, and how its clauses see them.
class Grouping {
 public:
  /// `condition` is WHERE, or null.
  Grouping(Builder& builder, Relation input, ExprPtr condition, Place place);

  /// The SELECT's GROUP BY, and every aggregate in its list and in HAVING.
  void read(const sql::Select& select);
  void add_key(const std::string& name, const ExprPtr& value);

  /// Adds the nodes. The result has an attribute for each key.
  Relation build();
  /// After build(): binds keys and aggregates to the result, and refuses other columns.
  Binder::Hook hook();
  /// After build(): a value of the input over the result, or null if it is not a key.
  ExprPtr grouped(const ExprPtr& value) const;
  /// The input, for the meaning of `*`.
  Relation& input() { return input_; }

 private:
  struct Key {
    std::string name;
    ExprPtr value;
    /// Over the result.
    ExprPtr result;
  };
  struct Call {
    Aggregate::Function function;
    /// Null for COUNT(*).
    ExprPtr argument;
    bool distinct = false;
  };
  /// An aggregate as the user wrote it, and the calls that it is computed from.
  struct Written {
    const sql::Expression* syntax;
    std::vector<size_t> calls;
    ExprPtr result;
  };

  void read_key(const sql::Select& select, const sql::Expression& syntax);
  void read_aggregates(const sql::Expression& syntax);
  size_t add_call(Call call);
  ExprPtr bind_input(const sql::Expression& syntax);
  bool has_key(const ExprPtr& value) const;
  bool is_derived(const ExprPtr& value) const;
  NodeId add_aggregate(const Relation& input, const ExprPtr& condition, std::vector<ExprPtr> keys,
                       const std::vector<Call>& calls);
  std::optional<NodeId> add_sliced_aggregate(const std::vector<ExprPtr>& keys);
  ExprPtr finished(const Written& written, NodeId node, size_t first_call) const;
  void describe_windows(Relation& result) const;

  Builder& builder_;
  Relation input_;
  ExprPtr condition_;
  Place place_;
  std::vector<Key> keys_;
  std::vector<Call> calls_;
  std::vector<Written> written_;
};

bool has_aggregate(const sql::Expression& expression);

}  // namespace widen::plan
