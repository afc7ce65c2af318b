#include "upkeep/fitting/records.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "plan/prune.h"

namespace widen::upkeep {
namespace {

using Role = NodeRecord::Role;

bool is_stored_as(const ColumnRecord& a, const ColumnRecord& b) {
  return a.origin == b.origin && is_stored_alike(a.type, b.type);
}

bool holds_all_of(const Type& wide, const Type& narrow) {
  const std::optional<Type> common = expr::common_type(wide, narrow);
  return common && common->same_values(wide) && wide.is_floating() == narrow.is_floating();
}

void record_sources(const Weaver& weaver, const Manifest& before, Arrangement& arrangement) {
  for (size_t number = 0; number < arrangement.plan.sources.size(); ++number) {
    const SourceTable& table = arrangement.plan.sources[number].table;
    const std::string& id = weaver.source_ids()[number];
    const auto was = std::ranges::find(before.sources, id, &SourceRecord::id);
    const bool is_known = was != before.sources.end();
    SourceRecord record = is_known ? *was : SourceRecord{id, table.name};
    record.shape = shape_of(table);
    record.is_incomplete = table.expires || (record.is_incomplete && !arrangement.manifest.is_rebuilding);
    arrangement.manifest.sources.push_back(std::move(record));
    arrangement.earlier_sources.push_back(is_known ? was - before.sources.begin() : SIZE_MAX);
  }
}

/// A table with a key whose rows come `from` stored ones.
void note_staleness(const plan::Node& node, const Slot& slot, const NodeRecord& from,
                    Arrangement& arrangement) {
  const size_t number = plan::source_of(node).value();
  const SourceTable& table = arrangement.plan.sources[number].table;
  SourceRecord& source = arrangement.manifest.sources[number];
  source.is_stale = source.is_stale || slot.stored == nullptr || from.is_orphan;
  source.resumes_history = source.resumes_history || from.is_orphan;
  for (size_t c = 0; c < table.columns.size(); ++c) {
    if (!node.needed[c]) continue;
    const Hash origin = slot.identity.columns[c].origin;
    if (const auto stored = find_origin(from.rows, origin)) {
      source.is_stale = source.is_stale || !holds_all_of(table.columns[c].type, from.rows[*stored].type);
    } else if (c >= table.origins.size() || !table.origins[c].fill) {
      source.is_stale = true;
      source.lacks.push_back(origin);
    }
  }
}

NodeRecord record_of(const Weaver& weaver, const plan::Plan& plan, plan::NodeId id) {
  const plan::Node& node = plan.nodes[id];
  const Slot& slot = weaver.slots()[id];
  NodeRecord record{node.state_name, role_of(plan, node), slot.identity.signature};
  record.generation = slot.generation;
  for (const plan::NodeId input : node.inputs)
    record.inputs.push_back(
        plan.nodes[weaver.slots()[input].is_adapter ? plan.nodes[input].inputs[0] : input].state_name);
  if (const auto source = plan::source_of(node)) record.table = plan.sources[*source].table.name;
  for (size_t c = 0; c < node.columns.size(); ++c) {
    if (node.needed[c]) record.needed.push_back(slot.identity.columns[c].origin);
  }
  return record;
}

}  // namespace

void record_state(const Weaver& weaver, const Manifest& before, Arrangement& arrangement) {
  plan::Plan& plan = arrangement.plan;
  Manifest& manifest = arrangement.manifest;
  record_sources(weaver, before, arrangement);
  std::set<const NodeRecord*> continued;
  for (plan::NodeId id = 0; id < plan.nodes.size(); ++id) {
    plan::Node& node = plan.nodes[id];
    const Slot& slot = weaver.slots()[id];
    arrangement.identities.push_back(slot.identity);
    if (slot.is_adapter) continue;
    NodeRecord& record = manifest.nodes.emplace_back(record_of(weaver, plan, id));
    if (slot.stored == nullptr && !before.targets.empty()) manifest.serial = before.serial + 1;
    const bool is_join = std::holds_alternative<plan::Join>(node.operation);
    if (!is_join && (!node.inputs.empty() || (record.role == Role::Log && !node.fetched))) continue;

    // A join stores its last columns, which are the dimension's.
    const std::vector<bool> is_stored = is_join ? plan::copied_columns(plan, node) : node.needed;
    const size_t first = node.columns.size() - is_stored.size();
    const std::vector columns(slot.identity.columns.begin() + static_cast<ptrdiff_t>(first),
                              slot.identity.columns.end());
    for (size_t c = 0; c < is_stored.size(); ++c) {
      const Field& field = node.columns[first + c];
      if (is_stored[c])
        record.rows.push_back({field.name, columns[c].origin, field.type, columns[c].root == 0});
    }

    const NodeRecord* from = slot.stored != nullptr ? slot.stored : slot.donor;
    const bool is_keyed = record.role == Role::Rows || record.role == Role::Versions;
    if (slot.stored != nullptr && std::ranges::equal(record.rows, from->rows, is_stored_as)) {
      if (!from->rows_name.empty()) node.rows_name = from->rows_name;
    } else if (from != nullptr) {
      manifest.serial = before.serial + 1;
      node.rows_name = fmt::format("{}/rows-{}", node.state_name, manifest.serial);
      arrangement.moves.push_back({id, *from, columns, slot.stored == nullptr && is_keyed});
    }
    record.rows_name = node.rows_name;
    if (from != nullptr && is_keyed) note_staleness(node, slot, *from, arrangement);
    if (record.role == Role::Versions) continued.insert(from);
  }
  for (const NodeRecord& record : before.nodes) {
    if (record.role == Role::Versions && !continued.contains(&record))
      manifest.nodes.emplace_back(record).is_orphan = true;
  }
}

}  // namespace widen::upkeep
