#include "runtime/lookup.h"

namespace widen {

Lookup::Lookup(const plan::Plan& plan, size_t source, Fetcher& fetcher, Graph& graph, Intake& intake,
               Doorbell& doorbell)
    : source_(source),
      origin_(plan.sources[source]),
      graph_(graph),
      demand_(graph.demand_of(source)),
      intake_(intake),
      asker_(origin_.table.name, fetcher, origin_.cache.refresh_rate, doorbell) {}

size_t Lookup::refresh_soon() {
  next_refresh_ = Clock::now();
  return refreshes_begun_ + 1;
}

bool Lookup::work(bool is_filling) {
  if (demand_.can_judge_use() && !is_filling) refresh_or_trim();
  if (demand_.has_misses()) {
    const Batch keys = demand_.take_misses();
    open_misses_ += keys.rows;
    asker_.ask(keys, false);
  }
  constexpr int kAnswersAtOnce = 8;
  int answers = 0;
  for (std::optional<Asker::Answer> answer; answers < kAnswersAtOnce && (answer = asker_.take()); ++answers)
    apply(*answer);
  return answers > 0;
}

void Lookup::apply(const Asker::Answer& answer) {
  for (const BadRecord& record : answer.fetched.bad_records) {
    if (bad_records_.emplace(record.position, record.record).second) intake_.set_aside(source_, record);
  }
  graph_.answer(source_, answer.keys, answer.fetched.changes, answer.fetched.key_rows);
  (answer.is_refresh ? open_refreshes_ : open_misses_) -= answer.keys.rows;
  (answer.is_refresh ? counts_.refreshed : counts_.missed) += answer.keys.rows;
}

void Lookup::refresh_or_trim() {
  const bool is_due = open_refreshes_ == 0 && Clock::now() >= next_refresh_;
  if (is_due || demand_.is_over_limit()) graph_.evict(source_, demand_.forget_unused(is_due));
  if (!is_due) return;
  next_refresh_ = Clock::now() + origin_.cache.refresh_interval;
  ++refreshes_begun_;
  const Batch keys = demand_.known_keys();
  open_refreshes_ = keys.rows;
  asker_.ask(keys, true);
}

void Lookup::report(Report& report) const {
  Report::Lookups& total = report.lookups[origin_.table.name];
  total.missed += counts_.missed;
  total.refreshed += counts_.refreshed;
}

}  // namespace widen
