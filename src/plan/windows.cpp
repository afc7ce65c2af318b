#include "plan/windows.h"

#include <fmt/core.h>

#include "plan/binder.h"

namespace widen::plan {
namespace {

constexpr int64_t kMaxFanOut = 100'000;

int64_t read_interval(const Builder& builder, const sql::Expression& syntax) {
  Relation nothing;
  const ExprPtr value = Binder(builder, nothing).bind(syntax);
  if (value->type.id == TypeId::IntervalMonths) {
    throw UsageError(syntax.place, "a window cannot be months long, because months differ in length",
                     "Use GROUP BY FLOOR(t TO MONTH).");
  }
  if (value->kind != expr::Expr::Kind::Literal || value->type.id != TypeId::IntervalMicros) {
    throw UsageError(syntax.place, "a window needs a constant interval here",
                     "Write it like INTERVAL '1' HOUR.");
  }
  return value->value->at<int64_t>(0);
}

}  // namespace

bool is_window_function(const std::string& name) {
  return name == "TUMBLE" || name == "HOP" || name == "CUMULATE";
}

Windows read_windows(const Builder& builder, const sql::Name& function,
                     std::span<const sql::ExpressionPtr> intervals) {
  const size_t lengths = function.text == "TUMBLE" ? 1 : 2;
  if (intervals.size() < lengths || intervals.size() > lengths + 1) {
    throw UsageError(
        function.place, fmt::format("wrong number of intervals for {}", function.text),
        "TUMBLE takes a size, HOP a slide and a size, CUMULATE a step and a size. An offset may follow.");
  }
  Windows windows{.size = read_interval(builder, *intervals[lengths - 1]),
                  .step = read_interval(builder, *intervals[0])};
  windows.cumulate = function.text == "CUMULATE";
  if (intervals.size() > lengths) windows.offset = read_interval(builder, *intervals[lengths]);
  if (windows.step <= 0 || windows.size <= 0)
    throw UsageError(function.place, "a window must have a length", "Give positive intervals.");
  if (windows.cumulate && windows.size % windows.step != 0) {
    throw UsageError(function.place, "the size of CUMULATE is no multiple of its step",
                     "The step comes first, then the size.");
  }
  if (windows.fan_out() > kMaxFanOut) {
    throw UsageError(
        function.place,
        fmt::format("a row would be in {} windows, and the limit is {}", windows.fan_out(), kMaxFanOut),
        "Use a longer step, or a shorter size.");
  }
  return windows;
}

Relation add_windows(Builder& builder, Relation relation, const ExprPtr& time, Windows windows,
                     const Place& place) {
  require_filtered_ranks(relation);
  if (!time->type.is_timestamp()) {
    throw UsageError(
        place, fmt::format("a window needs a TIMESTAMP or TIMESTAMP_LTZ, and this is {}", time->type.name()),
        "Convert it in a computed column or a view, with TO_TIMESTAMP or TO_TIMESTAMP_LTZ.");
  }
  const bool follows_watermark = same(time, relation.event_time);
  // Windows are cut on the session's wall clock, so that a day runs from midnight to midnight.
  const ExprPtr wall_clock =
      expr::cast(time, Type::of(TypeId::Timestamp, time->type.precision), builder.context(place));
  relation = builder.materialise(std::move(relation), nullptr, {wall_clock}, place);
  windows.time = 0;

  const Node& input = builder.node(relation.node);
  Node node{.operation = windows,
            .inputs = {relation.node},
            .columns = input.columns,
            .append_only = input.append_only};
  const size_t start = node.columns.size();
  for (const char* name : {"window_start", "window_end"})
    node.columns.push_back({name, Type::of(TypeId::Timestamp, 3).with_nullable(time->type.nullable)});
  relation.node = builder.add(std::move(node), place);
  relation.windows = windows;
  relation.window_start = builder.column(relation.node, start);
  relation.window_end = builder.column(relation.node, start + 1);
  relation.window_time = window_time(builder, relation.window_end, time->type);
  relation.event_time = follows_watermark ? relation.window_time : nullptr;
  if (relation.key && windows.fan_out() > 1) {
    KeyPart part{"window_end", {relation.window_end}};
    if (!windows.cumulate) part = {"window_start", {relation.window_start, relation.window_end}};
    relation.key->push_back(std::move(part));
  }
  return relation;
}

ExprPtr plus_micros(const ExprPtr& time, int64_t micros) {
  return expr::cast(expr::call("+", {time, constant(TypeId::IntervalMicros, std::to_string(micros))}, {}),
                    time->type, {});
}

ExprPtr window_time(const Builder& builder, const ExprPtr& window_end, const Type& like) {
  // The end becomes an instant first: the millisecond before it may be one that the clock shows twice.
  return plus_micros(expr::cast(window_end, Type::of(like.id, 3), builder.context({})), -kMicrosPerMilli);
}

}  // namespace widen::plan
