#include "connectors/mysql/source/router.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

namespace widen::mysql {

Router::Router(const std::vector<MappedTable>& tables, Checkpoint& checkpoint, Tracker& tracker,
               Server& server)
    : tables_(tables), checkpoint_(checkpoint), tracker_(tracker), server_(server) {
  make_readers();
}

void Router::make_readers() {
  watched_.clear();
  readers_.clear();
  for (size_t i = 0; i < tables_.size(); ++i) {
    FollowedTable& table = checkpoint_.tables.at(tables_[i].table.name);
    for (Shard& shard : table.shards) readers_.emplace_back(i, tables_[i], table, shard, server_);
  }
  cascades_.emplace(readers_, checkpoint_.foreign_keys, server_);
  checkpoint_.packed.clear();
}

TableReader* Router::next_to_read() {
  const auto is_unread = [&](const TableReader& reader) {
    return !reader.progress().complete && reader.is_followed() && !tracker_.is_doubted(reader.name());
  };
  auto found = std::ranges::find_if(readers_, [&](const TableReader& reader) {
    return is_unread(reader) && !cascades_->awaits_parent(reader);
  });
  if (found == readers_.end()) found = std::ranges::find_if(readers_, is_unread);
  return found == readers_.end() ? nullptr : &*found;
}

std::optional<size_t> Router::watch(const TableName& table) {
  Watched watched{server_.folded(table)};
  for (TableReader& reader : readers_) {
    if (reader.name() == watched.name) watched.readers.push_back(&reader);
  }
  const bool is_read = tracker_.reads(watched.name);
  if (is_read && std::ranges::none_of(watched.readers, &TableReader::is_followed))
    tracker_.doubt(watched.name);
  watched.cascades = cascades_->from(watched.name);
  if (!is_read && watched.cascades.empty()) return std::nullopt;
  const size_t number = std::ranges::find(watched_, watched.name, &Watched::name) - watched_.begin();
  watched_.resize(std::max(watched_.size(), number + 1));
  watched_[number] = std::move(watched);
  return number;
}

void Router::check_layout(size_t table, const TableMap& layout) {
  Watched& watched = watched_[table];
  const size_t width = layout.columns.size();
  for (const TableReader* reader : watched.readers) {
    if (!reader->is_followed()) continue;
    if (!reader->can_read(layout)) {
      tracker_.lose_track(watched.name);
    } else if (width > reader->mapping().definition.columns.size() &&
               std::exchange(widths_[watched.name], width) != width) {
      // Some indexes add hidden columns at the end, and so does an ALTER TABLE that was not logged.
      tracker_.doubt(watched.name);
    }
  }
  cascades_->check_layout(watched.name, watched.cascades, layout);
}

void Router::on_row(size_t table, const TableMap& layout, const RowChange& row, int64_t commit_time) {
  const Watched& watched = watched_[table];
  if (!row.before.empty() && row.follows_foreign_keys)
    cascades_->on_row(watched.cascades, layout, row, commit_time);
  for (TableReader* reader : watched.readers) {
    if (undo_.empty() || undo_.back().first != reader) undo_.emplace_back(reader, reader->rows());
    reader->add(layout, row, commit_time, ++rows_);
    bytes_ += row.size;
  }
}

void Router::on_unknown_rows(const std::optional<TableName>& table, std::string_view cause) {
  for (TableReader& reader : readers_) {
    if (!table || reader.name() == server_.folded(*table)) reader.mark_stale(cause);
  }
  if (table) cascades_->on_unknown_rows(server_.folded(*table), cause);
}

void Router::keep_rows() {
  undo_.clear();
  kept_cascades_ = cascades_->size();
}

void Router::drop_rows() {
  cascades_->keep_first(kept_cascades_);
  for (; !undo_.empty(); undo_.pop_back()) undo_.back().first->keep_first(undo_.back().second);
}

std::vector<Effect> Router::parse(const LoggedStatement& statement) {
  std::string_view sql = statement.sql;
  std::string converted;
  if (statement.collation != 0 && !std::ranges::all_of(sql, absl::ascii_isascii)) {
    const std::string charset = server_.connection().value(fmt::format(
        "SELECT character_set_name FROM information_schema.collations WHERE id = {}", statement.collation));
    sql = server_.charset(charset).to_utf8(sql, converted);
  }
  std::vector<Effect> effects = effects_of(Tokens(sql, statement.quoting), std::string(statement.database));
  for (Effect& effect : effects) {
    effect.table = server_.folded(effect.table);
    effect.other = server_.folded(effect.other);
    // MariaDB then logs it both where it starts and where it ends.
    if (effect.kind == Effect::Kind::Alter && server_.variable("binlog_alter_two_phase") == "ON")
      effect.kind = Effect::Kind::Unreadable;
  }
  return effects;
}

bool Router::on_statement(const LoggedStatement& statement, int64_t commit_time, bool in_transaction) {
  std::vector<Effect> effects = parse(statement);
  for (const Effect& effect : effects) {
    if (effect.kind == Effect::Kind::Write) refuse_write(effect);
  }
  const auto is_followed = [&](const Effect& effect) { return tracker_.concerns(effect); };
  if (!in_transaction && std::ranges::any_of(effects, is_followed)) {
    statement_ = std::move(effects);
    statement_time_ = commit_time;
    return true;
  }
  for (const Effect& effect : effects) tracker_.lose_track(effect.table);
  follow_foreign_keys(effects);
  return false;
}

void Router::refuse_write(const Effect& write) const {
  const std::string& database = write.table.database;
  const auto is_beside = [&](const auto& table) { return table.first.database == database; };
  if (std::ranges::none_of(checkpoint_.foreign_keys.columns, is_beside)) return;
  throw RunError(
      fmt::format("a write that is logged as a statement may have changed any table of {}. Every session "
                  "must have binlog_format = ROW.",
                  database));
}

void Router::follow_foreign_keys(const std::vector<Effect>& statement) {
  for (const Effect& effect : statement) {
    if (checkpoint_.foreign_keys.apply(effect, server_)) checkpoint_.packed.clear();
  }
}

bool Router::follow_statement(SourceBatch& batch) {
  const std::vector<Effect> statement = std::exchange(statement_, {});
  follow_foreign_keys(statement);
  return tracker_.follow(statement, statement_time_, batch);
}

void Router::flush(SourceBatch& batch) {
  std::vector<Selection> passed(readers_.size());
  Completion completion;
  std::vector<Collected> shards;
  for (size_t i = 0; i < readers_.size(); ++i) {
    Collected shard = readers_[i].flush(batch, passed[i]);
    if (!passed[i].empty()) shards.push_back(std::move(shard));
    const size_t table = readers_[i].number();
    if (shards.empty() || (i + 1 < readers_.size() && readers_[i + 1].number() == table)) continue;
    Collected all = merge_shards(std::exchange(shards, {}), tables_[table].table);
    batch.tables.push_back({.table = table, .changes = std::move(all.changes)});
    if (!all.gaps.empty()) completion.gaps[table] = std::move(all.gaps);
  }
  completion.cascades = cascades_->flush(passed);
  rows_ = bytes_ = kept_cascades_ = 0;
  if (completion.cascades.empty() && completion.gaps.empty()) return;
  for (const MappedTable& mapped : tables_) completion.tables.push_back(&mapped.table);
  batch.complete = std::move(completion);
}

}  // namespace widen::mysql
