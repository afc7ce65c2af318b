#include "connectors/mysql/source/cascades.h"

#include <fmt/core.h>

#include <algorithm>

namespace widen::mysql {

Cascades::Cascades(std::vector<TableReader>& readers, KeyGraph& graph, Server& server)
    : readers_(readers),
      graph_(graph),
      server_(server),
      are_logged_(server.variable("innodb_native_foreign_keys") == "OFF") {
  for (const TableReader& reader : readers) graph.add(reader.name(), server);
}

bool Cascades::awaits_parent(const TableReader& reader) const {
  return std::ranges::any_of(graph_.keys, [&](const ForeignKey& key) {
    return key.child == reader.name() && key.parent != key.child &&
           key.on_delete != ForeignKey::Action::None &&
           std::ranges::any_of(readers_, [&](const TableReader& other) {
             return other.name() == key.parent && !other.progress().complete;
           });
  });
}

Cascades::Parent Cascades::from(const TableName& table) {
  Parent parent;
  for (const ForeignKey& key : graph_.keys) {
    if (key.parent != table || are_logged_) continue;
    Link link{key, {}, plan_cascade(key, true, graph_, readers_), plan_cascade(key, false, graph_, readers_)};
    if (link.on_delete.does_nothing() && link.on_update.does_nothing()) continue;
    const std::vector<std::string>& columns = graph_.columns_of(table, server_);
    for (const std::string& name : key.referenced) {
      const auto is_it = [&](const std::string& column) { return same_word(column, name); };
      link.referenced.push_back(std::ranges::find_if(columns, is_it) - columns.begin());
    }
    parent.push_back(std::move(link));
  }
  return parent;
}

void Cascades::check_layout(const TableName& table, const Parent& parent, const TableMap& layout) const {
  for (const Link& link : parent) {
    const size_t known = graph_.columns.at(table).size();
    if (layout.columns.size() >= known && std::ranges::max(link.referenced) < known) continue;
    throw RunError(
        fmt::format("a foreign key cascades from {}, whose columns here are not known.", table.text()));
  }
}

void Cascades::on_row(const Parent& parent, const TableMap& layout, const RowChange& row,
                      int64_t commit_time) {
  for (const Link& link : parent) {
    const CascadePlan& plan = row.after.empty() ? link.on_delete : link.on_update;
    const auto stays = [&](size_t column) { return row.before[column] == row.after[column]; };
    if (plan.does_nothing() || (!row.after.empty() && std::ranges::all_of(link.referenced, stays))) continue;
    const std::string obstacle = plan.obstacle.empty() ? obstacle_in_snapshot(*plan.steps) : plan.obstacle;
    if (!obstacle.empty()) {
      throw RunError(
          fmt::format("a change to {} cascades to {} by a foreign key. The binlog leaves those rows out, and "
                      "they cannot be worked out: {}.",
                      link.key.parent.text(), link.key.child.text(), obstacle));
    }
    for (const size_t first : plan.first_steps) {
      const CascadeStep& step = (*plan.steps)[first];
      const auto values = [&](std::span<const Cell> cells) {
        Batch batch{.rows = 1};
        for (size_t i = 0; const size_t column : link.referenced) {
          batch.columns.push_back(
              readers_[step.table].read_as(step.columns[i++], cells[column], layout.columns[column]));
        }
        return batch;
      };
      const bool updates = step.kind == CascadeStep::Kind::Update;
      Cascade cascade{plan.steps, first, values(row.before), updates ? values(row.after) : Batch(),
                      commit_time};
      for (const TableReader& reader : readers_) cascade.changes_before.push_back(reader.rows());
      collected_.push_back(std::move(cascade));
    }
  }
}

// A chunk may show a row as it was after the cascade. To delete or blank such a row again is harmless, since
// only a later change in the binlog can have made it match. To update it again is not.
std::string Cascades::obstacle_in_snapshot(const CascadeSteps& steps) {
  for (const CascadeStep& step : steps) {
    if (step.kind == CascadeStep::Kind::Update) readers_[step.table].abandon_chunk();
  }
  for (const CascadeStep& step : steps) {
    const TableReader& reader = readers_[step.table];
    const std::vector<size_t>& key = reader.table().key;
    const bool moves_rows = step.kind == CascadeStep::Kind::Update && reader.has_begun() &&
                            std::ranges::find_first_of(key, step.columns) != key.end();
    const auto has_begun = [&](const CascadeStep::Next& next) {
      return readers_[steps[next.step].table].has_begun();
    };
    if (!reader.progress().complete && (moves_rows || std::ranges::any_of(step.next, has_begun))) {
      return fmt::format("the snapshot of {} is not complete", reader.table().name);
    }
  }
  return "";
}

void Cascades::flush(const std::vector<Selection>& passed, SourceBatch& batch) {
  if (collected_.empty()) return;
  std::vector<const SourceTable*> tables;
  for (size_t table = 0; table < readers_.size(); ++table) {
    tables.push_back(&readers_[table].table());
    for (Cascade& cascade : collected_) {
      size_t& count = cascade.changes_before[table];
      count = std::lower_bound(passed[table].begin(), passed[table].end(), count) - passed[table].begin();
    }
  }
  batch.complete = [cascades = std::exchange(collected_, {}), tables](
                       std::vector<TableChanges>& entries, const ScanRows& scan, const FindRows& /*find*/) {
    replay_cascades(cascades, tables, entries, scan);
  };
}

}  // namespace widen::mysql
