#include "runtime/intake.h"

#include <fmt/core.h>

#include "formats/encoder.h"

namespace widen {
Arrival arriving_now(int64_t sequence) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {sequence, std::chrono::duration_cast<std::chrono::microseconds>(now).count()};
}

Intake::Intake(const plan::Plan& plan, Store& store, Graph& graph)
    : plan_(plan),
      graph_(graph),
      watermarks_(plan, store),
      marks_(store, kMarks),
      read_(plan.sources.size()) {
  for (size_t target = 0; target < plan.targets.size(); ++target) {
    Hold* hold = graph.hold_of(target);
    if (hold != nullptr && !plan.targets[target].table.rewritten)
      waiting_.push_back({target, *hold, plan::sources_of(plan, plan.targets[target].node)});
  }
  for (const plan::Source& source : plan.sources) {
    if (source.dead_letter) dead_letters_.try_emplace(*source.dead_letter, store, *source.dead_letter);
  }
}

void Intake::apply(const Feed& feed, SourceBatch& batch) {
  for (const BadRecord& record : batch.bad_records) set_aside(feed.tables[record.table], record);
  for (const auto& [phrase, count] : batch.counts) counts_[phrase] += count;
  if (batch.complete) {
    batch.complete(
        batch.tables,
        [&](size_t table, const Graph::Visit& visit) { graph_.scan(feed.tables[table], visit); },
        [&](size_t table, const Batch& keys) { return graph_.current_rows(feed.tables[table], keys); });
  }
  for (TableChanges& entry : batch.tables) {
    const size_t source = feed.tables[entry.table];
    if (feed.is_bootstrap) entry.changes = from_bootstrap(plan_.sources[source], std::move(entry.changes));
    if (before_applying) before_applying(source, entry);
    if (entry.truncated_at) {
      graph_.truncate(source, *entry.truncated_at, arriving_now(marks_[0].sequence), entry.truncated_shard);
      handle_late_rows(source, nullptr);
    }
    if (plan_.sources[source].table.expires && entry.changes.rows.rows > 0)
      entry.changes = without_expired(source, std::move(entry.changes));
    if (entry.changes.rows.rows > 0) apply_changes(source, entry.changes);
  }
  if (feed.is_bootstrap) return;
  for (const size_t source : feed.tables) {
    if (batch.caught_up) watermarks_.caught_up(source, Watermarks::Clock::now());
    if (batch.finished) watermarks_.finished(source);
  }
}

SourceChanges Intake::without_expired(size_t source, SourceChanges changes) {
  const Selection expired = graph_.changes_to_expired(source, changes);
  if (expired.empty()) return changes;
  const SourceTable& table = plan_.sources[source].table;
  Schema key;
  for (const size_t c : table.key) key.push_back(table.columns[c]);
  Selection kept;
  for (uint32_t row = 0; row < changes.rows.rows; ++row) {
    if (!std::ranges::binary_search(expired, row)) {
      kept.push_back(row);
      continue;
    }
    set_aside(source, {.position = "the key " +
                                   row_as_json(key, table.zone, select_columns(changes.rows, table.key), row),
                       .cause = fmt::format("it {} a fact that the TTL has dropped from the state. Raise "
                                            "'table.exec.state.ttl', and run `widen rebuild`",
                                            changes.kinds[row] == ChangeKind::Delete ? "deletes" : "updates"),
                       .record = row_as_json(table.columns, table.zone, changes.rows, row)});
  }
  return take(changes, kept);
}

bool Intake::expire() {
  const int64_t ttl = plan_.state_ttl.count() * kMicrosPerMilli;
  const int64_t now = arriving_now(0).instant;
  if (ttl == 0 || now < next_expiry_) return false;
  if (!plan_.sources[expiring_source_].table.expires ||
      !graph_.expire(expiring_source_, expiring_row_, now - ttl)) {
    expiring_row_ = 0;
    expiring_source_ = (expiring_source_ + 1) % plan_.sources.size();
    if (expiring_source_ == 0) next_expiry_ = now + ttl / 4;
  }
  return true;
}

void Intake::apply_changes(size_t source, const SourceChanges& changes) {
  read_[source].changes_read += changes.rows.rows;
  watermarks_.observe(source, changes, Watermarks::Clock::now());
  const expr::ExprPtr& event_time = plan_.sources[source].event_time;
  const int64_t released_until = marks_[0].released_until;
  if (!event_time || released_until == 0) return apply_step(source, changes);

  // A change from before the last release may be too late. It takes a step alone, so that it can be named.
  expr::Failures failures;
  const ColumnPtr times = expr::evaluate(*event_time, changes.rows, failures);
  const auto may_be_late = [&](size_t row) { return times->at<int64_t>(row) <= released_until; };
  for (size_t begin = 0, end = 1; begin < changes.rows.rows; begin = end++) {
    while (end < changes.rows.rows && !may_be_late(begin) && !may_be_late(end)) ++end;
    apply_step(source, take(changes, row_range(begin, end - begin)));
  }
}

void Intake::apply_step(size_t source, const SourceChanges& changes) {
  int64_t& sequence = marks_.change(0).sequence;
  const Arrival arrival =
      arriving_now(std::exchange(sequence, sequence + static_cast<int64_t>(changes.rows.rows)));
  graph_.apply(source, changes, arrival);
  handle_late_rows(source,
                   changes.rows.rows == 1 && plan_.sources[source].event_time ? &changes.rows : nullptr);
}

void Intake::make_change(size_t rows, const std::function<void(Arrival)>& change) {
  int64_t& sequence = marks_.change(0).sequence;
  change(arriving_now(std::exchange(sequence, sequence + static_cast<int64_t>(rows))));
  handle_late_rows(std::nullopt, nullptr);
}

SourceChanges from_bootstrap(const plan::Source& source, SourceChanges changes) {
  if (changes.rows.rows == 0) return changes;
  Batch rows{.rows = changes.rows.rows};
  for (size_t c = 0; c < source.bootstrap_values.size(); ++c) {
    expr::Failures failures;
    rows.columns.push_back(source.table.needed[c]
                               ? expr::evaluate(*source.bootstrap_values[c], changes.rows, failures)
                               : nullptr);
    // A delete need not bring more than its key.
    std::erase_if(failures, [&](const expr::Failure& failure) {
      return changes.kinds[failure.row] == ChangeKind::Delete;
    });
    if (failures.empty()) continue;
    throw RunError(fmt::format(
        "a row of {} does not fit the column {} of {}: {}.\n  Mend the row, or give both tables the same "
        "types.",
        source.bootstrap->name, source.table.columns[c].name, source.table.name, failures[0].cause));
  }
  changes.rows = std::move(rows);
  std::ranges::replace(changes.commit_times, kNoCommitTime, kSinceAlways);
  return changes;
}

void Intake::repair() {
  graph_.repair();
  handle_late_rows(std::nullopt, nullptr);
}

bool Intake::release(bool is_ending) {
  bool has_released = false;
  for (const Waiting& waiting : waiting_) {
    const int64_t watermark = watermarks_.of(waiting.sources, is_ending);
    if (!waiting.hold.has_due(watermark)) continue;
    graph_.release(waiting.target, watermark);
    if (watermark != INT64_MAX)
      marks_.change(0).released_until = std::max(marks_[0].released_until, watermark);
    has_released = true;
  }
  return has_released;
}

void Intake::handle_late_rows(std::optional<size_t> source, const Batch* cause) {
  for (const Waiting& waiting : waiting_) {
    const TargetTable& target = plan_.targets[waiting.target].table;
    for (const Batch& rows : waiting.hold.take_late()) {
      // A repair is nobody's record, so any of the query's dead-letter files will do for it.
      size_t blamed = source.value_or(waiting.sources.back());
      for (const size_t other : waiting.sources) {
        if (!source && plan_.sources[other].dead_letter) blamed = other;
      }
      for (size_t row = 0; row < (cause != nullptr ? 1 : rows.rows); ++row) {
        const std::string sent = row_as_json(target.columns, target.zone, rows, row);
        const std::string record =
            cause != nullptr ? row_as_json(plan_.sources[blamed].table.columns, target.zone, *cause, 0)
                             : sent;
        set_aside(blamed,
                  {.position = cause != nullptr ? "the row " + record : "a change after the watermark",
                   .cause = fmt::format(
                       "it comes too late for {}, which is append-only and has its row already. It would "
                       "change or remove {}. Allow more delay in the WATERMARK, or write changes, as "
                       "'debezium-json' does",
                       target.name, sent),
                   .record = record});
      }
    }
  }
}

void Intake::set_aside(size_t source, const BadRecord& record) {
  const plan::Source& origin = plan_.sources[source];
  if (!origin.dead_letter) stop_at(origin.table.name, record);
  DeadLetters& file = dead_letters_.at(*origin.dead_letter);
  file.add(origin.table.name, record);
  ++read_[source].bad_records;
  constexpr size_t kShown = 10;
  constexpr size_t kShownBytes = 1000;
  if (last_bad_records_.size() == kShown) last_bad_records_.erase(last_bad_records_.begin());
  last_bad_records_.emplace_back(origin.table.name,
                                 BadRecord{record.table, record.position, record.column, record.cause,
                                           record.record.substr(0, kShownBytes)});
  ++counts_[fmt::format("bad records of {} were set aside in {}", origin.table.name, file.path().string())];
}

void Intake::report(Status& status) const {
  status.sources = read_;
  status.bad_records = last_bad_records_;
  status.changes_read = 0;
  for (const Status::Source& source : read_) status.changes_read += source.changes_read;
}

void Intake::report(Report& report) const {
  for (const auto& [phrase, count] : counts_) report.counts[phrase] += count;
}

}  // namespace widen
