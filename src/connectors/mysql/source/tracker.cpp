#include "connectors/mysql/source/tracker.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/mysql/source/catalog.h"
#include "connectors/mysql/source/fates.h"
#include "data/log.h"

namespace widen::mysql {
namespace {

using namespace std::chrono_literals;
using State = Shard::State;

/// For how long a table may be missing, as it is while another takes its name in two statements.
constexpr auto kTimeToReturn = 3s;

std::string changes_text(const TableDefinition& before, const TableDefinition& after) {
  std::vector<std::string> changes;
  for (const ColumnDefinition& column : before.columns) {
    if (!after.find_id(column.id)) changes.push_back(column.name + " is dropped");
  }
  for (const ColumnDefinition& column : after.columns) {
    const std::optional<size_t> number = before.find_id(column.id);
    if (!number) {
      changes.push_back(column.name + " is added");
    } else if (before.columns[*number].signature() != column.signature()) {
      changes.push_back(before.columns[*number].name + " becomes " + column.signature());
    }
  }
  return changes.empty() ? "its keys or the order of its columns change" : absl::StrJoin(changes, ", ");
}

}  // namespace

Tracker::Tracker(const std::vector<MappedTable>& tables, Checkpoint& checkpoint, Server& server)
    : tables_(tables), checkpoint_(checkpoint), server_(server) {
  std::set<std::pair<std::string, std::pair<std::string, std::string>>> copies;
  bool has_pattern = false;
  for (size_t i = 0; i < tables.size(); ++i) {
    has_pattern = has_pattern || !tables[i].mapping.pattern.is_exact();
    const SourceTable& table = tables[i].table;
    const std::string& database = followed(i).shape.name.database;
    if (table.copied_tables && copies.emplace(database, *table.copied_tables).second)
      copied_.push_back(TablePattern::of_copied(table, database));
  }
  doubt_shards();
  if (!has_pattern && copied_.empty()) return;
  for (const ListedTable& listed : list_tables(server.connection(), std::nullopt)) {
    const TableName name = server.folded(listed.name);
    if (reads(name) || would_copy(name)) doubts_.insert(name);
  }
}

bool Tracker::reads(size_t table, const TableName& name) const {
  const TableMapping& mapping = tables_[table].mapping;
  return mapping.pattern.is_exact() ? mapping.definition.name == name : mapping.pattern.matches(name);
}

bool Tracker::reads(const TableName& name) const {
  for (size_t i = 0; i < tables_.size(); ++i) {
    if (reads(i, name)) return true;
  }
  return false;
}

bool Tracker::would_copy(const TableName& name) const {
  const auto copies_it = [&](const MappedTable& mapped) {
    return mapped.table.copied_tables && mapped.mapping.definition.name == name;
  };
  return std::ranges::any_of(copied_, [&](const TablePattern& pattern) { return pattern.matches(name); }) &&
         std::ranges::none_of(tables_, copies_it);
}

bool Tracker::concerns(const TableName& name) const {
  return reads(name) || would_copy(name) || reads(replaced_by(name).value_or(TableName()));
}

bool Tracker::concerns(const Effect& effect) const {
  if (effect.kind != Effect::Kind::DropDatabase)
    return concerns(effect.table) || (effect.kind == Effect::Kind::Rename && concerns(effect.other));
  return std::ranges::any_of(checkpoint_.tables, [&](const auto& entry) {
    return std::ranges::any_of(entry.second.shards, [&](const Shard& shard) {
      return shard.definition.name.database == effect.table.database;
    });
  });
}

void Tracker::doubt(const TableName& name) {
  if (!is_doubted(name)) doubts_.insert(name);
}

void Tracker::doubt_shards() {
  for (const auto& [name, table] : checkpoint_.tables) {
    for (const Shard& shard : table.shards) doubt(shard.definition.name);
  }
}

void Tracker::doubt_again(const TableName& name) {
  if (!reads(name) && !would_copy(name)) return;
  if (inspection_) inspection_->erase(name);
  doubts_.insert(name);
}

void Tracker::lose_track(const TableName& name) {
  doubt_again(name);
  for (auto& [pipeline_name, table] : checkpoint_.tables) {
    if (Shard* shard = table.find(name)) shard->state = State::Unknown;
  }
}

bool Tracker::is_doubted(const TableName& name) const {
  return doubts_.contains(name) || (inspection_ && inspection_->contains(name));
}

bool Tracker::wants_inspection() const {
  return !doubts_.empty() && !inspection_ && Clock::now() >= next_inspection_;
}

void Tracker::inspect() {
  inspection_.emplace();
  for (const TableName& name : std::exchange(doubts_, {})) {
    const bool is_wanted = reads(name) || (would_copy(name) && can_copy(server_, name));
    (*inspection_)[name] = is_wanted ? server_.table(name) : TableDefinition{name};
  }
}

bool Tracker::follow(const std::vector<Effect>& statement, int64_t commit_time, SourceBatch& batch) {
  for (const Effect& effect : statement) {
    if (effect.kind != Effect::Kind::Truncate) doubt_again(effect.table);
    if (effect.kind == Effect::Kind::Rename) doubt_again(effect.other);
  }
  bool reshapes = false;
  for (size_t i = 0; i < tables_.size(); ++i) reshapes = follow(i, statement, commit_time, batch) || reshapes;
  return reshapes;
}

bool Tracker::follow(size_t table, const std::vector<Effect>& statement, int64_t commit_time,
                     SourceBatch& batch) {
  const auto is_shadow = [&](const TableName& name) {
    return reads(table, replaced_by(name).value_or(TableName()));
  };
  const auto is_followed = [&](const TableName& name) { return reads(table, name) || is_shadow(name); };
  const std::map<TableName, Fate> fates =
      fates_of(statement, followed(table), is_followed, server_.dialect());
  if (fates.empty()) return false;

  FollowedTable next = followed(table);
  for (const auto& [name, fate] : fates) {
    if (!reads(table, name)) {
      next.shadows.erase(name);
      if (fate.definition) next.shadows[name] = *fate.definition;
      continue;
    }
    Shard* shard = next.find(name);
    const bool had_rows = shard != nullptr && shard->has_rows();
    const bool leaves = !fate.exists && !fate.may_return && !tables_[table].mapping.pattern.is_exact();
    if (had_rows && (leaves || (fate.exists && fate.rows == Fate::Rows::None)))
      truncate(table, *shard, commit_time, batch);
    if (had_rows && fate.exists && fate.rows == Fate::Rows::Unknown)
      next.stale_cause = "a statement changed its rows, and the binlog does not show how";
    if (leaves) {
      next.remove(name);
    } else if (fate.definition) {
      shard = &next.define(*fate.definition, !fate.is_replaced);
      shard->state = State::Followed;
      if (fate.rows == Fate::Rows::None) shard->snapshot = {.complete = true};
    } else if (shard != nullptr) {
      shard->state = fate.exists ? State::Unknown : State::Gone;
    }
    if (!fate.definition) doubt_again(name);
  }
  next.merge();
  if (!next.shape.keys.empty()) return adopt(table, std::move(next), Evidence::Statement);
  // The next statement may well add another key.
  for (const auto& [name, fate] : fates) lose_track(name);
  return false;
}

bool Tracker::settle(SourceBatch& batch) {
  const int64_t now = std::chrono::system_clock::now().time_since_epoch() / 1us;
  const std::map<TableName, TableDefinition> found = std::exchange(inspection_, std::nullopt).value();
  bool reshapes = false;
  for (const auto& [name, definition] : found) {
    if (definition.columns.empty()) continue;
    missing_since_.erase(name);
    reshapes = reshapes || (would_copy(name) && !definition.keys.empty());
  }
  for (size_t i = 0; i < tables_.size(); ++i) {
    std::optional<FollowedTable> next;
    for (const auto& [name, definition] : found) {
      const bool is_there = reads(i, name) && !definition.columns.empty();
      if (!is_there && followed(i).find(name) == nullptr) continue;
      if (!next) next = followed(i);
      if (is_there) {
        Shard& shard = next->define(definition, false);
        if (std::exchange(shard.state, State::Followed) != State::Followed && shard.has_rows())
          next->stale_cause = "it was changed in a way that the binlog does not explain";
      } else if (on_missing(i, *next->find(name))) {
        truncate(i, *next->find(name), now, batch);
        next->remove(name);
      }
    }
    if (!next) continue;
    next->merge();
    if (next->shape.keys.empty()) {
      const auto [cause, fix] = keyless_text(*next);
      throw RunError(fmt::format("cannot go on with {}: {}.\n  {}", tables_[i].table.name, cause, fix));
    }
    reshapes = adopt(i, *std::move(next), Evidence::Catalog) || reshapes;
  }
  return reshapes;
}

bool Tracker::on_missing(size_t table, Shard& shard) {
  const TableName& name = shard.definition.name;
  shard.state = State::Gone;
  if (!reads(table, name)) return true;  // the pattern was edited
  if (tables_[table].table.copied_tables) {
    log::warn("{} is gone from MySQL, and its copy stays as it is", name.text());
    return false;
  }
  if (Clock::now() < missing_since_.try_emplace(name, Clock::now()).first->second + kTimeToReturn) {
    doubts_.insert(name);
    next_inspection_ = Clock::now() + 200ms;
    return false;
  }
  if (!tables_[table].mapping.pattern.is_exact()) return true;
  throw RunError(
      fmt::format("{} is gone from {}: it was dropped or renamed. Its rows stay in the targets.\n"
                  "  Create it again, or change or remove its name in the pipeline's file.",
                  name.text(), server_.connection().name()));
}

void Tracker::truncate(size_t table, const Shard& shard, int64_t commit_time, SourceBatch& batch) const {
  const bool is_alone = tables_[table].mapping.pattern.is_exact() || followed(table).shards.size() == 1;
  batch.tables.push_back({.table = table,
                          .truncated_at = commit_time,
                          .truncated_shard = is_alone ? "" : shard.definition.name.text()});
}

bool Tracker::adopt(size_t table, FollowedTable next, Evidence evidence) {
  FollowedTable& current = followed(table);
  const ReadColumns read = tables_[table].read_columns();
  if (!keeps_rows(current, next, read, evidence))
    next.stale_cause = "a change to its columns may have changed their values";
  const bool reshapes = !plans_alike(current.shape, next.shape);
  if (reshapes)
    log::info("{} is altered: {}", tables_[table].table.name, changes_text(current.shape, next.shape));
  for (const ColumnDefinition& column : next.shape.columns) {
    if (evidence == Evidence::Statement && !current.shape.find_id(column.id)) next.added.push_back(column.id);
  }
  for (const ColumnDefinition& column : current.shape.columns) {
    if (read.contains(column.id) && !next.shape.find(column.name)) next.lost.push_back(column.name);
  }
  current = std::move(next);
  checkpoint_.packed.clear();
  return reshapes;
}

void Tracker::report_stale(SourceBatch& batch) {
  size_t number = 0;
  for (const MappedTable& mapped : tables_) {
    FollowedTable& table = followed(number++);
    if (table.stale_cause.empty() || !table.is_complete()) continue;
    if (!mapped.mapping.settings.reads_snapshot) {
      throw LostPlace(fmt::format(
          "{} would have to be read again, because {}, but 'scan.startup.mode' rules that out.\n"
          "  Set it to 'initial', or to go on with the rows as they are, run `widen verify --repair`.",
          mapped.table.name, table.stale_cause));
    }
    const std::string warning =
        fmt::format("{} is read again, because {}", mapped.table.name, table.stale_cause);
    if (warnings_.insert(warning).second) log::warn("{}", warning);
    table.stale_cause.clear();
    batch.tables.push_back({.table = number - 1, .is_stale = true});
  }
}

}  // namespace widen::mysql
