#include "upkeep/checking/workshop.h"

#include <thread>

#include "runtime/retry.h"
#include "runtime/target_changes.h"

namespace widen::upkeep {

using Clock = std::chrono::steady_clock;

plan::Columns Workshop::comparable_columns(size_t target) const {
  const plan::Target& spec = plan().targets[target];
  plan::Columns columns = column_range(0, spec.table.columns.size() - (spec.table.hidden_key ? 1 : 0));
  std::erase_if(columns,
                [&](size_t c) { return fitted.arrangement.identities[spec.node].columns[c].reads_clock; });
  return columns;
}

bool Workshop::has_dropped_facts(size_t target) const {
  return std::ranges::any_of(plan::sources_of(plan(), plan().targets[target].node), [this](size_t source) {
    return fitted.arrangement.manifest.sources[source].is_incomplete;
  });
}

void Workshop::wait_until(const std::function<bool()>& condition) {
  for (bool is_met = false;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    on_engine([&] { is_met = condition(); });
    if (is_met) return;
  }
}

void Workshop::pace() const {
  if (engine.errands().is_closed()) throw Cancelled();
  if (!is_throttled) return;
  constexpr int kRestForWork = 3;
  constexpr Clock::duration kLongestRest = std::chrono::milliseconds(200);
  thread_local Clock::time_point rested = Clock::now();
  std::this_thread::sleep_for(std::min(kRestForWork * (Clock::now() - rested), kLongestRest));
  rested = Clock::now();
}

void Workshop::through_outages(const std::string& name, const std::function<void()>& attempt) const {
  if (!retry(
          name, [this] { return engine.errands().is_closed(); }, attempt))
    throw Cancelled();
}

void Workshop::catch_up(size_t source) {
  wait_until([&, now = Clock::now()] {
    const Input* input = engine.inputs().of(source);
    return input == nullptr || input->is_done || (input->is_caught_up && input->as_of >= now);
  });
}

void Workshop::deliver(size_t target) {
  uint64_t version = 0;
  on_engine([&] { version = engine.next_version(); });
  wait_until(
      [&] { return !engine.outbox(target).is_started() || engine.outbox(target).has_delivered(version); });
}

Listing Workshop::rows_of(size_t target) {
  return [this, target](const Visit& visit) {
    RowId cursor = 0;
    for (bool has_more = true; has_more; pace()) {
      Batch rows;
      on_engine([&] { has_more = next_rows(engine.graph(), plan().targets[target], cursor, rows); });
      if (rows.rows > 0) visit(rows);
    }
  };
}

std::function<Rereading()> Workshop::rereading_of(size_t source) const {
  const auto feed = std::ranges::find_if(fitted.pipeline.feeds, [&](const Feed& candidate) {
    return !candidate.is_bootstrap && std::ranges::count(candidate.tables, source) > 0;
  });
  const Input* input = engine.inputs().of(source);
  return [&reader = *feed->source, table = std::ranges::find(feed->tables, source) - feed->tables.begin(),
          position =
              input != nullptr ? input->position : std::string(store.get(feed->position_key).value_or(""))] {
    return reader.reread(table, position);
  };
}

std::unique_ptr<Store> Workshop::scratch() const {
  return Store::throwaway(store.is_throwaway() ? std::filesystem::temp_directory_path() : store.folder());
}

bool next_rows(Graph& graph, const plan::Target& target, RowId& cursor, Batch& rows) {
  Operator& node = graph.at(target.node);
  rows = target_rows(node.rows_between(cursor, cursor + kSliceRows), target.table);
  cursor += kSliceRows;
  return cursor < node.id_limit();
}

}  // namespace widen::upkeep
