#pragma once

#include "plan/expressions.h"

namespace widen::plan {

/// The plan while it grows, with the steps that every part of the planner takes.
class Builder {
 public:
  /// Without `zone` the session is in UTC, but zoneless times cannot meet instants.
  explicit Builder(std::optional<Zone> zone) : zone_(std::move(zone)) {}

  Plan& plan() { return plan_; }
  const Node& node(NodeId id) const { return plan_.nodes[id]; }
  Zone zone() const { return zone_.value_or(Zone()); }

  NodeId add(Node node, const Place& place);
  ExprPtr column(NodeId node, size_t index) const;

  /// Adds a node whose first columns are `values`, for the rows of `input` that meet `condition`.
  NodeId compute(const Relation& input, const ExprPtr& condition, std::vector<ExprPtr> values,
                 const Place& place);
  /// Like compute(), and the relation moves to the new node, where each of its expressions is a column.
  Relation materialise(Relation relation, const ExprPtr& condition, std::vector<ExprPtr> values,
                       const Place& place);

  /// Of the rows that meet `condition`, keeps the first of each partition under `order`, whose columns are
  /// numbers in `order_values`.
  Relation top_row(Relation relation, const ExprPtr& condition, const std::vector<ExprPtr>& partition,
                   const std::vector<ExprPtr>& order_values, std::vector<TopRow::Order> order,
                   const Place& place);

  /// For a key that is not the relation's own: the last live row with each value wins.
  Relation last_rows(Relation relation, const std::vector<ExprPtr>& key, const Place& place);

  /// For expressions over `node`.
  expr::Context context(NodeId node, const Place& place) const;
  /// For expressions in which no zoneless time meets an instant, but for a cast in the session's zone.
  expr::Context context(const Place& place) const { return {place, zone()}; }
  /// Puts a time on the watermark's scale, by the session's zone.
  ExprPtr as_instant(const ExprPtr& time) const {
    return expr::cast(time, Type::of(TypeId::TimestampLtz, kMaxFractionDigits), context({}));
  }
  /// The zone of the wall-clock times that the source has. Throws if nobody has said.
  Zone zone_of_source(size_t source, const Place& place) const;
  Zone zone_of(NodeId node, const expr::Expr& wall_clock, const Place& place) const;

 private:
  void find_origins(NodeId node, size_t column, std::vector<size_t>& sources) const;
  void find_origins(NodeId node, const expr::Expr& value, std::vector<size_t>& sources) const;

  std::optional<Zone> zone_;
  Plan plan_;
};

}  // namespace widen::plan
