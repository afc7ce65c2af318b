#include "upkeep/fitting/weaver.h"

#include <fmt/core.h>

#include <algorithm>

namespace widen::upkeep {
namespace {

using plan::NodeId;
using Role = NodeRecord::Role;

bool is_keyed_table(Role role) { return role == Role::Rows || role == Role::Versions; }

const SourceTable& table_of(const plan::Plan& plan, const plan::Node& node) {
  return plan.sources[plan::source_of(node).value()].table;
}

/// Whether the stored rows have the table's key, in types that lose nothing.
bool has_key(const NodeRecord& stored, const SourceTable& table) {
  return std::ranges::all_of(table.key, [&](size_t c) {
    const auto found = find_origin(stored.rows, origin_of(table, c));
    return found && expr::cast_is_injective(stored.rows[*found].type, table.columns[c].type);
  });
}

}  // namespace

Weaver::Weaver(const Manifest& before, uint64_t serial) : before_(before), serial_(serial) {
  for (const NodeRecord& record : before.nodes) records_[record.name] = &record;
}

const NodeRecord* Weaver::find(const std::function<bool(const NodeRecord&)>& test) const {
  const auto found = std::ranges::find_if(before_.nodes, test);
  return found == before_.nodes.end() ? nullptr : &*found;
}

bool Weaver::claim(const Strand& strand, NodeId node, const std::string& stored) {
  std::vector<Key> paired;
  if (pair(strand, node, records_.at(stored), paired)) return true;
  for (const Key& key : paired) taken_.erase(claims_.extract(key).mapped());
  return false;
}

// A projection has no state that matters, so either side may have some that the other lacks.
bool Weaver::pair(const Strand& strand, NodeId id, const NodeRecord* stored, std::vector<Key>& paired) {
  const plan::Node& node = strand.draft->plan.nodes[id];
  const Role role = role_of(strand.draft->plan, node);
  const Key key{strand.draft, strand.generation, id};
  const auto take = [&] {
    claims_[key] = stored;
    paired.push_back(key);
  };
  if (role == Role::Projection) {
    if (stored->role != Role::Projection) return pair(strand, node.inputs[0], stored, paired);
    if (!claims_.contains(key) && taken_.insert(stored).second) take();
    return pair(strand, node.inputs[0], records_.at(stored->inputs[0]), paired);
  }
  while (stored->role == Role::Projection) stored = records_.at(stored->inputs[0]);
  if (claims_.contains(key)) return claims_.at(key) == stored;
  if (stored->signature != strand.draft->identities[id].signature) return false;
  const bool is_table = role == Role::Log || is_keyed_table(role);
  if (is_table ? !can_serve(*strand.draft, id, *stored) : !taken_.insert(stored).second) return false;
  take();
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (!pair(strand, node.inputs[i], records_.at(stored->inputs[i]), paired)) return false;
  }
  return true;
}

/// The table may have been woven for another draft, which declares other columns.
bool Weaver::can_serve(const Draft& draft, NodeId id, const NodeRecord& stored) const {
  const plan::Node& node = draft.plan.nodes[id];
  const auto woven = tables_.find({stored.role == Role::Log ? stored.name : stored.table, stored.role});
  if (woven == tables_.end()) {
    const auto source = std::ranges::find(source_ids_, stored.table);
    return stored.role == Role::Log || source == source_ids_.end() ||
           shape_of(plan_.sources[source - source_ids_.begin()].table) ==
               shape_of(table_of(draft.plan, node));
  }
  const Slot& slot = slots_[woven->second];
  const size_t declared = table_of(plan_, plan_.nodes[woven->second]).columns.size() + 2;
  for (size_t c = 0; c < node.columns.size(); ++c) {
    const size_t there =
        find_origin(slot.identity.columns, draft.identities[id].columns[c].origin).value_or(declared);
    if (node.needed[c] && (there >= declared ||
                           !plan_.nodes[woven->second].columns[there].type.same_values(node.columns[c].type)))
      return false;
  }
  return slot.stored == &stored;
}

bool Weaver::share_log(const Strand& strand, NodeId log) {
  const Identity& identity = strand.draft->identities[log];
  const std::vector<bool>& needed = strand.draft->plan.nodes[log].needed;
  const NodeRecord* stored = find([&](const NodeRecord& record) {
    if (record.signature != identity.signature || record.role != Role::Log || record.rows_name.empty())
      return false;
    for (size_t c = 0; c < needed.size(); ++c) {
      if (needed[c] && !find_origin(record.rows, identity.columns[c].origin)) return false;
    }
    return true;
  });
  if (stored != nullptr) claims_[{strand.draft, strand.generation, log}] = stored;
  return stored != nullptr;
}

NodeId Weaver::weave(const Strand& strand, NodeId node) {
  const Key key{strand.draft, strand.generation, node};
  if (woven_.contains(key)) return woven_.at(key);
  const Draft& draft = *strand.draft;
  Slot slot{draft.identities[node], strand.generation, claims_.contains(key) ? claims_.at(key) : nullptr};
  plan::Node copy = draft.plan.nodes[node];
  if (copy.inputs.empty())
    return woven_[key] = adapt(strand, node, weave_table(strand, node, std::move(slot)));
  for (NodeId& input : copy.inputs) input = weave(strand, input);
  return woven_[key] = add(draft, std::move(copy), std::move(slot));
}

NodeId Weaver::weave_table(const Strand& strand, NodeId id, Slot slot) {
  const Draft& draft = *strand.draft;
  plan::Node node = draft.plan.nodes[id];
  const SourceTable& table = table_of(draft.plan, node);
  const Role role = role_of(draft.plan, node);
  const auto is_same = [&](const NodeRecord& record) {
    return record.role == role && record.signature == slot.identity.signature;
  };
  if (role == Role::Cache && slot.stored == nullptr) {
    slot.donor = find([&](const NodeRecord& record) { return is_same(record) && has_key(record, table); });
  }
  if (role == Role::Cache || (role == Role::Log && slot.stored == nullptr))
    return add(draft, std::move(node), std::move(slot));

  const std::pair key(role == Role::Log ? slot.stored->name : table.name, role);
  if (tables_.contains(key)) return tables_.at(key);
  if (slot.stored == nullptr) slot.stored = find(is_same);
  for (const Role kind : {Role::Versions, Role::Rows}) {
    for (const bool is_orphan : {false, true}) {
      if (slot.stored != nullptr || slot.donor != nullptr) continue;
      slot.donor = find([&](const NodeRecord& record) {
        return record.role == kind && record.is_orphan == is_orphan && record.table == table.name &&
               (role == Role::Versions || !is_orphan) && has_key(record, table);
      });
    }
  }
  // History keeps the columns that its source no longer has.
  if (const NodeRecord* history = slot.stored != nullptr ? slot.stored : slot.donor;
      role == Role::Versions && history != nullptr && history->role == Role::Versions) {
    for (const ColumnRecord& column : history->rows) {
      if (column.is_computed || find_origin(slot.identity.columns, column.origin)) continue;
      node.columns.push_back({column.name, column.type.with_nullable(true)});
      slot.identity.columns.push_back({column.origin, column.origin});
    }
  }
  return tables_[key] = add(draft, std::move(node), std::move(slot));
}

NodeId Weaver::adapt(const Strand& strand, NodeId id, NodeId table) {
  const plan::Node& known = strand.draft->plan.nodes[id];
  const Identity& identity = strand.draft->identities[id];
  const Slot& slot = slots_[table];
  const bool is_own_log = role_of(strand.draft->plan, known) == Role::Log &&
                          (slot.stored == nullptr || slot.stored->generation == strand.generation);
  const bool is_gate = strand.is_gated && !is_own_log;
  if (!is_gate && std::ranges::equal(identity.columns, slot.identity.columns, {}, &ColumnIdentity::origin,
                                     &ColumnIdentity::origin))
    return table;

  plan::Compute compute;
  for (size_t c = 0; c < known.columns.size(); ++c) {
    // A column that is not there is not needed either.
    const size_t there = find_origin(slot.identity.columns, identity.columns[c].origin).value_or(0);
    compute.values.push_back(expr::column(there, known.columns[c].type));
  }
  if (is_gate) gates_.push_back(plan_.nodes.size());
  plan_.nodes.push_back(
      {.operation = std::move(compute),
       .inputs = {table},
       .columns = known.columns,
       .place = known.place,
       .append_only = known.append_only,
       .state_name = fmt::format("gate/{}/{}", strand.generation, plan_.nodes[table].state_name)});
  slots_.push_back({.identity = identity, .generation = strand.generation, .is_adapter = true});
  return plan_.nodes.size() - 1;
}

NodeId Weaver::add(const Draft& draft, plan::Node node, Slot slot) {
  const Role role = role_of(draft.plan, node);
  if (slot.stored != nullptr) {
    node.state_name = slot.stored->name;
    slot.generation = slot.stored->generation;
  } else if (serial_ > 0) {
    node.state_name = fmt::format("node/{}-{}", serial_, plan_.nodes.size());
  }
  node.rows_name = node.state_name + "/rows";
  // A node goes on giving all that it gave: rows that it withholds, and what it stores, depend on that.
  node.fetched = false;
  node.needed.assign(node.columns.size(), false);
  for (size_t c = 0; slot.stored != nullptr && c < node.columns.size(); ++c)
    node.needed[c] = std::ranges::count(slot.stored->needed, slot.identity.columns[c].origin) > 0;

  if (const auto number = plan::source_of(node)) {
    const plan::Source& source = draft.plan.sources[*number];
    const std::string& id = is_keyed_table(role) ? source.table.name : node.state_name;
    const size_t woven = std::ranges::find(source_ids_, id) - source_ids_.begin();
    if (woven == source_ids_.size()) {
      source_ids_.push_back(id);
      plan_.sources.push_back(source);
      plan_.sources.back().table.needed.clear();
    }
    plan::set_source(node, woven);
  }
  plan_.nodes.push_back(std::move(node));
  slots_.push_back(std::move(slot));
  return plan_.nodes.size() - 1;
}

}  // namespace widen::upkeep
