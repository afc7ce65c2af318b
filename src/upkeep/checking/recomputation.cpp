#include "upkeep/checking/recomputation.h"

#include "plan/prune.h"
#include "upkeep/fitting/migration.h"

namespace widen::upkeep {
namespace {

plan::NodeId node_named(const plan::Plan& plan, const std::string& state_name) {
  return std::ranges::find(plan.nodes, state_name, &plan::Node::state_name) - plan.nodes.begin();
}

}  // namespace

Recomputation::Recomputation(Workshop& workshop, const std::map<size_t, RowKeys>& targets,
                             std::vector<Correction> corrections)
    : workshop_(workshop), corrections_(std::move(corrections)), store_(workshop.scratch()) {
  make_plan(targets);
  if (workshop.fitted.is_throwaway) {
    workshop.on_engine([&] { workshop_.touched_targets.insert(targets.begin(), targets.end()); });
  } else {
    copy_tables(targets);
  }
  connect();
  engine_.emplace(pipeline_, copied_, *store_, static_cast<Supervisor&>(*this));
  for (const Correction& correction : corrections_) {
    const plan::NodeId table = node_named(pipeline_.plan, workshop.plan().nodes[correction.node].state_name);
    if (table == pipeline_.plan.nodes.size() || correction.changes.rows.rows == 0) continue;
    engine_->make_change(correction.changes.rows.rows,
                         [&](Arrival arrival) { correction.apply(engine_->graph(), table, arrival); });
  }
  corrections_.clear();
  engine_->run();
  engine_->inputs().rethrow_failure();
}

void Recomputation::make_plan(const std::map<size_t, RowKeys>& targets) {
  plan::Plan& plan = pipeline_.plan = workshop_.plan();
  plan.targets.clear();
  for (const auto& entry : targets) {
    targets_[entry.first] = plan.targets.size();
    plan.nodes[plan.targets.emplace_back(workshop_.plan().targets[entry.first]).node].fetched = true;
    pipeline_.targets.push_back(no_target());
  }
  for (plan::Source& source : plan.sources) {
    if (source.dead_letter) source.dead_letter = "/dev/null";
  }
  plan.state_ttl = {};
  plan::prune(plan);
}

/// At a moment when no repair is pending, so that every later change of a target's row is seen as a step.
void Recomputation::copy_tables(const std::map<size_t, RowKeys>& targets) {
  const plan::Plan& plan = pipeline_.plan;
  std::unique_ptr<const Store> snapshot;
  workshop_.wait_until([&] {
    if (!workshop_.engine.is_settled()) return false;
    workshop_.engine.flush();
    snapshot = workshop_.store.snapshot();
    workshop_.touched_targets.insert(targets.begin(), targets.end());
    for (Correction& correction : corrections_) {
      const Selection rows =
          workshop_.touched_sources.at(correction.source).untouched(correction.changes.rows);
      correction.changes = correction.are_versions ? SourceChanges{take(correction.changes.rows, rows)}
                                                   : take(correction.changes, rows);
    }
    workshop_.touched_sources.clear();
    for (plan::NodeId id = 0; id < plan.nodes.size(); ++id) {
      const plan::Node& node = plan.nodes[id];
      if (!node.inputs.empty()) continue;
      const plan::Node& running = workshop_.plan().nodes[node_named(workshop_.plan(), node.state_name)];
      if (role_of(plan, node) != NodeRecord::Role::Log) {
        copied_.push_back(id);
      } else {
        logs_[plan::source_of(node).value()] = workshop_.rereading_of(plan::source_of(running).value());
      }
    }
    return true;
  });
  for (const plan::NodeId id : copied_) snapshot->copy_to(*store_, keys_of_node(plan.nodes[id].state_name));
  snapshot->copy_to(*store_, RowStore::keys_of(Intake::kMarks) + '\0');
}

void Recomputation::connect() {
  const Connectors& connectors = workshop_.fitted.connectors;
  pipeline_.fetchers = make_fetchers(pipeline_.plan, connectors);
  if (workshop_.fitted.is_throwaway) pipeline_.feeds = make_feeds(pipeline_.plan, connectors);
  for (const auto& log : logs_) {
    workshop_.through_outages(pipeline_.plan.sources[log.first].table.name, [&] {
      if (std::unique_ptr<Source> source = log.second().source)
        pipeline_.feeds.push_back({std::move(source), {log.first}});
    });
  }
  for (size_t i = 0; i < pipeline_.feeds.size(); ++i)
    pipeline_.feeds[i].position_key = "position/" + std::to_string(i);
}

bool Recomputation::interrupts() {
  workshop_.pace();
  return false;
}

bool Recomputation::is_filling(size_t source) const {
  return !pipeline_.plan.sources[source].traits.on_demand || !engine_->is_filled();
}

Listing Recomputation::rows_of(size_t target) {
  return [this, &spec = pipeline_.plan.targets[targets_.at(target)]](const Visit& visit) {
    RowId cursor = 0;
    for (bool has_more = true; has_more; workshop_.pace()) {
      Batch rows;
      has_more = next_rows(engine_->graph(), spec, cursor, rows);
      if (rows.rows > 0) visit(rows);
    }
  };
}

}  // namespace widen::upkeep
