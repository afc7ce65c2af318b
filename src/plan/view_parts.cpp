#include "plan/view_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "expr/call.h"
#include "plan/flat_query.h"
#include "plan/joined_view.h"

namespace widen::plan {
namespace {

using Kind = expr::Expr::Kind;

ExprPtr as_number(const ExprPtr& time) {
  return relabeled(time, Type::of(TypeId::BigInt).with_nullable(time->type.nullable));
}

/// The server compares integers of any width, so a wider copy of a key need not be stored.
ExprPtr without_widening(const ExprPtr& key) {
  const bool widens = key->kind == Kind::Call && key->name == "CAST" && key->type.is_integer() &&
                      key->arguments[0]->type.is_integer() && key->arguments[0]->type.id <= key->type.id;
  return widens ? key->arguments[0] : key;
}

/// The columns of one target, as they are asked for.
struct Part {
  NodeId node;
  ExprPtr filter;
  /// Over `node`.
  std::vector<ExprPtr> values;
  Schema columns;
  Columns key;
  /// From a value's text to its number in JoinedView::columns.
  std::map<std::string, size_t> stored;
};

class Splitter {
 public:
  Splitter(Builder& builder, const TargetTable& table, FlatQuery query)
      : builder_(builder), table_(table), query_(std::move(query)) {
    for (const FlatQuery::Input& input : query_.inputs) parts_.push_back({input.node});
  }

  std::vector<Target> run() {
    for (size_t part = 1; part < parts_.size(); ++part) store_key_of_dimension(part);
    store_output();
    for (size_t part = 1; part < parts_.size(); ++part) connect(part);
    for (const ExprPtr& filter : query_.filters) {
      if (query_.input_of(filter) == 0) {
        parts_[0].filter = both(parts_[0].filter, filter);
      } else {
        view_->filters.push_back(in_view(filter));
      }
    }
    std::vector<Target> targets;
    view_->parts = {table_.name};
    for (size_t part = 1; part < parts_.size(); ++part) targets.push_back(dimension_target(part));
    targets.push_back(facts_target());
    return targets;
  }

 private:
  const Join& join_of(size_t part) const { return query_.inputs[part].join; }
  ExprPtr column_of(size_t part, size_t column) const { return builder_.column(parts_[part].node, column); }

  /// `value` is over the part's node. It keeps the first name that it is given.
  size_t store(size_t part, const ExprPtr& value, const std::string& name) {
    Part& to = parts_[part];
    const auto [entry, is_new] = to.stored.emplace(expr::describe(*value), view_->columns.size());
    if (is_new) {
      to.values.push_back(value);
      to.columns.push_back({name.empty() ? fmt::format("_widen_value{}", ++unnamed_) : name, value->type});
      if (part > 0 && can_fail(*value)) to.columns.back().type.nullable = true;
      view_->columns.push_back({part, to.columns.back()});
    }
    return entry->second;
  }

  ExprPtr stored(size_t column) const {
    const JoinedView::Stored& at = view_->columns[column];
    return expr::column(column, at.field.type.with_nullable(at.part > 0 || at.field.type.nullable));
  }

  /// The same value over the view's columns. Each piece that reads only one part is stored there.
  ExprPtr in_view(const ExprPtr& value, const std::string& name = "") {
    if (const std::optional<size_t> part = query_.input_of(value))
      return *part == 0 ? stored(store(0, value, name)) : from_dimension(*part, value, name);
    expr::Expr call = *value;
    for (ExprPtr& argument : call.arguments) {
      if (argument->kind != Kind::Literal) argument = in_view(argument);
    }
    return std::make_shared<const expr::Expr>(std::move(call));
  }

  ExprPtr from_dimension(size_t part, const ExprPtr& value, const std::string& name) {
    const Join& join = join_of(part);
    ExprPtr own = with_columns(value, [&](const ExprPtr& column) {
      return column_of(part, column->column - query_.inputs[part].first_column);
    });
    if (own->kind == Kind::Column) return stored(store(part, own, name));
    const ExprPtr on_miss = join.left_outer ? without_match(part, own) : nullptr;
    if (join.deleted && can_fail(*own))
      own = expr::call("CASE", {column_of(part, *join.deleted), expr::literal(Type(), "", {}), own}, {});
    ExprPtr found = stored(store(part, own, name));
    if (!on_miss || on_miss->value->is_null(0)) return found;
    const ExprPtr is_there = stored(store(part, constant(TypeId::Boolean, "true"), "_widen_is_there"));
    return expr::call("CASE", {is_there, found, on_miss}, {});
  }

  ExprPtr without_match(size_t part, const ExprPtr& value) const {
    Batch nulls{.rows = 1};
    for (const Field& field : builder_.node(parts_[part].node).columns)
      nulls.columns.push_back(share(Column::all_null(field.type.physical(), 1)));
    expr::Failures failures;
    const ColumnPtr result = expr::evaluate(*value, nulls, failures);
    if (failures.empty()) return expr::constant(value->type, *result);
    throw UsageError(table_.place,
                     fmt::format("a row without a match in {} would fail, and a view could not report it: {}",
                                 join_of(part).dimension_name, failures[0].cause),
                     "Give such rows a value with COALESCE, or use an inner join.");
  }

  /// A bound as an inclusive number. `outwards` is -1 for a start and 1 for an end.
  ExprPtr inclusive(size_t part, const Join::Bound& bound, int outwards) const {
    ExprPtr time = as_number(column_of(part, bound.column));
    if (!bound.inclusive)
      time = expr::call("-", {time, constant(TypeId::BigInt, std::to_string(outwards))}, {});
    const ExprPtr open = constant(TypeId::BigInt, std::to_string(outwards < 0 ? INT64_MIN : INT64_MAX));
    return bound.open_if_null ? expr::call("COALESCE", {time, open}, {}) : time;
  }

  /// What a join looks a row up by is also the key of the row's table.
  void store_key_of_dimension(size_t part) {
    const Join& join = join_of(part);
    std::vector<ExprPtr> values;
    for (size_t c = 0; c < builder_.node(parts_[part].node).columns.size(); ++c)
      values.push_back(column_of(part, c));
    Columns key = join.dimension_keys;
    const auto add_to_key = [&](ExprPtr value) {
      key.push_back(values.size());
      values.push_back(std::move(value));
    };
    if (key.empty()) add_to_key(constant(TypeId::Boolean, "true"));
    const size_t equated = key.size();
    if (join.from) add_to_key(inclusive(part, *join.from, -1));
    if (join.to) add_to_key(inclusive(part, *join.to, 1));
    const ExprPtr holds_a_time =
        join.to ? expr::call("<=", {values[key[equated]], values.back()}, {}) : nullptr;
    parts_[part].node = builder_.compute({.node = parts_[part].node}, holds_a_time, values, table_.place);
    const auto is_collated = [](const Field& field) { return field.type.collation != Collation(); };
    if (join.to || std::ranges::any_of(join.key_fields, is_collated)) keep_one_row_for_each(part, key);

    JoinedView::Join& spec = view_->joins.emplace_back(
        JoinedView::Join{.left_outer = join.left_outer, .first_version_extends = join.first_version_extends});
    for (size_t i = 0; i < equated; ++i)
      spec.keys.push_back({{}, store(part, column_of(part, key[i]), fmt::format("_widen_key{}", i + 1))});
    if (join.from) spec.from = store(part, column_of(part, key[equated]), "_widen_from");
    if (join.to) spec.to = store(part, column_of(part, key.back()), "_widen_to");
    parts_[part].key = column_range(0, key.size());
  }

  /// Ranges may repeat, and 'a' may be deleted at the time when 'A' is inserted.
  void keep_one_row_for_each(size_t part, const Columns& key) {
    TopRow top_row{key};
    if (const auto deleted = join_of(part).deleted) top_row.order.push_back({*deleted});
    const NodeId input = parts_[part].node;
    parts_[part].node = builder_.add({top_row, {input}, builder_.node(input).columns}, table_.place);
  }

  void store_output() {
    view_->output = table_.columns;
    if (table_.hidden_key) view_->output.pop_back();
    view_->values.resize(view_->output.size());
    // Whole columns go first, so that they are stored under their own names.
    for (const bool is_whole : {true, false}) {
      for (size_t c = 0; c < view_->output.size(); ++c) {
        if (query_.input_of(query_.values[c]).has_value() == is_whole)
          view_->values[c] = in_view(query_.values[c], view_->output[c].name);
      }
    }
  }

  void connect(size_t part) {
    const Join& join = join_of(part);
    JoinedView::Join& spec = view_->joins[part - 1];
    for (size_t i = 0; i < spec.keys.size(); ++i) {
      spec.keys[i].fact = in_view(
          join.fact_keys.empty() ? constant(TypeId::Boolean, "true") : without_widening(join.fact_keys[i]),
          fmt::format("_widen_join{}_key{}", part, i + 1));
    }
    if (join.fact_time) {
      spec.time = in_view(as_number(join.fact_time), fmt::format("_widen_join{}_time", part));
      if (spec.to) {
        spec.condition = expr::call("<=", {spec.time, stored(*spec.to)}, {});
      } else if (spec.time->type.nullable) {
        spec.condition = expr::call("IS NOT NULL", {spec.time}, {});
      }
    }
    if (join.deleted) {
      const ExprPtr is_delete = stored(store(part, column_of(part, *join.deleted), "_widen_is_delete"));
      spec.condition = both(spec.condition, expr::call("NOT", {is_delete}, {}));
    }
    if (join.condition) spec.condition = both(spec.condition, in_view(join.condition));
  }

  /// A row that fails is withheld and reported as anywhere else. But a mark takes its place, or its facts
  /// would show NULLs or an older version.
  NodeId with_failed_rows(size_t number) {
    Part& part = parts_[number];
    const Relation rows = labelled(part);
    const Place& place = table_.place;
    const auto may_fail = [](const ExprPtr& value) { return can_fail(*value); };
    if (std::ranges::none_of(part.values, may_fail))
      return builder_.compute(rows, nullptr, part.values, place);
    std::vector<ExprPtr> marks;
    for (const ExprPtr& value : part.values) {
      marks.push_back(may_fail(value) ? expr::cast(expr::literal(Type(), "", {}), value->type, {}) : value);
    }
    marks.push_back(constant(TypeId::Boolean, "true"));
    const NodeId failed = builder_.compute(rows, any_fails(part.values), marks, place);
    view_->joins[number - 1].failed = store(number, constant(TypeId::Boolean, "false"), "_widen_has_failed");
    return builder_.add(
        {Union{}, {builder_.compute(rows, nullptr, part.values, place), failed}, part.columns}, place);
  }

  /// So that a message can name the row that fails.
  static Relation labelled(const Part& part) {
    Relation rows{.node = part.node, .key = std::vector<KeyPart>()};
    for (const size_t column : part.key) rows.key->push_back({"", {part.values[column]}});
    return rows;
  }

  Target target_of(const Part& part, NodeId node) const {
    TargetTable table = table_;
    table.columns = part.columns;
    table.key = part.key;
    table.hidden_key = part.key.empty();
    if (table.hidden_key) {
      table.key = {table.columns.size()};
      table.columns.push_back(row_id_field());
    }
    table.metadata_keys.assign(table.columns.size(), "");
    table.view = view_;
    return {std::move(table), node};
  }

  Target dimension_target(size_t part) {
    const NodeId node = with_failed_rows(part);
    Target target = target_of(parts_[part], node);
    // Its storage is named by this number too, so another dimension in its place must count as a change.
    target.table.name = fmt::format("{} (join {})", table_.name, part);
    view_->parts.push_back(target.table.name);
    return target;
  }

  /// A key that holds for the joined rows has the facts' own key in it.
  Target facts_target() {
    Part& facts = parts_[0];
    for (const size_t c : table_.hidden_key ? Columns() : table_.key) {
      const size_t column = std::ranges::find_if(facts.values,
                                                 [&](const ExprPtr& value) {
                                                   return query_.input_of(query_.values[c]) == 0 &&
                                                          same(value, query_.values[c]);
                                                 }) -
                            facts.values.begin();
      if (column < facts.values.size() && std::ranges::count(facts.key, column) == 0)
        facts.key.push_back(column);
    }
    return target_of(facts, builder_.compute(labelled(facts), facts.filter, facts.values, table_.place));
  }

  Builder& builder_;
  const TargetTable& table_;
  FlatQuery query_;
  std::vector<Part> parts_;
  std::shared_ptr<JoinedView> view_ = std::make_shared<JoinedView>();
  size_t unnamed_ = 0;
};

}  // namespace

std::vector<Target> split_for_readers(Builder& builder, Target whole) {
  FlatQuery query = flatten(builder, whole.node, whole.table.place);
  if (query.inputs.size() == 1) return {std::move(whole)};
  return Splitter(builder, whole.table, std::move(query)).run();
}

}  // namespace widen::plan
