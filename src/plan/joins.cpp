#include "plan/joins.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "plan/binder.h"

namespace widen::plan {
namespace {

/// `value` over an input in which every column has moved by `distance`.
ExprPtr shifted(const ExprPtr& value, ptrdiff_t distance) {
  return with_columns(
      value, [&](const ExprPtr& column) { return expr::column(column->column + distance, column->type); });
}

/// Warehouses often keep a range's days as text, '2024-01-31' or '20240131'. Other text fails its row.
ExprPtr text_as_time(const ExprPtr& value, const expr::Context& context) {
  if (value->type.id != TypeId::String) return value;
  const auto part = [&](const char* from, const char* length) {
    return expr::call("SUBSTRING", {value, constant(TypeId::Int, from), constant(TypeId::Int, length)},
                      context);
  };
  const ExprPtr dashed = expr::call(
      "CONCAT_WS", {constant(TypeId::String, "-"), part("1", "4"), part("5", "2"), part("7", "99")}, context);
  const ExprPtr text = expr::call("CASE", {expr::call("IS_DIGIT", {value}, context), dashed, value}, context);
  return expr::cast(text, Type::of(TypeId::Timestamp, kMaxFractionDigits), context);
}

/// One operand of the ANDs in ON. Its expressions are over the join's output.
struct Conjunct {
  ExprPtr whole;
  Place place;
  /// If it compares the fact with the dimension: `fact <comparison> dimension`.
  std::string comparison;
  ExprPtr fact;
  ExprPtr dimension;
  /// It also says `OR dimension IS NULL`.
  bool or_null = false;
  bool is_used = false;
};

/// Works out what kind of join an ON clause asks for.
class JoinPlanner {
 public:
  JoinPlanner(Builder& builder, Relation facts, Relation dimension, const sql::Join& syntax)
      : builder_(builder),
        syntax_(syntax),
        place_(syntax.table.place),
        facts_(std::move(facts)),
        dimension_(builder.materialise(std::move(dimension), nullptr, {}, place_)),
        width_(builder.node(facts_.node).columns.size()),
        joined_(facts_) {
    spec_.left_outer = syntax.left_outer;
    spec_.dimension_name = syntax.table.name.empty() ? "the subquery" : dotted(syntax.table.name);
    for (size_t c = 0; c < builder.node(dimension_.node).columns.size(); ++c)
      dimension_values_.push_back(builder.column(dimension_.node, c));
    // This node only gives ON something to be bound over. The real one follows from what ON says.
    joined_.node = add_node(dimension_.node);
    const auto to_output = [&](const ExprPtr& value) {
      return builder.column(joined_.node, width_ + value->column);
    };
    for (Attribute attribute : dimension_.attributes) {
      attribute.value = to_output(attribute.value);
      joined_.attributes.push_back(std::move(attribute));
    }
    for (const Rank& rank : dimension_.ranks) joined_.ranks.push_back({to_output(rank.value), rank.place});
  }

  Relation plan(const ExprPtr& as_of) {
    if (facts_.reads_clock || dimension_.reads_clock)
      refuse_clock(facts_.reads_clock.value_or(dimension_.reads_clock.value_or(place_)));
    read_conjuncts();
    if (const std::vector<std::string> missing = choose_key(); missing.empty() && dimension_.key) {
      if (as_of) set_time(as_of);
    } else if (as_of || !dimension_.asked_key.empty() || !choose_range()) {
      refuse(missing, as_of != nullptr);
    }
    if (!dimension_.asked_key.empty()) spec_.cache = 0;  // found once the nodes have their final numbers
    const ExprPtr filter = place_remaining_conjuncts();
    joined_.node = add_node(builder_.compute(dimension_, filter, dimension_values_, place_));
    joined_.is_repaired = joined_.is_repaired || spec_.kind != Join::Kind::AtArrival;
    // The dimension can change any row at any time, so no watermark makes one final.
    if (spec_.kind == Join::Kind::Current) joined_.event_time = nullptr;
    return joined_;
  }

 private:
  NodeId add_node(NodeId dimension) {
    const Node& facts = builder_.node(facts_.node);
    Node node{spec_, {facts_.node, dimension}, facts.columns};
    node.append_only = facts.append_only && spec_.kind == Join::Kind::AtArrival;
    node.row_label = row_label(facts_);
    for (const Field& field : builder_.node(dimension).columns) {
      node.columns.push_back({field.name, field.type.with_nullable(field.type.nullable || spec_.left_outer)});
    }
    return builder_.add(std::move(node), place_);
  }

  std::vector<bool> read_by(const ExprPtr& value) const {
    return columns_read(*value, builder_.node(joined_.node).columns.size());
  }
  bool reads_facts(const ExprPtr& value) const {
    const std::vector<bool> read = read_by(value);
    return std::find(read.begin(), read.begin() + static_cast<ptrdiff_t>(width_), true) !=
           read.begin() + static_cast<ptrdiff_t>(width_);
  }
  bool reads_dimension(const ExprPtr& value) const {
    const std::vector<bool> read = read_by(value);
    return std::find(read.begin() + static_cast<ptrdiff_t>(width_), read.end(), true) != read.end();
  }
  ExprPtr over_dimension(const ExprPtr& value) const {
    return shifted(value, -static_cast<ptrdiff_t>(width_));
  }
  size_t add_dimension_column(ExprPtr value) {
    dimension_values_.push_back(std::move(value));
    return dimension_values_.size() - 1;
  }

  void read_conjuncts() {
    const Binder binder(builder_, joined_);
    // Whether a fact passes ON does not filter the facts of a LEFT JOIN.
    const std::vector<Rank> fact_ranks = facts_.ranks;
    for (const sql::Expression* syntax : conjuncts(syntax_.condition)) {
      settle_rank(builder_, joined_, *syntax);
      conjuncts_.push_back(read_conjunct(binder, *syntax));
    }
    if (spec_.left_outer) {
      std::erase_if(joined_.ranks, [&](const Rank& rank) { return reads_facts(rank.value); });
      require_filtered_ranks(joined_);
      joined_.ranks = fact_ranks;
    }
    for (const sql::Name& name : syntax_.using_columns) {
      const sql::Expression column{.kind = sql::Expression::Kind::Column, .path = {name}};
      const ExprPtr fact = Binder(builder_, facts_).bind(column);
      const ExprPtr dimension =
          shifted(Binder(builder_, dimension_).bind(column), static_cast<ptrdiff_t>(width_));
      conjuncts_.push_back({expr::call("=", {fact, dimension}, builder_.context(joined_.node, name.place)),
                            name.place, "=", fact, dimension});
      for (Attribute& attribute : joined_.attributes)
        attribute.is_shadowed = attribute.is_shadowed || same(attribute.value, dimension);
    }
  }

  Conjunct read_conjunct(const Binder& binder, const sql::Expression& syntax) const {
    static const std::map<std::string, std::string> kMirrored = {
        {"=", "="}, {"<", ">"}, {"<=", ">="}, {">", "<"}, {">=", "<="}};
    Conjunct conjunct{binder.condition(syntax), syntax.place};
    if (syntax.kind != sql::Expression::Kind::Call || syntax.arguments.size() != 2) return conjunct;
    for (const size_t first : {0, 1}) {
      const sql::Expression& one = *syntax.arguments[first];
      const sql::Expression& other = *syntax.arguments[1 - first];
      if (syntax.text == "OR" && is_call(one, "IS NULL")) {
        Conjunct bound = read_conjunct(binder, other);
        if (bound.comparison == "=" || !same(bound.dimension, binder.bind(*one.arguments[0]))) continue;
        bound.whole = conjunct.whole;
        bound.or_null = true;
        return bound;
      }
      if (!kMirrored.contains(syntax.text)) continue;
      const ExprPtr fact = binder.bind(one);
      const ExprPtr dimension = binder.bind(other);
      if (reads_dimension(fact) || reads_facts(dimension) || !reads_dimension(dimension)) continue;
      return {conjunct.whole, syntax.place, first == 0 ? syntax.text : kMirrored.at(syntax.text), fact,
              dimension};
    }
    return conjunct;
  }

  /// A zoneless time is cast to an instant in its own zone.
  ExprPtr converted(const ExprPtr& value, const Type& type, const Place& place) const {
    expr::Context context = builder_.context(place);
    if (type.id == TypeId::TimestampLtz) context.zone = builder_.zone_of(joined_.node, *value, place);
    return expr::cast(value, type, context);
  }

  /// Both sides of a comparison in one type. Text, which can only be a literal here, takes the other's.
  std::optional<std::pair<ExprPtr, ExprPtr>> comparable(const Conjunct& conjunct) const {
    std::optional<Type> type = expr::common_type(conjunct.fact->type, conjunct.dimension->type);
    if (!type && !reads_facts(conjunct.fact)) type = conjunct.dimension->type;
    if (!type) return std::nullopt;
    return std::pair(converted(conjunct.fact, *type, conjunct.place),
                     converted(conjunct.dimension, *type, conjunct.place));
  }

  /// The dimension's collation, under which its key is unique, unless the fact's is stricter.
  static Collation collation_of(const Conjunct& conjunct, bool is_key) {
    const Collation fact = conjunct.fact->type.collation;
    const Collation own = conjunct.dimension->type.collation;
    if (fact == Collation()) return own;
    if (own == Collation() && !is_key) return fact;
    return {own.ignores_case && fact.ignores_case, own.ignores_accents && fact.ignores_accents,
            own.ignores_trailing_spaces && fact.ignores_trailing_spaces};
  }

  void use_as_key(Conjunct& conjunct, const std::pair<ExprPtr, ExprPtr>& sides) {
    const Collation collation = collation_of(conjunct, true);
    spec_.fact_keys.push_back(collated(sides.first, collation));
    const std::vector<bool> read = read_by(sides.second);
    Field& field = spec_.key_fields.emplace_back(
        builder_.node(joined_.node).columns[std::ranges::find(read, true) - read.begin()]);
    field.type = sides.second->type;
    field.type.collation = collation;
    spec_.dimension_keys.push_back(add_dimension_column(collated(over_dimension(sides.second), collation)));
    conjunct.is_used = true;
  }

  /// The server compares the next part of the key, so the join needs only know what it was asked.
  void ask_for(Conjunct& conjunct) {
    const ExprPtr& asked = dimension_.asked_key[spec_.fact_keys.size()];
    spec_.fact_keys.push_back(expr::try_cast(conjunct.fact, asked->type, builder_.context(conjunct.place)));
    spec_.dimension_keys.push_back(asked->column);
    spec_.key_fields.push_back({builder_.node(dimension_.node).columns[asked->column].name, asked->type});
    spec_.key_fields.back().type.collation = {};
    // A cast may have rounded the fact's key. Then the comparison must still be made.
    conjunct.is_used = conjunct.fact->type.same_values(asked->type) ||
                       (conjunct.fact->type.is_integer() && asked->type.is_integer());
  }

  /// Looks rows up by the parts of the dimension's key that ON equates. Returns the other parts.
  std::vector<std::string> choose_key() {
    std::vector<std::string> missing;
    for (const KeyPart& part : dimension_.key.value_or(std::vector<KeyPart>())) {
      const auto covers = [&](Conjunct& conjunct) {
        const auto sides = conjunct.comparison == "=" ? comparable(conjunct) : std::nullopt;
        if (!sides || !part.is_kept_by(over_dimension(sides->second))) return false;
        if (!dimension_.asked_key.empty()) {
          ask_for(conjunct);
        } else if (!conjunct.is_used) {
          use_as_key(conjunct, *sides);
        }
        return true;
      };
      if (!std::ranges::any_of(conjuncts_, covers)) missing.push_back(part.name);
    }
    return missing;
  }

  void set_time(const ExprPtr& as_of) {
    spec_.kind = dimension_.version_time ? Join::Kind::AsOf : Join::Kind::AtArrival;
    if (!dimension_.version_time) return;
    const Place& place = syntax_.table.as_of->place;
    if (!as_of->type.is_timestamp() && as_of->type.id != TypeId::Date) {
      throw UsageError(place, fmt::format("AS OF needs a time, and this is {}", as_of->type.name()),
                       "Convert it, with TO_TIMESTAMP or TO_TIMESTAMP_LTZ.");
    }
    const Type type = Type::of(dimension_.version_time->type.id, kMaxFractionDigits);
    spec_.fact_time = converted(as_of, type, place);
    if (as_of->type.id == TypeId::TimestampLtz && type.id == TypeId::Timestamp) {
      spec_.fact_time = expr::cast(
          as_of, type, {place, builder_.zone_of(dimension_.node, *dimension_.version_time, place)});
    }
    spec_.from = {dimension_.version_time->column};
    spec_.deleted = dimension_.is_deleted->column;
    spec_.first_version_extends = dimension_.first_version_extends;
  }

  bool choose_range() {
    for (Conjunct& from : conjuncts_) {
      for (Conjunct& to : conjuncts_) {
        if (!from.comparison.starts_with('>') || !to.comparison.starts_with('<') || !same(from.fact, to.fact))
          continue;
        set_range(from, to);
        for (Conjunct& conjunct : conjuncts_) {
          const auto sides =
              conjunct.comparison == "=" && !conjunct.is_used ? comparable(conjunct) : std::nullopt;
          if (sides) use_as_key(conjunct, *sides);
        }
        return true;
      }
    }
    return false;
  }

  void set_range(Conjunct& from, Conjunct& to) {
    for (ExprPtr* value : {&from.fact, &from.dimension, &to.dimension})
      *value = text_as_time(*value, builder_.context(from.place));
    std::optional<Type> type = expr::common_type(from.fact->type, from.dimension->type);
    if (type) type = expr::common_type(*type, to.dimension->type);
    if (!type || (type->physical() != Physical::Int64)) {
      throw UsageError(
          from.place,
          fmt::format("a range from {} to {} cannot be searched for {}", from.dimension->type.name(),
                      to.dimension->type.name(), from.fact->type.name()),
          "CAST all three to a date, a timestamp, an integer or a DECIMAL of up to 18 digits.");
    }
    const auto bound = [&](Conjunct& conjunct) {
      conjunct.is_used = true;
      const size_t column =
          add_dimension_column(over_dimension(converted(conjunct.dimension, *type, conjunct.place)));
      return Join::Bound{column, conjunct.comparison.ends_with('='), conjunct.or_null};
    };
    spec_.kind = Join::Kind::Range;
    spec_.fact_time = converted(from.fact, *type, from.place);
    spec_.from = bound(from);
    spec_.to = bound(to);
  }

  /// Returns the filter on the dimension. Versions cannot have one: it would revive older versions.
  ExprPtr place_remaining_conjuncts() {
    ExprPtr filter;
    for (const Conjunct& conjunct : conjuncts_) {
      if (conjunct.is_used) continue;
      const expr::Context context = builder_.context(conjunct.place);
      ExprPtr test = conjunct.whole;
      if (conjunct.comparison == "=" && conjunct.fact->type.id == TypeId::String &&
          conjunct.dimension->type.id == TypeId::String && reads_facts(conjunct.fact)) {
        const Collation collation = collation_of(conjunct, false);
        test = expr::call("=", {collated(conjunct.fact, collation), collated(conjunct.dimension, collation)},
                          context);
      }
      const bool filters = spec_.kind != Join::Kind::AsOf && !reads_facts(test);
      if (filters) test = over_dimension(test);
      ExprPtr& all = filters ? filter : spec_.condition;
      all = both(all, test);
    }
    return filter;
  }

  [[noreturn]] void refuse(const std::vector<std::string>& missing, bool is_temporal) const {
    const std::string cause =
        fmt::format("cannot join {}: a row could match several of its rows", spec_.dimension_name);
    constexpr std::string_view kRewrites =
        "join a subquery that has one row for each value, by GROUP BY or by ROW_NUMBER() = 1";
    if (!dimension_.key) {
      throw UsageError(place_, cause, fmt::format("It has no primary key. Declare one, or {}.", kRewrites));
    }
    std::vector<std::string> key;
    for (const KeyPart& part : *dimension_.key) key.push_back(part.name);
    throw UsageError(
        place_, cause,
        fmt::format("Its key is ({}), and ON does not equate {}.\nAdd that to ON{}, or {}.",
                    absl::StrJoin(key, ", "), absl::StrJoin(missing, " or "),
                    is_temporal ? "" : ", or put the table with the many rows first", kRewrites));
  }

  Builder& builder_;
  const sql::Join& syntax_;
  Place place_;
  Relation facts_;
  Relation dimension_;
  /// How many of the output's columns are the facts'.
  size_t width_;
  Relation joined_;
  std::vector<Conjunct> conjuncts_;
  /// The dimension's own columns, then the keys and bounds that the join looks at.
  std::vector<ExprPtr> dimension_values_;
  Join spec_;
};

}  // namespace

Relation join(Builder& builder, Relation facts, Relation dimension, const sql::Join& syntax,
              const ExprPtr& as_of) {
  return JoinPlanner(builder, std::move(facts), std::move(dimension), syntax).plan(as_of);
}

Relation history(Builder& builder, Relation versions, const Place& place) {
  require_filtered_ranks(versions);
  std::vector<KeyPart> key = versions.key.value_or(std::vector<KeyPart>());
  std::vector<ExprPtr> values;
  for (const KeyPart& part : key) {
    if (part.forms.empty()) {
      throw UsageError(place, fmt::format("FOR SYSTEM_TIME ALL needs the key, and {} is left out", part.name),
                       "Select it in the view.");
    }
    values.push_back(part.forms[0]);
  }
  Relation all = builder.materialise(std::move(versions), nullptr, values, place);
  Schema columns = builder.node(all.node).columns;
  const Type time = all.version_time->type;
  columns.push_back({"valid_to", time.with_nullable(true)});
  all.node = builder.add(
      {History{column_range(0, key.size()), all.version_time->column}, {all.node}, columns}, place);

  // "Since always" has to be shown as some time, and this is the earliest that every target can hold.
  const expr::Context context{place};
  ExprPtr valid_from = all.version_time;
  if (time.id == TypeId::TimestampLtz) {
    const ExprPtr earliest = expr::literal(time.with_nullable(false), "1900-01-01 00:00:00", context);
    valid_from = expr::call("GREATEST", {valid_from, earliest}, context);
  }
  all.attributes.push_back({"valid_from", {}, valid_from});
  all.attributes.push_back({"valid_to", {}, builder.column(all.node, columns.size() - 1)});
  key = all.key.value_or(key);
  key.push_back({"valid_from", {valid_from}});
  const ExprPtr is_row = expr::call("NOT", {all.is_deleted}, context);
  return builder.materialise(
      {.node = all.node, .attributes = all.attributes, .key = key, .is_repaired = true}, is_row, {}, place);
}

}  // namespace widen::plan
