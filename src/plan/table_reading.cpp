// The part of Tables that makes a declared table a relation: its rows, its versions, or a cache of either.
#include <fmt/core.h>

#include <algorithm>

#include "plan/binder.h"
#include "plan/limits.h"
#include "plan/tables.h"
#include "sql/parser.h"

namespace widen::plan {
namespace {

/// The parser's limits, for an expression that has others put into it. Casts add terms and levels.
bool is_within_limits(const expr::Expr& value, size_t depth, size_t& terms) {
  constexpr size_t kLeeway = 4;
  if (depth > kLeeway * sql::kMaxNesting || ++terms > kLeeway * sql::kMaxExpressionTerms) return false;
  return std::ranges::all_of(value.arguments, [&](const ExprPtr& argument) {
    return is_within_limits(*argument, depth + 1, terms);
  });
}

Schema version_columns(const ExternalTable& table, const Type& time) {
  Schema columns = table.columns;
  // A delete has nothing but its key.
  for (size_t c = 0; c < columns.size(); ++c)
    columns[c].type.nullable = std::ranges::find(table.key, c) == table.key.end();
  columns.push_back({"version time", time.with_nullable(false)});
  columns.push_back({"deleted", Type::of(TypeId::Boolean).with_nullable(false)});
  return columns;
}

}  // namespace

Relation Tables::read(Definition& definition, Reading reading, const Place& place) {
  if (definition.relations.contains(reading)) return definition.relations.at(reading);
  const size_t source = definition.source ? *definition.source : add_source(definition);
  // Each join has a cache of its own, which holds the keys that its facts use.
  const bool on_demand = builder_.plan().sources[source].traits.on_demand;
  if (!on_demand) definition.source = source;
  Relation relation = on_demand                  ? read_on_demand(definition, source, reading, place)
                      : reading == Reading::Rows ? read_rows(definition, source)
                                                 : read_versions(definition, source, place);
  relation.first_version_extends =
      definition.table.options.choice("versions.before-first", {"none", "first"}) == "first";
  if (!on_demand) definition.relations[reading] = relation;
  return relation;
}

void Tables::add_attributes(const Definition& definition, Relation& relation) const {
  const ExternalTable& table = definition.table;
  for (size_t c = 0; c < table.columns.size(); ++c)
    relation.attributes.push_back({table.columns[c].name, {}, builder_.column(relation.node, c)});
  if (!table.key.empty()) {
    std::vector<KeyPart>& key = relation.key.emplace();
    for (const size_t c : table.key) key.push_back({table.columns[c].name, {relation.attributes[c].value}});
  }
  add_computed_columns(definition, relation);
}

void Tables::add_computed_columns(const Definition& definition, Relation& relation) const {
  if (definition.syntax == nullptr) return;
  const auto& declared = definition.syntax->columns;
  const bool lists_stored = !std::ranges::all_of(
      declared, [](const sql::ColumnDefinition& column) { return column.computed != nullptr; });
  for (size_t c = 0; c < declared.size(); ++c) {
    if (!declared[c].computed) continue;
    ExprPtr value = Binder(builder_, relation, Binder::Clock::Allowed).bind(*declared[c].computed);
    if (size_t terms = 0; !is_within_limits(*value, 0, terms)) {
      throw UsageError(declared[c].name.place,
                       "with the computed columns that it uses, this one has too many terms or levels",
                       "Compute them in views, one over the other.");
    }
    const auto at = lists_stored && c < relation.attributes.size()
                        ? relation.attributes.begin() + static_cast<ptrdiff_t>(c)
                        : relation.attributes.end();
    relation.attributes.insert(at, {declared[c].name.text, {}, std::move(value)});
  }
}

ExprPtr Tables::event_time_of(const Definition& definition, Relation rows) const {
  if (definition.syntax == nullptr || !definition.syntax->watermark) return nullptr;
  add_computed_columns(definition, rows);
  return Binder(builder_, rows)
      .bind({.kind = sql::Expression::Kind::Column, .path = {definition.syntax->watermark->column}});
}

Relation Tables::read_on_demand(const Definition& definition, size_t source, Reading reading,
                                const Place& place) {
  const ExternalTable& table = definition.table;
  if (reading == Reading::Versions && !builder_.plan().sources[source].traits.has_commit_times) {
    throw NoVersions(place, fmt::format("{} has only its current rows, and no versions", table.name),
                     "Leave FOR SYSTEM_TIME out, or join it as of PROCTIME(), or read it with 'mysql-cdc'.");
  }
  Schema columns = version_columns(table, Type::of(TypeId::TimestampLtz, 3));
  const size_t asked = columns.size();
  for (const size_t c : table.key) columns.push_back(table.columns[c]);
  Relation relation{
      builder_.add({.operation = Cache{source, reading == Reading::Versions}, .columns = columns}, place)};
  for (size_t c = asked; c < columns.size(); ++c)
    relation.asked_key.push_back(builder_.column(relation.node, c));
  relation.arrival = missing_processing_time(place);
  add_attributes(definition, relation);
  const ExprPtr is_deleted = builder_.column(relation.node, asked - 1);
  if (reading == Reading::Rows)
    return builder_.materialise(std::move(relation), expr::call("NOT", {is_deleted}, {}), {}, place);
  relation.version_time = builder_.column(relation.node, asked - 2);
  relation.is_deleted = is_deleted;
  return relation;
}

Relation Tables::read_rows(const Definition& definition, size_t source) {
  const ExternalTable& table = definition.table;
  Schema columns = table.columns;
  columns.push_back({"sequence", Type::of(TypeId::BigInt).with_nullable(false)});
  columns.push_back({"arrival", Type::of(TypeId::TimestampLtz, 3).with_nullable(false)});
  Relation relation{builder_.add(
      {.operation = Scan{source}, .columns = columns, .append_only = table.key.empty()}, table.place)};
  relation.sequence = builder_.column(relation.node, columns.size() - 2);
  relation.arrival = builder_.column(relation.node, columns.size() - 1);
  relation.ids_follow_sequence = table.key.empty() && builder_.plan().state_ttl.count() == 0;
  add_attributes(definition, relation);
  if (const auto condition = table.options.find("deletes.ignore-when")) {
    const Place place = table.options.place("deletes.ignore-when");
    require_key(table, place, "'deletes.ignore-when'", "");
    Relation deleted = relation;  // it may read the clock, which is then the time of the delete
    builder_.plan().sources[source].ignored_deletes =
        Binder(builder_, deleted, Binder::Clock::Allowed)
            .condition(*sql::parse_expression(*condition, place));
  }
  if (definition.syntax == nullptr || !definition.syntax->watermark) return relation;

  const sql::Watermark& watermark = *definition.syntax->watermark;
  const Binder binder(builder_, relation);
  relation.event_time = binder.bind({.kind = sql::Expression::Kind::Column, .path = {watermark.column}});
  const ExprPtr value = binder.bind(*watermark.value);
  if (!relation.event_time->type.is_timestamp() || !value->type.is_timestamp()) {
    throw UsageError(
        watermark.column.place, "a WATERMARK and its column must be TIMESTAMP or TIMESTAMP_LTZ",
        "Add a computed column, such as ts AS TO_TIMESTAMP_LTZ(millis, 3), and put the WATERMARK on that.");
  }
  if (columns_read(*relation.event_time, columns.size()).back() ||
      columns_read(*value, columns.size()).back())
    refuse_clock(watermark.column.place);
  Source& origin = builder_.plan().sources[source];
  origin.watermark = builder_.as_instant(value);
  origin.event_time = builder_.as_instant(relation.event_time);
  relation.settles = !origin.traits.has_deletes;
  return relation;
}

Relation Tables::read_versions(Definition& definition, size_t source, const Place& place) {
  const ExternalTable& table = definition.table;
  require_key<NoVersions>(table, place, "FOR SYSTEM_TIME",
                          ", or read it through a view that keeps ROW_NUMBER() = 1 for each key");
  const SourceTraits traits = builder_.plan().sources[source].traits;
  const Relation rows = read(definition, Reading::Rows, place);
  Versions versions{source, rows.event_time};
  if (!versions.time && !traits.has_commit_times) {
    throw NoVersions(
        place, fmt::format("the versions of {} have no time", table.name),
        "Name the column that says since when a row holds: WATERMARK FOR updated_at AS updated_at.");
  }
  Type time = Type::of(TypeId::TimestampLtz, kMaxFractionDigits);
  if (versions.time)
    time =
        Type::of(versions.time->type.id, std::max(versions.time->type.precision, traits.has_deletes ? 3 : 0));
  if (time.id == TypeId::Timestamp && traits.has_deletes && traits.has_commit_times)
    versions.zone = builder_.zone_of(rows.node, *versions.time, place);

  const Schema columns = version_columns(table, time);
  Relation relation{builder_.add({.operation = versions, .columns = columns}, table.place)};
  relation.version_time = builder_.column(relation.node, columns.size() - 2);
  relation.is_deleted = builder_.column(relation.node, columns.size() - 1);
  relation.arrival = missing_processing_time(place);
  add_attributes(definition, relation);
  return relation;
}

}  // namespace widen::plan
