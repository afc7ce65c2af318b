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

void Cascades::check_layout(const TableName& table, Parent& parent, const TableMap& layout) const {
  for (Link& link : parent) {
    const size_t known = graph_.columns.at(table).size();
    if (layout.columns.size() >= known && std::ranges::max(link.referenced) < known) continue;
    link.referenced.clear();
    link.on_delete.obstacle = link.on_update.obstacle = "the columns that it had then are not known";
  }
}

void Cascades::on_row(const Parent& parent, const TableMap& layout, const RowChange& row,
                      int64_t commit_time) {
  for (const Link& link : parent) {
    const CascadePlan& plan = row.after.empty() ? link.on_delete : link.on_update;
    const auto stays = [&](size_t column) { return row.before[column] == row.after[column]; };
    if (plan.does_nothing() ||
        (!row.after.empty() && !link.referenced.empty() && std::ranges::all_of(link.referenced, stays)))
      continue;
    std::string obstacle = plan.obstacle.empty() ? present_obstacle(*plan.steps) : plan.obstacle;
    if (obstacle.empty() && !collect(link, plan, layout, row, commit_time))
      obstacle = "the binlog lacks the key's value, or has it in another type";
    if (!obstacle.empty())
      mark_stale(plan, fmt::format("a foreign key's cascade from {} cannot be worked out: {}",
                                   link.key.parent.text(), obstacle));
  }
}

bool Cascades::collect(const Link& link, const CascadePlan& plan, const TableMap& layout,
                       const RowChange& row, int64_t commit_time) {
  for (const size_t first : plan.first_steps) {
    const CascadeStep& step = (*plan.steps)[first];
    const auto values = [&](std::span<const Cell> cells) {
      Batch batch{.rows = 1};
      for (size_t i = 0; const size_t column : link.referenced)
        batch.columns.push_back(
            readers_[step.reader].read_as(step.columns[i++], cells[column], layout.columns[column]));
      return batch;
    };
    const bool updates = step.kind == CascadeStep::Kind::Update;
    Cascade cascade{plan.steps, first, values(row.before), updates ? values(row.after) : Batch(),
                    commit_time};
    if (std::ranges::count(cascade.from.columns, nullptr) + std::ranges::count(cascade.to.columns, nullptr) !=
        0)
      return false;
    for (const TableReader& reader : readers_) cascade.changes_before.push_back(reader.rows());
    collected_.push_back(std::move(cascade));
  }
  return true;
}

void Cascades::on_unknown_rows(const TableName& table, std::string_view cause) {
  for (const Link& link : from(table)) {
    mark_stale(link.on_delete, cause);
    mark_stale(link.on_update, cause);
  }
}

void Cascades::mark_stale(const CascadePlan& plan, std::string_view cause) {
  for (const size_t reader : plan.reached) readers_[reader].mark_stale(cause);
}

// A chunk may show a row as it was after the cascade. To delete or blank such a row again is harmless, since
// only a later change in the binlog can have made it match. To update it again is not.
std::string Cascades::present_obstacle(const CascadeSteps& steps) {
  for (const CascadeStep& step : steps) {
    if (step.kind == CascadeStep::Kind::Update) readers_[step.reader].abandon_chunk();
  }
  for (const CascadeStep& step : steps) {
    const TableReader& reader = readers_[step.reader];
    if (!reader.is_followed())
      return fmt::format("the columns of {} are not known there", reader.table().name);
    const std::vector<size_t>& key = reader.table().key;
    const bool moves_rows = step.kind == CascadeStep::Kind::Update && reader.has_begun() &&
                            std::ranges::find_first_of(key, step.columns) != key.end();
    const auto has_begun = [&](const CascadeStep::Next& next) {
      return readers_[steps[next.step].reader].has_begun();
    };
    if (!reader.progress().complete && (moves_rows || std::ranges::any_of(step.next, has_begun))) {
      return fmt::format("the snapshot of {} is not complete", reader.table().name);
    }
  }
  return "";
}

std::vector<Cascade> Cascades::flush(const std::vector<Selection>& passed) {
  for (Cascade& cascade : collected_) {
    for (size_t reader = 0; reader < readers_.size(); ++reader) {
      size_t& count = cascade.changes_before[reader];
      count = std::lower_bound(passed[reader].begin(), passed[reader].end(), count) - passed[reader].begin();
    }
  }
  return std::exchange(collected_, {});
}

}  // namespace widen::mysql
