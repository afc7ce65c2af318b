#include "plan/union.h"

#include <fmt/core.h>

#include <algorithm>

namespace widen::plan {
namespace {

/// For each branch, its columns.
using Values = std::vector<std::vector<ExprPtr>>;

/// Passes a hidden value on, if every branch has it, and returns its column. That is an attribute's
/// column if all branches select the value there, so that it is still known for what it is.
std::optional<size_t> pass_hidden(const std::vector<Relation>& branches, ExprPtr Relation::*hidden,
                                  Values& values) {
  if (std::ranges::any_of(branches, [&](const Relation& branch) { return !(branch.*hidden); }))
    return std::nullopt;
  for (size_t c = 0; c < branches[0].attributes.size(); ++c) {
    if (std::ranges::all_of(branches, [&](const Relation& branch) {
          return same(branch.attributes[c].value, branch.*hidden);
        }))
      return c;
  }
  for (size_t b = 0; b < branches.size(); ++b) values[b].push_back(branches[b].*hidden);
  return values[0].size() - 1;
}

Type common_type_at(const Values& values, size_t column, const std::vector<Place>& places) {
  Type type = values[0][column]->type;
  for (size_t b = 1; b < values.size(); ++b) {
    const Type& own = values[b][column]->type;
    const std::optional<Type> common = expr::common_type(type, own);
    if (!common) {
      throw UsageError(places[b],
                       fmt::format("column {} is {} here, and {} above", column + 1, own.name(), type.name()),
                       "CAST one of them.");
    }
    type = common->with_nullable(type.nullable || own.nullable);
  }
  return type;
}

}  // namespace

Relation union_all(Builder& builder, const std::vector<Relation>& branches,
                   const std::vector<Place>& places) {
  Relation result{.attributes = branches[0].attributes, .settles = true};
  const size_t width = result.attributes.size();
  Values values;
  for (const Relation& branch : branches) {
    require_filtered_ranks(branch);
    if (branch.attributes.size() != width) {
      throw UsageError(
          places[values.size()],
          fmt::format("this SELECT has {} columns, and the first has {}", branch.attributes.size(), width),
          "Give every part of UNION ALL the same columns. A missing one can be CAST(NULL AS ...).");
    }
    values.push_back(values_of(branch));
    result.settles = result.settles && branch.settles;
    result.is_repaired = result.is_repaired || branch.is_repaired;
    if (branch.reads_clock) result.reads_clock = branch.reads_clock;
  }
  std::vector<std::pair<ExprPtr Relation::*, size_t>> passed;
  for (ExprPtr Relation::*hidden : {&Relation::sequence, &Relation::arrival, &Relation::event_time}) {
    if (const auto column = pass_hidden(branches, hidden, values)) passed.emplace_back(hidden, *column);
  }

  Node node{.operation = Union{}, .append_only = true};
  for (size_t c = 0; c < values[0].size(); ++c) {
    node.columns.push_back({c < width ? result.attributes[c].name : "", common_type_at(values, c, places)});
  }
  for (size_t b = 0; b < branches.size(); ++b) {
    for (size_t c = 0; c < values[b].size(); ++c)
      values[b][c] = expr::cast(values[b][c], node.columns[c].type, builder.context(places[b]));
    node.inputs.push_back(builder.compute(branches[b], nullptr, values[b], places[b]));
    node.append_only = node.append_only && builder.node(node.inputs.back()).append_only;
  }
  result.node = builder.add(std::move(node), places[0]);
  for (size_t c = 0; c < width; ++c) result.attributes[c].value = builder.column(result.node, c);
  for (const auto& [hidden, column] : passed) result.*hidden = builder.column(result.node, column);
  return result;
}

}  // namespace widen::plan
