#include "plan/grouping.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "plan/windows.h"

namespace widen::plan {
namespace {

using Function = Aggregate::Function;
using Kind = sql::Expression::Kind;

/// As the operator gives it. Exact sums are wider than users see them, so that a cast finds overflows.
Type result_type(Function function, const ExprPtr& argument) {
  if (function == Function::Count) return Type::of(TypeId::BigInt).with_nullable(false);
  if (function != Function::Sum) return argument->type;
  const Type& type = argument->type;
  return (type.is_floating() ? Type::of(TypeId::Double) : Type::decimal(kMaxDecimalDigits, type.scale))
      .with_nullable(type.nullable);
}

}  // namespace

bool has_aggregate(const sql::Expression& expression) {
  const auto inside = [](const sql::ExpressionPtr& part) { return has_aggregate(*part); };
  if (expression.over && (std::ranges::any_of(expression.over->partition_by, inside) ||
                          std::ranges::any_of(expression.over->order_by, inside, &sql::SortKey::value))) {
    return true;
  }
  return is_aggregate(expression) || std::ranges::any_of(expression.arguments, inside);
}

Grouping::Grouping(Builder& builder, Relation input, ExprPtr condition, Place place)
    : builder_(builder),
      input_(std::move(input)),
      condition_(std::move(condition)),
      place_(std::move(place)) {
  if (input_.reads_clock) refuse_clock(*input_.reads_clock);
}

void Grouping::read(const sql::Select& select) {
  // The older syntax, GROUP BY TUMBLE(t, ...). It moves the input to another node, so it comes first.
  for (const sql::ExpressionPtr& key : select.group_by) {
    if (key->kind != Kind::Call || !is_window_function(key->text) || key->arguments.empty()) continue;
    const Windows windows =
        read_windows(builder_, {key->text, key->place}, std::span(key->arguments).subspan(1));
    if (condition_) input_ = builder_.materialise(input_, std::exchange(condition_, nullptr), {}, place_);
    input_ = add_windows(builder_, input_, bind_input(*key->arguments[0]), windows, key->place);
    add_key("window_start", input_.window_start);
    add_key("window_end", input_.window_end);
    add_key("window_time", input_.window_time);
    break;
  }
  for (const sql::ExpressionPtr& key : select.group_by) {
    if (key->kind != Kind::Call || !is_window_function(key->text) || keys_.empty()) read_key(select, *key);
  }
  for (const sql::SelectItem& item : select.items) {
    if (item.value) read_aggregates(*item.value);
  }
  if (select.having) read_aggregates(*select.having);
}

void Grouping::read_key(const sql::Select& select, const sql::Expression& syntax) {
  const sql::Expression* meant = &syntax;
  const bool is_bare_name = syntax.kind == Kind::Column && syntax.path.size() == 1;
  for (size_t i = 0; i < select.items.size(); ++i) {
    const sql::SelectItem& item = select.items[i];
    const bool by_position =
        syntax.kind == Kind::Literal && syntax.type.is_integer() && syntax.text == std::to_string(i + 1);
    const bool by_alias = is_bare_name && item.alias && item.alias->text == syntax.path[0].text &&
                          Binder(builder_, input_).find({}, syntax.path[0]) == nullptr;
    if (item.value && (by_position || by_alias)) meant = item.value.get();
  }
  add_key(meant->kind == Kind::Column ? dotted(meant->path) : "the expression in GROUP BY",
          bind_input(*meant));
}

void Grouping::add_key(const std::string& name, const ExprPtr& value) {
  if (!has_key(value)) keys_.push_back({name, value});
}

bool Grouping::has_key(const ExprPtr& value) const {
  return std::ranges::any_of(keys_, [&](const Key& key) { return same(key.value, value); });
}

ExprPtr Grouping::bind_input(const sql::Expression& syntax) {
  const auto window_bound = [&](const sql::Expression& call) -> ExprPtr {
    const size_t split = call.text.find('_');
    if (call.kind != Kind::Call || split == std::string::npos ||
        !is_window_function(call.text.substr(0, split)))
      return nullptr;
    const std::string_view part = std::string_view(call.text).substr(split + 1);
    return part == "START"     ? input_.window_start
           : part == "END"     ? input_.window_end
           : part == "ROWTIME" ? input_.window_time
                               : nullptr;
  };
  return Binder(builder_, input_, Binder::Clock::Refused, window_bound).bind(syntax);
}

size_t Grouping::add_call(Call call) {
  const auto found = std::ranges::find_if(calls_, [&](const Call& other) {
    return other.function == call.function && other.distinct == call.distinct &&
           (other.argument == call.argument || same(other.argument, call.argument));
  });
  if (found != calls_.end()) return found - calls_.begin();
  calls_.push_back(std::move(call));
  return calls_.size() - 1;
}

void Grouping::read_aggregates(const sql::Expression& syntax) {
  if (!is_aggregate(syntax)) {
    for (const sql::ExpressionPtr& argument : syntax.arguments) read_aggregates(*argument);
    if (!syntax.over) return;
    for (const sql::ExpressionPtr& key : syntax.over->partition_by) read_aggregates(*key);
    for (const sql::SortKey& key : syntax.over->order_by) read_aggregates(*key.value);
    return;
  }
  const std::string& name = syntax.text;
  if (syntax.arguments.size() > 1 || (syntax.arguments.empty() && name != "COUNT")) {
    throw UsageError(syntax.place, fmt::format("{} takes one argument", name),
                     "To count combinations, count CONCAT_WS of their parts.");
  }
  ExprPtr argument = syntax.arguments.empty() ? nullptr : bind_input(*syntax.arguments[0]);
  if ((name == "SUM" || name == "AVG") && !argument->type.is_numeric()) {
    throw UsageError(syntax.place,
                     fmt::format("{} needs a number, and this is {}", name, argument->type.name()),
                     "CAST it to a number.");
  }
  if (name == "COUNT" && argument && syntax.distinct) argument = collated(argument, argument->type.collation);
  if (syntax.filter) {
    const ExprPtr passes = Binder(builder_, input_).condition(*syntax.filter);
    argument = expr::call(
        "CASE", {passes, argument ? argument : constant(TypeId::Int, "1"), expr::literal(Type(), "", {})},
        builder_.context(syntax.place));
  }
  Written& written = written_.emplace_back(Written{&syntax});
  if (name == "MIN" || name == "MAX")
    written.calls.push_back(add_call({name == "MIN" ? Function::Min : Function::Max, argument}));
  if (name == "SUM" || name == "AVG")
    written.calls.push_back(add_call({Function::Sum, argument, syntax.distinct}));
  if (name == "COUNT" || name == "AVG")
    written.calls.push_back(add_call({Function::Count, argument, syntax.distinct}));
}

/// A window's end and time follow from its start, so they need not be in the stored key.
bool Grouping::is_derived(const ExprPtr& value) const {
  if (!input_.windows) return false;
  const bool start_gives_end = !input_.windows->cumulate && has_key(input_.window_start);
  if (same(value, input_.window_end)) return start_gives_end;
  return same(value, input_.window_time) && (start_gives_end || has_key(input_.window_end));
}

NodeId Grouping::add_aggregate(const Relation& input, const ExprPtr& condition, std::vector<ExprPtr> keys,
                               const std::vector<Call>& calls) {
  Aggregate aggregate{column_range(0, keys.size())};
  Schema results;
  std::vector<ExprPtr> values = std::move(keys);
  for (const Call& call : calls) {
    aggregate.calls.push_back(
        {call.function, call.argument ? std::optional(values.size()) : std::nullopt, call.distinct});
    if (call.argument) values.push_back(call.argument);
    const Type type = result_type(call.function, call.argument);
    results.push_back({"aggregate", type.with_nullable(type.nullable || (aggregate.keys.empty() &&
                                                                         call.function != Function::Count))});
  }
  const NodeId arguments = builder_.compute(input, condition, std::move(values), place_);
  Schema columns = builder_.node(arguments).columns;
  columns.resize(aggregate.keys.size());
  columns.insert(columns.end(), results.begin(), results.end());
  // Without aggregates it is DISTINCT, which only ever adds rows if its input does.
  const bool append_only = calls.empty() && builder_.node(arguments).append_only;
  return builder_.add({.operation = std::move(aggregate),
                       .inputs = {arguments},
                       .columns = std::move(columns),
                       .append_only = append_only},
                      place_);
}

/// Overlapping windows would see each row many times. Instead rows are rolled up by slice, the stretch
/// between two window bounds, and the windows add up their slices.
std::optional<NodeId> Grouping::add_sliced_aggregate(const std::vector<ExprPtr>& keys) {
  const Node whole = builder_.node(input_.node);
  const auto* windows = std::get_if<Windows>(&whole.operation);
  if (windows == nullptr || windows->fan_out() == 1) return std::nullopt;
  const size_t start = whole.columns.size() - 2;
  const auto reads_bounds = [&](const ExprPtr& value) {
    const std::vector<bool> read =
        value ? columns_read(*value, whole.columns.size()) : std::vector<bool>(start + 2);
    return read[start] || read[start + 1];
  };
  const auto is_bound = [&](const ExprPtr& key) {
    return key->kind == expr::Expr::Kind::Column && key->column >= start;
  };
  if (reads_bounds(condition_) || std::ranges::any_of(calls_, reads_bounds, &Call::argument) ||
      std::ranges::any_of(keys, [&](const ExprPtr& key) { return reads_bounds(key) && !is_bound(key); })) {
    return std::nullopt;
  }

  Node tumbling = whole;
  const int64_t slice = std::gcd(windows->size, windows->step);
  tumbling.operation = Windows{windows->time, slice, slice, windows->offset};
  Relation slices = input_;
  slices.node = builder_.add(std::move(tumbling), place_);
  std::vector<ExprPtr> slice_keys{builder_.column(slices.node, start)};
  std::ranges::remove_copy_if(keys, std::back_inserter(slice_keys), is_bound);
  const size_t first_distinct = slice_keys.size();
  std::vector<Call> partials;
  for (const Call& call : calls_)
    call.distinct ? slice_keys.push_back(call.argument) : partials.push_back(call);
  const NodeId rolled_up = add_aggregate(slices, condition_, slice_keys, partials);

  Node spread{.operation = *windows,
              .inputs = {rolled_up},
              .columns = builder_.node(rolled_up).columns,
              .append_only = builder_.node(rolled_up).append_only};
  std::get<Windows>(spread.operation).time = 0;
  const size_t spread_start = spread.columns.size();
  spread.columns.insert(spread.columns.end(), whole.columns.end() - 2, whole.columns.end());
  const NodeId node = builder_.add(std::move(spread), place_);

  std::vector<ExprPtr> window_keys;
  size_t next_key = 1;
  for (const ExprPtr& key : keys)
    window_keys.push_back(
        builder_.column(node, is_bound(key) ? spread_start + key->column - start : next_key++));
  std::vector<Call> merges;
  size_t next_distinct = first_distinct;
  size_t next_partial = slice_keys.size();
  for (const Call& call : calls_) {
    const Function function =
        call.function == Function::Count && !call.distinct ? Function::Sum : call.function;
    merges.push_back(
        {function, builder_.column(node, call.distinct ? next_distinct++ : next_partial++), call.distinct});
  }
  return add_aggregate({node}, nullptr, window_keys, merges);
}

Relation Grouping::build() {
  // Keys that are equal under a collation form one group, which shows the least of their spellings.
  std::vector<ExprPtr> stored_keys;
  std::vector<std::optional<size_t>> spellings;
  for (const Key& key : keys_) {
    if (is_derived(key.value)) continue;
    stored_keys.push_back(collated(key.value, key.value->type.collation));
    spellings.push_back(
        stored_keys.back() == key.value ? std::nullopt : std::optional(add_call({Function::Min, key.value})));
  }
  const std::optional<NodeId> sliced = add_sliced_aggregate(stored_keys);
  Relation result{.node = sliced ? *sliced : add_aggregate(input_, condition_, stored_keys, calls_),
                  .is_repaired = true};

  size_t stored = 0;
  for (Key& key : keys_) {
    if (is_derived(key.value)) continue;
    const std::optional<size_t> spelling = spellings[stored];
    key.result = builder_.column(result.node, spelling ? stored_keys.size() + *spelling : stored);
    ++stored;
  }
  describe_windows(result);
  std::vector<KeyPart>& parts = result.key.emplace();
  for (Key& key : keys_) {
    if (is_derived(key.value)) {
      key.result = same(key.value, input_.window_end) ? result.window_end : result.window_time;
    } else if (same(key.result, result.window_start) && !result.windows->cumulate) {
      parts.push_back({key.name, {result.window_start, result.window_end, result.window_time}});
    } else if (same(key.result, result.window_start) && result.window_end) {
      parts.push_back({key.name, {result.window_start, result.window_end}});
    } else {
      parts.push_back({key.name, {key.result}});
    }
    result.attributes.push_back({key.name, {}, key.result});
  }
  for (Written& written : written_) written.result = finished(written, result.node, stored_keys.size());
  return result;
}

void Grouping::describe_windows(Relation& result) const {
  if (!input_.windows) return;
  result.windows = input_.windows;
  result.window_start = grouped(input_.window_start);
  result.window_end = grouped(input_.window_end);
  if (result.window_start && !input_.windows->cumulate)
    result.window_end = plus_micros(result.window_start, input_.windows->size);
  if (!result.window_end) return;
  result.window_time = window_time(builder_, result.window_end, input_.window_time->type);
  result.settles = same(input_.event_time, input_.window_time);
  if (result.settles) result.event_time = result.window_time;
}

/// Result types are Flink's.
ExprPtr Grouping::finished(const Written& written, NodeId node, size_t first_call) const {
  const expr::Context context = builder_.context(written.syntax->place);
  const auto result = [&](size_t i) {
    const Call& call = calls_[written.calls[i]];
    const ExprPtr value = builder_.column(node, first_call + written.calls[i]);
    if (call.function == Function::Count) return expr::cast(value, Type::of(TypeId::BigInt), context);
    return call.function == Function::Sum && value->type.id == TypeId::Decimal ? within_digits(value) : value;
  };
  const std::string& name = written.syntax->text;
  if (name != "SUM" && name != "AVG") return result(0);

  Type type = calls_[written.calls[0]].argument->type;
  if (type.id == TypeId::Decimal)
    type = Type::decimal(kMaxDecimalDigits, name == "SUM" ? type.scale : std::max(type.scale, 6));
  if (name == "SUM") return expr::cast(result(0), type, context);
  // The sum is NULL where the count is 0. An average of integers is cut off, as their quotient is.
  const ExprPtr sum =
      type.is_integer() ? expr::cast(result(0), Type::of(TypeId::BigInt), context) : result(0);
  return expr::cast(expr::call("/", {sum, result(1)}, context), type, context);
}

ExprPtr Grouping::grouped(const ExprPtr& value) const {
  const auto key = std::ranges::find_if(keys_, [&](const Key& other) { return same(other.value, value); });
  return key == keys_.end() ? nullptr : key->result;
}

Binder::Hook Grouping::hook() {
  return [this](const sql::Expression& syntax) -> ExprPtr {
    if (const auto written = std::ranges::find(written_, &syntax, &Written::syntax);
        written != written_.end())
      return written->result;
    if (has_aggregate(syntax) || syntax.kind == Kind::Literal || is_call(syntax, "PROCTIME")) return nullptr;
    if (ExprPtr key = grouped(bind_input(syntax))) return key;
    if (syntax.kind != Kind::Column) return nullptr;
    throw UsageError(syntax.place,
                     fmt::format("{} is not in GROUP BY, so a group has many of it", dotted(syntax.path)),
                     "Add it to GROUP BY, or put it in an aggregate such as MAX().");
  };
}

}  // namespace widen::plan
