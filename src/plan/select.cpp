#include "plan/select.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "plan/grouping.h"
#include "plan/limits.h"

namespace widen::plan {
namespace {

std::string name_of(const sql::SelectItem& item, size_t position) {
  if (item.alias) return item.alias->text;
  return item.value->kind == sql::Expression::Kind::Column ? item.value->path.back().text
                                                           : fmt::format("EXPR${}", position);
}

/// A second `id` becomes `id0`, as in Flink. Case is ignored, as most targets do.
void make_names_unique(std::vector<Attribute>& attributes) {
  std::set<std::string> taken;
  for (Attribute& attribute : attributes) {
    const std::string wanted = attribute.name;
    for (int suffix = 0; !taken.insert(absl::AsciiStrToLower(attribute.name)).second; ++suffix)
      attribute.name = wanted + std::to_string(suffix);
  }
}

/// A filter on versions turns those that fail it into deletes, so that no older version shows through.
Relation select_versions(Builder& builder, Relation versions, const ExprPtr& condition, const Place& place) {
  const expr::Context context = builder.context(place);
  if (condition) {
    const ExprPtr fails = expr::call("NOT", {expr::call("IS TRUE", {condition}, context)}, context);
    versions.is_deleted = expr::call("OR", {versions.is_deleted, fails}, context);
  }
  for (Attribute& attribute : versions.attributes) {
    const auto keeps = [&](const KeyPart& part) { return part.is_kept_by(attribute.value); };
    if (attribute.value->kind != expr::Expr::Kind::Call ||
        (versions.key && std::ranges::any_of(*versions.key, keeps)))
      continue;
    attribute.value = expr::call(
        "CASE", {versions.is_deleted, expr::literal(Type(), "", context), attribute.value}, context);
  }
  return builder.materialise(std::move(versions), nullptr, {}, place);
}

/// The OVER clause of a ROW_NUMBER(), bound.
struct Ranking {
  std::vector<KeyPart> partition;
  std::vector<ExprPtr> order_values;
  std::vector<TopRow::Order> order;

  void order_by(ExprPtr value, bool descending, bool nulls_first) {
    order.push_back({order_values.size(), descending, nulls_first});
    order_values.push_back(std::move(value));
  }
};

Ranking read_ranking(const Binder& binder, const Relation& relation, const sql::Expression& call) {
  const sql::Over over = call.over.value_or(sql::Over());
  if (over.order_by.empty())
    throw UsageError(call.place, "ROW_NUMBER() needs an ORDER BY",
                     "For the latest row, add ORDER BY its time DESC.");
  Ranking ranking;
  for (const sql::ExpressionPtr& key : over.partition_by) {
    const bool is_column = key->kind == sql::Expression::Kind::Column;
    ranking.partition.push_back(
        {is_column ? dotted(key->path) : "the expression in PARTITION BY", {binder.bind(*key)}});
  }
  for (const sql::SortKey& key : over.order_by) {
    const ExprPtr value = binder.bind(*key.value);
    if (same(value, relation.arrival) && relation.sequence) {
      ranking.order_by(relation.sequence, key.descending, true);
      return ranking;
    }
    ranking.order_by(value, key.descending, key.nulls_first.value_or(!key.descending));
  }
  // Of rows that tie, "the latest" is the last to come and "the earliest" the first, as in Flink.
  if (relation.sequence) ranking.order_by(relation.sequence, over.order_by[0].descending, true);
  return ranking;
}

/// As versions, the rows of a partition all count, but for those that share a time.
Relation first_rows(Builder& builder, Relation relation, ExprPtr condition, Ranking ranking, Reading reading,
                    const Place& place) {
  std::vector<ExprPtr> partition;
  for (const KeyPart& part : ranking.partition)
    partition.push_back(collated(part.forms[0], part.forms[0]->type.collation));
  if (reading == Reading::Versions) {
    const ExprPtr time = ranking.order_values[0];
    if (!time->type.is_timestamp() || !ranking.order[0].descending)
      refuse_versions(place, "a ROW_NUMBER() that is not ordered by an event time DESC");
    const ExprPtr has_time = expr::call("NOT", {expr::call("IS NULL", {time}, {})}, {});
    condition = condition ? expr::call("AND", {condition, has_time}, {}) : has_time;
    partition.push_back(time);
    relation.version_time = time;
    relation.is_deleted = constant(TypeId::Boolean, "false");
  }
  const auto is_in_partition = [&](const ExprPtr& value) {
    return std::ranges::any_of(partition, [&](const ExprPtr& key) { return same(key, value); });
  };
  const bool is_by_window = is_in_partition(relation.window_start) || is_in_partition(relation.window_end);
  const bool keeps_earliest =
      same(ranking.order_values[0], relation.event_time) && !ranking.order[0].descending;
  relation.settles = is_by_window || (relation.settles && keeps_earliest);
  relation.key = std::move(ranking.partition);
  return builder.top_row(std::move(relation), condition, partition, ranking.order_values,
                         std::move(ranking.order), place);
}

Relation distinct(Builder& builder, const Relation& relation, const Place& place) {
  require_filtered_ranks(relation);
  Grouping grouping(builder, relation, nullptr, place);
  for (const Attribute& attribute : relation.attributes) grouping.add_key(attribute.name, attribute.value);
  Relation result = grouping.build();
  result.attributes = relation.attributes;
  for (Attribute& attribute : result.attributes) attribute.value = grouping.grouped(attribute.value);
  return result;
}

/// After `WHERE day = DATE '2025-01-01'`, the rest of a compound key is a key.
void drop_fixed_key_part(const Builder& builder, Relation& relation, const sql::Expression& conjunct) {
  if (!is_call(conjunct, "=") || !relation.key || relation.key->size() < 2 || relation.version_time ||
      !relation.asked_key.empty())
    return;
  const ExprPtr equality = Binder(builder, relation).bind(conjunct);
  if (equality->arguments.size() != 2) return;
  for (const size_t side : {0, 1}) {
    if (equality->arguments[1 - side]->kind != expr::Expr::Kind::Literal) continue;
    std::erase_if(*relation.key,
                  [&](const KeyPart& part) { return part.is_kept_by(equality->arguments[side]); });
  }
}

bool is_grouped(const sql::Select& select) {
  return !select.group_by.empty() || select.having ||
         std::ranges::any_of(select.items, [](const sql::SelectItem& item) {
           return item.value && has_aggregate(*item.value);
         });
}

std::vector<Attribute> expand_star(const Builder& builder, Relation& relation,
                                   std::optional<Grouping>& grouping, const sql::SelectItem& item) {
  std::vector<Attribute> attributes =
      Binder(builder, grouping ? grouping->input() : relation).star(item.star_of);
  for (Attribute& attribute : attributes) {
    attribute = {attribute.name, {}, grouping ? grouping->grouped(attribute.value) : attribute.value};
    if (attribute.value) continue;
    throw UsageError(item.place, fmt::format("* includes {}, which is not in GROUP BY", attribute.name),
                     "List the columns that you want.");
  }
  return attributes;
}

}  // namespace

const sql::Expression* row_number_of(const sql::Select& select) {
  for (const sql::SelectItem& item : select.items) {
    if (item.value && item.value->over && is_call(*item.value, "ROW_NUMBER")) return item.value.get();
  }
  return nullptr;
}

void refuse_versions(const Place& place, std::string_view what) {
  throw NoVersions(
      place, fmt::format("this is read FOR SYSTEM_TIME, but {} has no versions", what),
      "A table with a key has them, and so has ROW_NUMBER() OVER (PARTITION BY key ORDER BY time DESC) = 1.\n"
      "Join each such table FOR SYSTEM_TIME on its own, or leave FOR SYSTEM_TIME out.");
}

Relation apply_select(Builder& builder, Relation from, const sql::Select& select, Reading reading) {
  const Place& place = select.place;
  Relation relation = std::move(from);
  for (const sql::Expression* conjunct : conjuncts(select.where)) settle_rank(builder, relation, *conjunct);
  require_filtered_ranks(relation);
  for (const sql::Expression* conjunct : conjuncts(select.where))
    drop_fixed_key_part(builder, relation, *conjunct);
  ExprPtr condition = select.where ? Binder(builder, relation).condition(*select.where) : nullptr;

  const sql::Expression* row_number = row_number_of(select);
  if (reading == Reading::Versions && (select.distinct || (is_grouped(select) && row_number == nullptr)))
    refuse_versions(place, "a rollup");
  std::optional<Grouping> grouping;
  Binder::Hook hook;
  if (is_grouped(select)) {
    grouping.emplace(builder, relation, condition, place).read(select);
    relation = grouping->build();
    hook = grouping->hook();
    condition = select.having
                    ? Binder(builder, relation, Binder::Clock::Refused, hook).condition(*select.having)
                    : nullptr;
  }

  const Binder binder(builder, relation, Binder::Clock::Allowed, hook);
  std::vector<Attribute> attributes;
  for (const sql::SelectItem& item : select.items) {
    if (!item.value) {
      std::ranges::move(expand_star(builder, relation, grouping, item), std::back_inserter(attributes));
    } else if (item.value.get() == row_number) {
      attributes.push_back({name_of(item, attributes.size()), {}, first_rank()});
      relation.ranks.push_back({attributes.back().value, row_number->place});
    } else {
      attributes.push_back({name_of(item, attributes.size()), {}, binder.bind(*item.value)});
    }
    if (attributes.size() > kMaxColumns) {
      throw UsageError(item.place, fmt::format("this query has more than {} columns", kMaxColumns),
                       "Select only those that you need.");
    }
  }
  make_names_unique(attributes);

  if (row_number != nullptr) {
    Ranking ranking = read_ranking(binder, relation, *row_number);
    relation.attributes = std::move(attributes);
    relation =
        first_rows(builder, std::move(relation), condition, std::move(ranking), reading, row_number->place);
  } else {
    relation.attributes = std::move(attributes);
    relation = reading == Reading::Versions ? select_versions(builder, std::move(relation), condition, place)
                                            : builder.materialise(std::move(relation), condition, {}, place);
  }
  return select.distinct ? distinct(builder, relation, place) : relation;
}

}  // namespace widen::plan
