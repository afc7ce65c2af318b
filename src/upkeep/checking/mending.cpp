#include "data/log.h"
#include "upkeep/checking/comparison.h"
#include "upkeep/checking/jobs.h"
#include "upkeep/checking/table_check.h"

namespace widen::upkeep {
namespace {

/// Returns how many rows it has sent. A key that has changed meanwhile was written whole, and is left alone.
uint64_t send(Workshop& workshop, size_t target, const TargetChanges& all) {
  uint64_t rows = 0;
  workshop.wait_until([&] {
    if (workshop.engine.is_congested()) return false;
    TargetChanges step = workshop.touched_targets.at(target).untouched(all);
    std::vector<bool> is_wanted(step.written.columns.size());
    for (const size_t column : workshop.engine.outbox(target).old_columns()) is_wanted[column] = true;
    step.replaced = keep_columns(step.replaced, is_wanted);
    rows = step.deleted.rows + step.written.rows;
    if (rows > 0) workshop.engine.send(target, std::move(step));
    return true;
  });
  return rows;
}

}  // namespace

void refresh_table(Workshop& workshop, size_t source, const SourceRecord& record) {
  Findings findings;
  while (!check_table(workshop, source, record, findings, nullptr)) findings = {};
  for (const std::string& note : findings.notes) log::warn("{}", note);
  for (const Findings::Table& table : findings.tables)
    log::info("{} was read again: {} of its rows were new to the state, or different", table.name,
              table.differences());
}

void mend_target(Workshop& workshop, size_t target) {
  const plan::Target& spec = workshop.plan().targets[target];
  const TargetTable& table = spec.table;
  Abilities abilities;
  workshop.through_outages(table.name,
                           [&] { abilities = lone_target(table, workshop.make_connectors)->abilities(); });
  const RowKeys keys = goes_by_value(spec, abilities)
                           ? RowKeys(table, {}, workshop.comparable_columns(target))
                           : RowKeys(table, table.key, column_range(0, table.columns.size()));
  const auto watch = [&] {
    workshop.on_engine([&] { workshop.touched_targets.insert_or_assign(target, Touched(keys)); });
  };
  if (!can_be_mended(spec, abilities)) {
    // Nothing tells what it has. A changelog is told that each row has changed, and a log stays as it is.
    if (!spec.takes_changes || table.key.empty() || abilities.forgets) return;
    watch();
    workshop.rows_of(target)([&](const Batch& rows) {
      send(workshop, target, {slice(rows, 0, 0), rows, rows});
    });
    return;
  }

  uint64_t mended = 0;
  uint64_t strangers = 0;
  // Where a row's place depends on its values, a change to a wrong row leaves that behind, for another round.
  for (bool may_have_strays = true; may_have_strays;) {
    const uint64_t before = mended;
    watch();
    workshop.deliver(target);
    compare_target(workshop, table, keys, workshop.rows_of(target), [&](const TargetChanges& difference) {
      if (difference.deleted.rows > 0 && workshop.has_dropped_facts(target)) return;
      const bool is_of_others = abilities.is_shared && difference.deleted.rows > 0;
      is_of_others ? strangers += difference.deleted.rows : mended += send(workshop, target, difference);
    });
    workshop.on_engine([&] {
      may_have_strays = mended > before && !workshop.touched_targets.at(target).is_empty() &&
                        !workshop.engine.outbox(target).old_columns().empty();
    });
  }
  log::info("{}: {} rows were written again or deleted", table.name, mended);
  if (strangers > 0)
    log::warn("{} has {} rows that its query does not give. They stay, since others may write it too",
              table.name, strangers);
}

}  // namespace widen::upkeep
