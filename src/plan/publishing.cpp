#include "plan/publishing.h"

#include <fmt/core.h>

#include "data/changes.h"

namespace widen::plan {
namespace {

ExprPtr since_always() {
  Column time(Physical::Int64);
  time.append<int64_t>(kSinceAlways);
  const Type type = Type::of(TypeId::TimestampLtz, kMaxFractionDigits).with_nullable(false);
  return std::make_shared<const expr::Expr>(
      expr::Expr{.kind = expr::Expr::Kind::Literal, .type = type, .value = share(std::move(time))});
}

}  // namespace

Relation as_versions(Builder& builder, Relation rows, const ExprPtr& declared_time, TargetTable& table) {
  const Place& place = table.place;
  if (table.key.empty()) {
    throw UsageError(place, fmt::format("{} needs a key", table.name),
                     "Declare its PRIMARY KEY, or select the key of the query.");
  }
  std::vector<ExprPtr> key;
  for (const size_t c : table.key) key.push_back(rows.attributes[c].value);
  const bool is_log = builder.node(rows.node).append_only;
  const bool has_own_key = is_key_of(key, rows);
  if (rows.version_time && !has_own_key && !declared_time) {
    throw UsageError(place, fmt::format("the key of {} is not that of the versions that it gets", table.name),
                     "Give it the same key. For daily snapshots, give it a WATERMARK on their day.");
  }
  if (!rows.version_time && has_own_key && declared_time && !rows.is_repaired && !is_log) {
    throw UsageError(
        place, fmt::format("{} is to get every version, but its source keeps only the last", table.name),
        "Declare the WATERMARK on the source too.");
  }

  ExprPtr time = rows.version_time && has_own_key ? rows.version_time : declared_time;
  if (!time && is_log) time = rows.event_time;
  if (time) key.push_back(time);
  if (time && time->type.id != TypeId::TimestampLtz) {
    time = expr::cast(time, Type::of(TypeId::TimestampLtz, kMaxFractionDigits),
                      {place, builder.zone_of(rows.node, *time, place)});
  }
  const bool is_unique = rows.version_time || is_key_of(key, rows);
  rows.attributes.push_back(
      {"_version_time", {}, time ? not_null(time, "a version's time") : since_always()});
  rows.attributes.push_back(
      {"_is_deleted", {}, rows.is_deleted ? rows.is_deleted : constant(TypeId::Boolean, "false")});
  for (const Attribute& attribute : std::span(rows.attributes).last(2)) {
    table.columns.push_back({attribute.name, attribute.value->type});
    table.metadata_keys.emplace_back();
  }
  table.has_versions = true;
  return is_unique || is_log ? rows : builder.last_rows(std::move(rows), key, place);
}

}  // namespace widen::plan
