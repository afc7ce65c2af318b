#include "plan/relation.h"

#include <algorithm>

namespace widen::plan {

bool same(const ExprPtr& a, const ExprPtr& b) {
  return a && b && (a == b || expr::describe(*a) == expr::describe(*b));
}

bool KeyPart::is_kept_by(const ExprPtr& value) const {
  if (std::ranges::any_of(forms, [&](const ExprPtr& form) { return same(form, value); })) return true;
  return value->name == "CAST" && expr::cast_is_injective(value->arguments[0]->type, value->type) &&
         is_kept_by(value->arguments[0]);
}

std::vector<ExprPtr> values_of(const Relation& relation) {
  std::vector<ExprPtr> values;
  for (const Attribute& attribute : relation.attributes) values.push_back(attribute.value);
  return values;
}

void require_filtered_ranks(const Relation& relation) {
  if (relation.ranks.empty()) return;
  throw UsageError(relation.ranks.front().place, "ROW_NUMBER() can only pick the first row of each partition",
                   "Filter on it in the query just outside: SELECT ... FROM (SELECT ..., ROW_NUMBER() OVER "
                   "(...) AS n FROM ...) WHERE n = 1.");
}

void refuse_clock(const Place& place) {
  throw UsageError(
      place, "the current time cannot be used here: the result would depend on when a row is computed",
      "Joins and rollups compute rows again, and a filter's answer would change with no change to the row.\n"
      "Use a time column of the source, or let the target stamp its rows with a column default.");
}

std::optional<Columns> key_attributes(const Relation& relation) {
  if (!relation.key) return std::nullopt;
  Columns columns;
  for (const KeyPart& part : *relation.key) {
    const auto found = std::ranges::find_if(relation.attributes,
                                            [&](const Attribute& a) { return part.is_kept_by(a.value); });
    if (found == relation.attributes.end()) return std::nullopt;
    const auto column = static_cast<size_t>(found - relation.attributes.begin());
    if (std::ranges::find(columns, column) == columns.end()) columns.push_back(column);
  }
  return columns;
}

bool is_key_of(const std::vector<ExprPtr>& values, const Relation& relation) {
  return relation.key && std::ranges::all_of(*relation.key, [&](const KeyPart& part) {
           return std::ranges::any_of(values, [&](const ExprPtr& value) { return part.is_kept_by(value); });
         });
}

Columns row_label(const Relation& relation) {
  Columns columns;
  for (const KeyPart& part : relation.key.value_or(std::vector<KeyPart>())) {
    if (!part.forms.empty() && part.forms[0]->kind == expr::Expr::Kind::Column)
      columns.push_back(part.forms[0]->column);
  }
  return columns;
}

}  // namespace widen::plan
