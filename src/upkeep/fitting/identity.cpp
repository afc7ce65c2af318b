#include "upkeep/fitting/identity.h"

#include <fmt/format.h>
#include <xxhash.h>

namespace widen::upkeep {
namespace {

using Role = NodeRecord::Role;

template <typename... Parts>
Hash hash_of(const Parts&... parts) {
  std::string text;
  ((text += fmt::format("{}", parts) + '\0'), ...);
  return XXH3_64bits(text.data(), text.size());
}

std::string class_of(const Type& type) {
  if (type.is_integer()) return "integer";
  if (type.id == TypeId::Decimal)
    return fmt::format("{} {}", type.scale, type.physical() == Physical::Int128);
  return fmt::format("{}:{}", static_cast<int>(type.id), type.precision);
}

Hash values_of(const ColumnIdentity& column, const Type& type) {
  const Collation& collation = type.collation;
  return hash_of(column.origin, class_of(type), collation.ignores_case, collation.ignores_accents,
                 collation.ignores_trailing_spaces);
}

ColumnIdentity identify(const expr::Expr& value, const std::vector<ColumnIdentity>& input) {
  if (value.kind == expr::Expr::Kind::Column) return input[value.column];
  if (value.kind == expr::Expr::Kind::Literal) return {hash_of(expr::describe(value), class_of(value.type))};
  // Such casts come and go as columns are widened.
  if (value.name == "CAST" && is_stored_alike(value.arguments[0]->type, value.type) &&
      expr::cast_is_injective(value.arguments[0]->type, value.type))
    return identify(*value.arguments[0], input);
  ColumnIdentity call{hash_of(value.name, value.type.name())};
  for (const expr::ExprPtr& argument : value.arguments) {
    const ColumnIdentity part = identify(*argument, input);
    call.origin = hash_of(call.origin, values_of(part, argument->type));
    call.reads_clock = call.reads_clock || part.reads_clock;
  }
  return call;
}

Hash values_of(const expr::ExprPtr& value, const std::vector<ColumnIdentity>& input) {
  return value ? values_of(identify(*value, input), value->type) : 0;
}

Hash values_of(const plan::Columns& columns, const std::vector<ColumnIdentity>& identities,
               const Schema& schema) {
  Hash all = 0;
  for (const size_t c : columns) all = hash_of(all, values_of(identities[c], schema[c].type));
  return all;
}

struct Identifier {
  const Draft& draft;
  const plan::Node& node;

  const Identity& input(size_t number = 0) const { return draft.identities[node.inputs[number]]; }
  Hash values(const plan::Columns& columns, size_t number = 0) const {
    return values_of(columns, input(number).columns, draft.plan.nodes[node.inputs[number]].columns);
  }
  Hash value(const std::optional<size_t>& column, size_t number = 0) const {
    return column ? values({*column}, number) : 0;
  }
  /// The node's further columns are its own.
  Identity completed(Hash signature, std::vector<ColumnIdentity> columns) const {
    for (size_t own = 0; columns.size() < node.columns.size(); ++own)
      columns.push_back({hash_of(signature, own)});
    return {signature, std::move(columns)};
  }

  Identity table(std::string_view kind, size_t number, const expr::ExprPtr& time = nullptr) const {
    const plan::Source& source = draft.plan.sources[number];
    std::vector<ColumnIdentity> columns;
    for (size_t c = 0; c < source.table.columns.size(); ++c)
      columns.push_back({origin_of(source.table, c), origin_of(source.table, c)});
    // A key is stored as it is, under any collation.
    Hash signature = hash_of(kind, source.table.name, values_of(time, columns));
    plan::Columns deciding = source.table.key;
    if (source.order_column) deciding.push_back(*source.order_column);
    for (const size_t c : deciding)
      signature = hash_of(signature, columns[c].origin, class_of(source.table.columns[c].type));
    return completed(hash_of(signature, source.table.key.size()), std::move(columns));
  }

  Identity operator()(const plan::Scan& scan) const {
    const SourceTable& source = draft.plan.sources[scan.source].table;
    Identity identity = table(source.expires && source.key.empty() ? "expiring rows" : "rows", scan.source);
    identity.columns.back().reads_clock = true;
    return identity;
  }
  Identity operator()(const plan::Versions& versions) const {
    const Type& time = node.columns[node.columns.size() - 2].type;
    return table(fmt::format("versions {} {}", class_of(time), versions.zone.value_or(Zone()).name()),
                 versions.source, versions.time);
  }
  Identity operator()(const plan::Cache& cache) const {
    return table(cache.all_versions ? "cached versions" : "cached rows", cache.source);
  }

  Identity operator()(const plan::Compute& compute) const {
    Identity identity{input().signature};
    if (compute.condition)
      identity.signature =
          hash_of("where", identity.signature, values_of(compute.condition, input().columns));
    for (const expr::ExprPtr& value : compute.values)
      identity.columns.push_back(identify(*value, input().columns));
    return identity;
  }

  Identity operator()(const plan::Join& join) const {
    Hash signature = hash_of("join", input(0).signature, input(1).signature, static_cast<int>(join.kind),
                             join.left_outer, join.first_version_extends, values(join.dimension_keys, 1),
                             value(join.deleted, 1), values_of(join.fact_time, input().columns));
    for (const expr::ExprPtr& key : join.fact_keys)
      signature = hash_of(signature, values_of(key, input().columns));
    for (const auto& bound : {join.from, join.to})
      signature = bound ? hash_of(signature, value(bound->column, 1), bound->inclusive, bound->open_if_null)
                        : hash_of(signature);
    std::vector<ColumnIdentity> columns = input().columns;
    for (const ColumnIdentity& column : input(1).columns) {
      // The join copies these, and a copy that may be a miss cannot be told what a new column holds.
      columns.push_back({hash_of(signature, column.origin), column.is_optional ? 0 : column.root,
                         join.left_outer, column.reads_clock});
    }
    return {hash_of(signature, values_of(join.condition, columns)), columns};
  }

  Identity operator()(const plan::Aggregate& aggregate) const {
    Identity identity{hash_of("aggregate", input().signature, values(aggregate.keys))};
    for (const size_t c : aggregate.keys)
      identity.columns.push_back(
          {.origin = input().columns[c].origin, .reads_clock = input().columns[c].reads_clock});
    for (const plan::Aggregate::Call& call : aggregate.calls) {
      const Hash origin = hash_of(static_cast<int>(call.function), call.distinct, value(call.argument));
      identity.signature = hash_of(identity.signature, origin);
      identity.columns.push_back(
          {.origin = origin, .reads_clock = call.argument && input().columns[*call.argument].reads_clock});
    }
    return identity;
  }

  Identity operator()(const plan::Windows& windows) const {
    Identity identity = completed(hash_of("windows", input().signature, value(windows.time), windows.size,
                                          windows.step, windows.offset, windows.cumulate),
                                  input().columns);
    for (size_t c = input().columns.size(); c < identity.columns.size(); ++c)
      identity.columns[c].reads_clock = input().columns[windows.time].reads_clock;
    return identity;
  }

  Identity operator()(const plan::TopRow& top_row) const {
    Hash signature = hash_of("top", input().signature, values(top_row.partition));
    for (const plan::TopRow::Order& order : top_row.order)
      signature = hash_of(signature, value(order.column), order.descending, order.nulls_first);
    return completed(signature, input().columns);
  }

  Identity operator()(const plan::History& history) const {
    return completed(hash_of("history", input().signature, values(history.key), value(history.time)),
                     input().columns);
  }

  Identity operator()(const plan::Union& /*branches*/) const {
    Identity identity{hash_of("union"), std::vector<ColumnIdentity>(node.columns.size())};
    for (size_t branch = 0; branch < node.inputs.size(); ++branch) {
      identity.signature = hash_of(identity.signature, input(branch).signature);
      for (size_t c = 0; c < node.columns.size(); ++c) {
        ColumnIdentity& column = identity.columns[c];
        column.origin = hash_of(column.origin, input(branch).columns[c].origin);
        column.reads_clock = column.reads_clock || input(branch).columns[c].reads_clock;
      }
    }
    return identity;
  }

  Identity operator()(const plan::Hold& hold) const {
    return completed(hash_of("hold", input().signature, value(hold.due), hold.is_released), input().columns);
  }
};

}  // namespace

Draft::Draft(plan::Plan planned) : plan(std::move(planned)) {
  for (const plan::Node& node : plan.nodes)
    identities.push_back(std::visit(Identifier{*this, node}, node.operation));
  for (const plan::Source& source : plan.sources) {
    for (size_t c = 0; c < source.table.origins.size(); ++c) {
      const ColumnPtr& fill = source.table.origins[c].fill;
      if (fill && !fill->is_null(0)) fills[origin_of(source.table, c)] = fill;
    }
  }
}

Hash Draft::signature_of(const plan::Target& target) const {
  const TargetTable& table = target.table;
  const Identity& identity = identities[target.node];
  return hash_of(identity.signature, table.zone.name(), table.has_versions, table.plans_hidden_key,
                 table.hidden_key ? 0 : values_of(table.key, identity.columns, table.columns));
}

std::vector<ColumnRecord> Draft::columns_of(const plan::Target& target) const {
  std::vector<ColumnRecord> columns;
  for (const Field& field : target.table.columns) {
    const bool is_hidden = target.table.hidden_key && &field == &target.table.columns.back();
    const ColumnIdentity column =
        is_hidden ? ColumnIdentity() : identities[target.node].columns[columns.size()];
    columns.push_back({field.name, column.origin, field.type, column.root == 0});
  }
  return columns;
}

Role role_of(const plan::Plan& plan, const plan::Node& node) {
  if (const auto* scan = std::get_if<plan::Scan>(&node.operation))
    return plan.sources[scan->source].table.key.empty() ? Role::Log : Role::Rows;
  if (std::holds_alternative<plan::Versions>(node.operation)) return Role::Versions;
  if (std::holds_alternative<plan::Cache>(node.operation)) return Role::Cache;
  const auto* compute = std::get_if<plan::Compute>(&node.operation);
  return compute != nullptr && !compute->condition ? Role::Projection : Role::Step;
}

Hash origin_of(const ExternalTable& table, size_t column) {
  const bool has_id = column < table.origins.size() && !table.origins[column].id.empty();
  return hash_of(table.name, has_id ? table.origins[column].id : table.columns[column].name,
                 table.metadata_keys[column]);
}

Hash shape_of(const ExternalTable& table) {
  Hash shape = hash_of(fmt::format("{}", fmt::join(table.key, ",")));
  for (size_t c = 0; c < table.columns.size(); ++c) {
    const Field& field = table.columns[c];
    shape = hash_of(shape, values_of({origin_of(table, c)}, field.type), field.name, field.type.name(),
                    field.type.nullable, field.type.from_unsigned);
  }
  return shape;
}

bool is_stored_alike(const Type& a, const Type& b) { return class_of(a) == class_of(b); }

}  // namespace widen::upkeep
