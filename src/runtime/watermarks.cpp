#include "runtime/watermarks.h"

namespace widen {

Watermarks::Watermarks(const plan::Plan& plan, Store& store)
    : plan_(plan), tables_(plan.sources.size()), highest_(store, "watermarks") {}

void Watermarks::renumber(const std::vector<size_t>& earlier) {
  std::vector<Highest> moved;
  for (const size_t number : earlier) moved.push_back(highest_[number]);
  for (size_t source = 0; source < moved.size(); ++source) highest_.change(source) = moved[source];
}

void Watermarks::observe(size_t source, const SourceChanges& changes, Clock::time_point now) {
  const expr::ExprPtr& watermark = plan_.sources[source].watermark;
  if (!watermark || changes.rows.rows == 0) return;
  tables_[source].last_change = now;
  expr::Failures failures;  // such a row gives NULL, and says nothing about time
  const ColumnPtr values = expr::evaluate(*watermark, changes.rows, failures);
  Highest& highest = highest_.change(source);
  for (size_t row = 0; row < values->size(); ++row) {
    if (!values->is_null(row) && (highest.is_set == 0 || values->at<int64_t>(row) > highest.value))
      highest = {values->at<int64_t>(row), 1};
  }
}

void Watermarks::caught_up(size_t source, Clock::time_point now) {
  Table& table = tables_[source];
  table.quiet_for = now - table.last_change;
  if (highest_[source].is_set != 0) table.watermark = highest_[source].value;
}

int64_t Watermarks::of(const std::vector<size_t>& sources, bool is_ending) const {
  int fact_rank = INT32_MAX;
  for (const size_t source : sources) fact_rank = std::min(fact_rank, plan_.sources[source].rank);

  int64_t least = INT64_MAX;
  bool has_active_facts = false;
  std::optional<int64_t> of_idle_facts;
  for (const size_t source : sources) {
    const Table& table = tables_[source];
    const bool is_facts = plan_.sources[source].rank == fact_rank;
    if (table.is_finished || plan_.sources[source].traits.on_demand) continue;
    if (!table.quiet_for) return INT64_MIN;
    if (!plan_.sources[source].watermark || (is_ending && !is_facts)) continue;
    if (*table.quiet_for < plan_.idle_timeout) {
      least = std::min(least, table.watermark.value_or(INT64_MIN));
      has_active_facts = has_active_facts || is_facts;
    } else if (is_facts) {
      // With nothing coming, event time is taken to pass as the clock does.
      const int64_t quiet_micros =
          std::chrono::duration_cast<std::chrono::microseconds>(*table.quiet_for).count();
      of_idle_facts = std::max(of_idle_facts.value_or(INT64_MIN),
                               table.watermark ? *table.watermark + quiet_micros : INT64_MIN);
    }
  }
  return has_active_facts ? least : std::min(least, of_idle_facts.value_or(INT64_MAX));
}

}  // namespace widen
