#include "plan/targets.h"

#include <fmt/core.h>

#include <algorithm>

#include "plan/publishing.h"
#include "plan/union.h"
#include "plan/view_parts.h"

namespace widen::plan {
namespace {

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::ranges::find(range, value) != range.end();
}

/// The columns that an INSERT without a list fills: all but VIRTUAL ones.
Columns writable_columns(const Tables::Definition& definition) {
  Columns columns;
  for (size_t c = 0; c < definition.table.columns.size(); ++c) {
    const auto is_virtual = [&](const sql::ColumnDefinition& column) {
      return column.is_virtual && column.name.text == definition.table.columns[c].name;
    };
    if (definition.syntax == nullptr || std::ranges::none_of(definition.syntax->columns, is_virtual))
      columns.push_back(c);
  }
  return columns;
}

ExprPtr assigned(const Attribute& attribute, const Field& column, const expr::Context& context) {
  if (!expr::common_type(attribute.value->type, column.type)) {
    throw UsageError(context.place,
                     fmt::format("the column {} is {}, but the query's {} is {}", column.name,
                                 column.type.name(), attribute.name, attribute.value->type.name()),
                     "Columns are matched by position. Check their order, or add a CAST.");
  }
  return expr::cast(attribute.value, column.type, context);
}

/// The id of a fact that the TTL has dropped is used again, so it cannot name a row in a target.
void add_lasting_key(const Plan& plan, TargetTable& table, Relation& rows) {
  bool is_unique = rows.sequence != nullptr;
  for (const Node* node = &plan.nodes[rows.node]; !node->inputs.empty();
       node = &plan.nodes[node->inputs[0]]) {
    if (std::holds_alternative<Aggregate>(node->operation)) return;
    const auto* windows = std::get_if<Windows>(&node->operation);
    is_unique = is_unique && (windows == nullptr || windows->fan_out() == 1);
  }
  if (!is_unique) {
    throw UsageError(table.place, fmt::format("with 'table.exec.state.ttl', {} needs a key", table.name),
                     "Declare its PRIMARY KEY, or remove the setting.");
  }
  table.plans_hidden_key = true;
  rows.attributes.push_back({row_id_field().name, {}, rows.sequence});
}

}  // namespace

TargetTraits Targets::check(ExternalTable& table) {
  declare_source_options(table.options);
  return resolver_.check_target(table);
}

void Targets::create(Tables::Definition& definition, Relation query) {
  const sql::CreateTable& syntax = *definition.syntax;
  ExternalTable& table = definition.table;
  if (!syntax.columns.empty() || syntax.watermark) {
    throw UsageError(table.place, "CREATE TABLE ... AS takes its columns from the query",
                     "Leave the list out, or use CREATE TABLE and then INSERT INTO.");
  }
  for (const Attribute& attribute : query.attributes) {
    const Type& type = attribute.value->type;
    if (type.id == TypeId::Null || type.id == TypeId::IntervalMonths || type.id == TypeId::IntervalMicros) {
      throw UsageError(
          table.place,
          fmt::format("the column {} is {}, which a table cannot hold", attribute.name, type.name()),
          "CAST it to the type that you want.");
    }
    table.columns.push_back({attribute.name, type});
    table.metadata_keys.emplace_back();
  }
  for (const sql::Name& name : syntax.primary_key)
    table.key.push_back(column_named(table.columns, name, table.name));
  Pending pending{.must_keep_key = true};
  static_cast<ExternalTable&>(pending.table) = table;
  if (table.key.empty()) pending.table.key = key_attributes(query).value_or(Columns());
  pending.traits = check(pending.table);
  if (!pending.traits.takes_versions) pending.table.key = table.key;
  Relation rows = versions_of(*syntax.query, pending.traits).value_or(query);
  add_query(std::move(pending), std::move(rows), definition);
}

void Targets::insert(Tables::Definition& definition, Relation query, const sql::Insert& syntax) {
  const Place& place = syntax.table.front().place;
  declare_source_options(definition.table.options);
  tables_.describe(definition);
  ExternalTable declared = definition.table;
  Pending pending{.traits = check(declared)};
  query = versions_of(*syntax.query, pending.traits).value_or(query);
  Columns listed = syntax.columns.empty() ? writable_columns(definition) : Columns();
  for (const sql::Name& name : syntax.columns) {
    const size_t column = column_named(declared.columns, name, declared.name);
    if (contains(listed, column))
      throw UsageError(name.place, fmt::format("the column {} is listed twice", name.text), "Remove one.");
    listed.push_back(column);
  }
  if (listed.size() != query.attributes.size()) {
    throw UsageError(place,
                     fmt::format("{} takes {} columns here, and the query has {}", declared.name,
                                 listed.size(), query.attributes.size()),
                     "Make them match, or list the columns to fill: INSERT INTO t (a, b) SELECT ...");
  }

  TargetTable& table = pending.table;
  static_cast<ExternalTable&>(table) = declared;
  table.columns.clear();
  table.metadata_keys.clear();
  table.key.clear();
  std::vector<Attribute> attributes;
  for (const size_t c : writable_columns(definition)) {
    const Field& column = declared.columns[c];
    const size_t position = std::ranges::find(listed, c) - listed.begin();
    const bool is_key = contains(declared.key, c);
    if (position == listed.size() && !is_key && pending.traits.partial_updates) {
      table.other_columns.push_back(column);
      continue;
    }
    if (position == listed.size() && (is_key || !column.type.nullable)) {
      throw UsageError(place, fmt::format("the column {} cannot be NULL, but is not listed", column.name),
                       "Add it to the list and to the query.");
    }
    const Attribute given = position < listed.size() ? query.attributes[position]
                                                     : Attribute{.value = expr::literal(Type(), "", {})};
    const ExprPtr value = assigned(given, column, builder_.context(place));
    // A key may hold NULL, which is a group like any other.
    attributes.push_back(
        {column.name,
         {},
         column.type.nullable || is_key || query.is_deleted ? value : not_null(value, column.name)});
    table.columns.push_back(
        {column.name, is_key ? column.type.with_nullable(value->type.nullable) : column.type});
    table.metadata_keys.push_back(declared.metadata_keys[c]);
  }
  for (const size_t c : declared.key)
    table.key.push_back(column_named(table.columns, {declared.columns[c].name, place}, table.name));
  query.attributes = std::move(attributes);
  add_query(std::move(pending), std::move(query), definition);
}

std::optional<Relation> Targets::versions_of(const sql::Query& query, const TargetTraits& traits) {
  try {
    if (traits.takes_versions) return queries_.plan(query, Reading::Versions);
  } catch (const NoVersions&) {
    // Its rows stand for themselves then.
  }
  return std::nullopt;
}

void Targets::add_query(Pending pending, Relation rows, const Tables::Definition& definition) {
  const TargetTable& table = pending.table;
  if (pending.traits.takes_versions) {
    const ExprPtr declared_time = tables_.event_time_of(definition, rows);
    rows = as_versions(builder_, std::move(rows), declared_time, pending.table);
  }

  const auto twin = std::ranges::find_if(pending_, [&](const Pending& other) {
    return other.table.name == table.name &&
           std::ranges::equal(other.table.columns, table.columns, {}, &Field::name, &Field::name);
  });
  (twin != pending_.end() ? *twin : pending_.emplace_back(std::move(pending)))
      .queries.push_back(std::move(rows));
}

void Targets::finish() {
  for (Pending& pending : pending_) {
    const Place& place = pending.table.place;
    Relation rows = pending.queries.size() == 1
                        ? pending.queries[0]
                        : union_all(builder_, pending.queries, std::vector(pending.queries.size(), place));
    for (size_t c = 0; c < rows.attributes.size(); ++c) {
      Type& type = pending.table.columns[c].type;
      type.nullable = type.nullable || rows.attributes[c].value->type.nullable;
    }
    rows = with_key(pending, std::move(rows));
    const NodeId node = pending.traits.takes_changes ? builder_.compute(rows, nullptr, values_of(rows), place)
                                                     : for_appending(pending, rows);
    std::vector<Target> parts = {{std::move(pending.table), node, pending.traits.takes_changes}};
    if (pending.traits.joins_on_read) parts = split_for_readers(builder_, std::move(parts[0]));
    std::ranges::move(parts, std::back_inserter(builder_.plan().targets));
  }
}

Relation Targets::with_key(Pending& pending, Relation rows) {
  TargetTable& table = pending.table;
  if (table.has_versions) return rows;
  if (!table.key.empty()) {
    std::vector<ExprPtr> declared;
    for (const size_t c : table.key) declared.push_back(rows.attributes[c].value);
    // An append-only target has no key to speak of: every row of a log stays in it.
    if (is_key_of(declared, rows) || (!pending.traits.takes_changes && builder_.node(rows.node).append_only))
      return rows;
    return builder_.last_rows(std::move(rows), declared, table.place);
  }

  const std::optional<Columns> derived = key_attributes(rows);
  table.key = derived.value_or(Columns());
  if (!table.key.empty() || !pending.traits.needs_key) return rows;
  if (rows.key && !derived && pending.must_keep_key) {
    const auto lost = std::ranges::find_if(*rows.key, [&](const KeyPart& part) {
      return std::ranges::none_of(
          rows.attributes, [&](const Attribute& attribute) { return part.is_kept_by(attribute.value); });
    });
    throw UsageError(
        table.place,
        fmt::format("the query for {} leaves out its key, so a changed row could not be found again",
                    table.name),
        fmt::format("Add {} to its SELECT.", lost->name));
  }
  if (builder_.plan().state_ttl.count() > 0) add_lasting_key(builder_.plan(), table, rows);
  table.hidden_key = true;
  table.key = {table.columns.size()};
  table.columns.push_back(row_id_field());
  table.metadata_keys.emplace_back();
  return rows;
}

NodeId Targets::for_appending(Pending& pending, const Relation& rows) {
  const Place& place = pending.table.place;
  const TargetTraits& traits = pending.traits;
  const std::vector<size_t> sources = sources_of(builder_.plan(), rows.node);
  const bool is_finite = std::ranges::all_of(
      sources, [&](size_t source) { return builder_.plan().sources[source].traits.finite; });
  const bool append_only = builder_.node(rows.node).append_only;
  const bool has_watermark = rows.event_time && rows.settles;
  std::vector<ExprPtr> values = values_of(rows);
  if (append_only && !(is_finite && traits.can_rewrite && traits.prefers_rewrite))
    return builder_.compute(rows, nullptr, values, place);

  Hold hold;
  pending.table.rewritten = traits.can_rewrite && (is_finite || (request_.until_caught_up && !has_watermark));
  hold.is_released = !pending.table.rewritten;
  if (!is_finite && hold.is_released) {
    if (!has_watermark) {
      throw UsageError(
          place,
          fmt::format("{} can only be appended to, but the query's rows may change and its input never ends",
                      pending.table.name),
          "Write changes, with a format such as 'debezium-json', or write to a table with a key.\n"
          "Or let rows become final: use windows or joins FOR SYSTEM_TIME AS OF, on a column with a "
          "WATERMARK.");
    }
    hold.due = values.size();
    values.push_back(builder_.as_instant(rows.event_time));
  }
  const NodeId input = builder_.compute(rows, nullptr, values, place);
  return builder_.add({hold, {input}, builder_.node(input).columns}, place);
}

}  // namespace widen::plan
