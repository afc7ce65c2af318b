#include "upkeep/fitting/arrangement.h"

#include <fmt/core.h>

#include <algorithm>

#include "plan/prune.h"
#include "upkeep/fitting/alteration.h"
#include "upkeep/fitting/records.h"

namespace widen::upkeep {
namespace {

using Phase = TargetRecord::Phase;
using Role = NodeRecord::Role;

/// A rebuild is under way, and one of its targets cannot go on with it.
struct MustRestart {};

/// One table may be written by several INSERTs, each of other columns.
const plan::Target* find_target(const Draft& draft, const TargetRecord& record) {
  const plan::Target* found = nullptr;
  for (const plan::Target& target : draft.plan.targets) {
    if (target.table.name != record.name) continue;
    if (found == nullptr ||
        std::ranges::equal(target.table.columns, record.columns, {}, &Field::name, &ColumnRecord::name))
      found = &target;
  }
  return found;
}

class Arranger {
 public:
  Arranger(const Draft& draft, const Manifest& before, const Orders& orders, const Probe& probe)
      : draft_(draft),
        before_(before),
        orders_(orders),
        probe_(probe),
        is_first_(before.targets.empty()),
        starts_rebuild_(orders.restarts_rebuild || (orders.rebuilds && !before.is_rebuilding)),
        fresh_{&draft, is_first_ ? 0 : before.serial + 1, !is_first_},
        weaver_(before, fresh_.generation) {
    manifest_ = {.left_targets = before.left_targets,
                 .serial = before.serial,
                 .next_outbox = before.next_outbox,
                 .is_rebuilding = starts_rebuild_ || before.is_rebuilding};
  }

  Arrangement run(const Draft* earlier) {
    std::map<const plan::Target*, const TargetRecord*> records;
    for (const TargetRecord& record : before_.targets) {
      if (record.phase == Phase::Retiring) {
        retiring_.push_back(record);
      } else if (const plan::Target* target = find_target(draft_, record)) {
        records.emplace(target, &record);
      } else {
        manifest_.left_targets.push_back(record.name);
        result_.notes.push_back(record.name + " is no longer written, and stays as it is");
      }
    }
    for (const plan::Target& target : draft_.plan.targets)
      records.contains(&target) ? go_on(target, *records.at(&target)) : add(target);
    for (TargetRecord& record : retiring_) {
      if (earlier == nullptr || !retire(*earlier, record)) retire(draft_, record);
    }
    return finish();
  }

 private:
  void add(const plan::Target& target) {
    const bool was_left = std::erase(manifest_.left_targets, target.table.name) > 0;
    if (before_.is_rebuilding && !starts_rebuild_) throw MustRestart();
    TargetRecord record;
    if (starts_rebuild_ || was_left) record.phase = phase_for(target).value_or(Phase::Live);
    if (const std::string gap = lost_rows(target); !gap.empty())
      result_.notes.push_back(
          fmt::format("{} starts with what can still be read: {}", target.table.name, gap));
    renew(target, std::move(record));
  }

  void go_on(const plan::Target& target, const TargetRecord& was) {
    const Alteration alteration = alteration_of(draft_, target, was, before_);
    const bool is_reshaped = has_reshaped_source(target);
    const bool fits = was.signature == draft_.signature_of(target) && alteration.keeps_nodes &&
                      (alteration.has_same_columns || is_reshaped);
    const bool is_ordered = starts_rebuild_ || was.needs_new_nodes;
    TargetRecord record = was;
    record.needs_new_nodes = false;
    record.earlier_names = alteration.earlier_names;
    const bool can_resend =
        was.phase != Phase::Shadow && was.phase != Phase::Publishing && is_listed(target, was);
    if (fits && !is_ordered && (!alteration.changes_rows || can_resend) &&
        keep(target, record, alteration.changes_rows))
      return;

    if (!is_ordered && !is_reshaped && !fits && !orders_.rebuilds) {
      throw UsageError(target.table.place,
                       fmt::format("the query of {} has changed, and no longer fits its state", was.name),
                       "Undo the change, or run `widen rebuild`, which computes the table anew and keeps the "
                       "history of its dimensions.");
    }
    if (before_.is_rebuilding && !starts_rebuild_) throw MustRestart();
    std::optional<Phase> phase = phase_for(target);
    std::string obstacle = phase ? lost_rows(target) : "what it was sent can be neither read nor taken back";
    if (orders_.keeps_current && phase == Phase::Filling &&
        goes_by_value(target, probe_.abilities(target.table))) {
      phase.reset();
      obstacle = "it has no key, so the run must be stopped for that";
    }
    if (obstacle.empty()) {
      if (was.phase == Phase::Live && *phase != Phase::Live && orders_.keeps_current &&
          !has_dropped_facts(target))
        retiring_.push_back(was);
      return renew(target,
                   {.phase = *phase, .takes_over = was.takes_over, .earlier_names = record.earlier_names});
    }
    record.takes_over = record.takes_over || (is_ordered && phase);
    // A rebuild reads dropped facts again, which its old nodes would count twice.
    if (!fits || (starts_rebuild_ && has_dropped_facts(target)) ||
        !keep(target, record, phase && can_resend)) {
      throw UsageError(target.table.place, fmt::format("{} cannot be computed anew: {}", was.name, obstacle),
                       "Undo the change to its query, or give the table another name, so that it starts from "
                       "what can be read now.");
    }
    result_.notes.push_back(fmt::format("{} is not computed anew: {}", was.name, obstacle));
  }

  bool keep(const plan::Target& target, TargetRecord record, bool mends) {
    const Strand strand{&draft_, record.generation, record.is_gated};
    if (!weaver_.claim(strand, target.node, record.node)) return false;
    if (mends && record.phase == Phase::Live && !target.table.rewritten) record.phase = Phase::Mending;
    weave(strand, target, std::move(record));
    return true;
  }

  void renew(const plan::Target& target, TargetRecord record) {
    record.generation = fresh_.generation;
    record.is_gated = fresh_.is_gated;
    record.outbox = manifest_.next_outbox++;
    record.takes_over = record.phase == Phase::Filling && (record.takes_over || starts_rebuild_);
    if (record.phase == Phase::Shadow) {
      record.shadow = shadow_;
      record.earlier_names.clear();
    }
    weave(fresh_, target, std::move(record));
  }

  bool retire(const Draft& draft, TargetRecord& record) {
    const auto successor = std::ranges::find(manifest_.targets, record.name, &TargetRecord::name);
    const plan::Target* target = find_target(draft, record);
    if (target == nullptr || successor == manifest_.targets.end() ||
        (successor->phase != Phase::Filling && successor->phase != Phase::Shadow) ||
        record.signature != draft.signature_of(*target) ||
        !alteration_of(draft, *target, record, before_).earlier_names.empty())
      return false;
    const Strand strand{&draft, record.generation, record.is_gated};
    if (!weaver_.claim(strand, target->node, record.node)) return false;
    record.phase = Phase::Retiring;
    record.needs_new_nodes = record.takes_over = false;
    weave(strand, *target, record);
    return true;
  }

  void weave(const Strand& strand, plan::Target target, TargetRecord record) {
    record.name = target.table.name;
    record.signature = strand.draft->signature_of(target);
    record.columns = strand.draft->columns_of(target);
    target.node = weaver_.weave(strand, target.node);
    target.outbox = record.outbox;
    target.table.shadow = record.shadow;
    target.table.earlier_names = record.earlier_names;
    plan::Node& node = weaver_.plan().nodes[target.node];
    // Its rows will be listed, so logs are stored until then.
    node.fetched = record.phase == Phase::Filling || record.phase == Phase::Mending;
    record.node = node.state_name;
    weaver_.plan().targets.push_back(std::move(target));
    manifest_.targets.push_back(std::move(record));
  }

  /// How a target that may have rows gets those of new nodes. Nothing if it cannot.
  std::optional<Phase> phase_for(const plan::Target& target) const {
    if (target.table.rewritten) return Phase::Live;
    const Abilities abilities = probe_.abilities(target.table);
    if (starts_rebuild_ && abilities.shadows) return Phase::Shadow;
    if (can_be_mended(target, abilities) || target.table.has_versions) return Phase::Filling;
    return abilities.forgets ? std::optional(Phase::Live) : std::nullopt;
  }

  /// Why some facts of the target can be had neither from their source nor from the state, or "".
  std::string lost_rows(const plan::Target& target) {
    for (const plan::NodeId id : plan::upstream_of(draft_.plan, target.node)) {
      const plan::Node& node = draft_.plan.nodes[id];
      if (is_first_ || !std::holds_alternative<plan::Scan>(node.operation)) continue;
      const plan::Source& source = draft_.plan.sources[plan::source_of(node).value()];
      const bool is_log = source.table.key.empty();
      if (!is_log && !is_incomplete(source.table)) continue;
      if (!is_log && !starts_rebuild_)
        return fmt::format("the TTL drops facts of {}, and only `widen rebuild` reads them again",
                           source.table.name);
      const std::string gap = probe_.gap(source);
      if (gap.empty() || source.bootstrap) continue;
      if (is_incomplete(source.table) || !weaver_.share_log(fresh_, id))
        return fmt::format("{}, and the state does not hold all that it needs of {}", gap, source.table.name);
      result_.notes.push_back(fmt::format("{} is taken from the state: {}", source.table.name, gap));
    }
    return "";
  }

  bool is_incomplete(const SourceTable& table) const {
    return std::ranges::any_of(before_.sources, [&](const SourceRecord& source) {
      return source.table == table.name && source.is_incomplete;
    });
  }

  bool has_dropped_facts(const plan::Target& target) const {
    return std::ranges::any_of(plan::sources_of(draft_.plan, target.node), [&](size_t number) {
      return is_incomplete(draft_.plan.sources[number].table);
    });
  }

  /// What one part of a view stores depends on the columns of the others too.
  bool has_reshaped_source(const plan::Target& target) const {
    return std::ranges::any_of(draft_.plan.targets, [&](const plan::Target& part) {
      const bool is_related = &part == &target || (part.table.view && part.table.view == target.table.view);
      return is_related && reads_reshaped_source(part);
    });
  }

  bool reads_reshaped_source(const plan::Target& target) const {
    return std::ranges::any_of(plan::sources_of(draft_.plan, target.node), [&](size_t number) {
      const SourceTable& table = draft_.plan.sources[number].table;
      const auto was = std::ranges::find(before_.sources, table.name, &SourceRecord::table);
      return !table.origins.empty() && was != before_.sources.end() && was->shape != shape_of(table);
    });
  }

  /// Whether the state can give all rows of the target.
  bool is_listed(const plan::Target& target, const TargetRecord& was) const {
    return plan::can_list(draft_.plan, target.node, [&](plan::NodeId log) {
      return std::ranges::any_of(before_.nodes, [&](const NodeRecord& node) {
        return node.signature == draft_.identities[log].signature && node.role == Role::Log &&
               node.generation == was.generation && !node.rows_name.empty();
      });
    });
  }

  Arrangement finish() {
    plan::Plan& plan = result_.plan = std::move(weaver_.plan());
    plan.idle_timeout = draft_.plan.idle_timeout;
    plan.verify_interval = draft_.plan.verify_interval;
    plan.state_ttl = draft_.plan.state_ttl;
    for (const plan::NodeId gate : weaver_.gates()) plan.nodes[plan.nodes[gate].inputs[0]].fetched = true;
    plan::prune(plan);
    result_.gates = weaver_.gates();
    result_.fills = draft_.fills;
    record_state(weaver_, before_, result_);
    for (size_t number = 0; number < plan.sources.size(); ++number) {
      const plan::Source& source = plan.sources[number];
      SourceRecord& record = manifest_.sources[number];
      if (result_.earlier_sources[number] == SIZE_MAX || source.table.key.empty() || source.traits.on_demand)
        continue;
      record.is_stale = record.is_stale || starts_rebuild_;
      if (record.lacks.size() > before_.sources[result_.earlier_sources[number]].lacks.size())
        require_readable(source, record);
    }
    return std::move(result_);
  }

  /// Where a source has told of a new column, earlier rows have nothing in it.
  void require_readable(const plan::Source& source, const SourceRecord& record) const {
    const SourceTable& table = source.table;
    const auto was = std::ranges::find(before_.sources, record.id, &SourceRecord::id);
    if (source.bootstrap || (!table.origins.empty() && was->shape != record.shape)) return;
    const std::string gap = probe_.gap(source);
    for (size_t c = 0; c < table.columns.size() && !gap.empty(); ++c) {
      if (origin_of(table, c) != record.lacks.back()) continue;
      throw UsageError(table.place,
                       fmt::format("the column {} of {} was never stored, and cannot be read again: {}",
                                   table.columns[c].name, table.name, gap),
                       "Do without it, or name a table that has the missing rows with 'bootstrap.table'.");
    }
  }

  const Draft& draft_;
  const Manifest& before_;
  const Orders& orders_;
  const Probe& probe_;
  bool is_first_;
  bool starts_rebuild_;
  /// By the clock, so that it differs from what any other state has left.
  uint64_t shadow_ = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  Strand fresh_;
  Weaver weaver_;
  Arrangement result_;
  Manifest& manifest_ = result_.manifest;
  std::vector<TargetRecord> retiring_;
};

}  // namespace

bool can_be_mended(const plan::Target& target, const Abilities& abilities) {
  return abilities.reads && target.takes_changes && !target.table.key.empty();
}

bool goes_by_value(const plan::Target& target, const Abilities& abilities) {
  return target.table.hidden_key && abilities.is_shared;
}

Arrangement arrange(const Draft& draft, const Draft* earlier, const Manifest& before, const Orders& orders,
                    const Probe& probe) {
  try {
    return Arranger(draft, before, orders, probe).run(earlier);
  } catch (const MustRestart&) {
    Orders anew = orders;
    anew.restarts_rebuild = true;
    return Arranger(draft, before, anew, probe).run(earlier);
  }
}

}  // namespace widen::upkeep
