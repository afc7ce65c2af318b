#include "connectors/mysql/source/router.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "formats/mysql/alteration.h"

namespace widen::mysql {

Router::Router(std::vector<TableReader>& readers, KeyGraph& foreign_keys, Server& server)
    : readers_(readers),
      foreign_keys_(foreign_keys),
      server_(server),
      cascades_(readers, foreign_keys, server) {}

std::optional<size_t> Router::watch(const TableName& table) {
  check_pattern(table);
  Watched watched{server_.folded(table)};
  for (TableReader& reader : readers_) {
    if (reader.name() == watched.name) watched.readers.push_back(&reader);
  }
  watched.cascades = cascades_.from(watched.name);
  if (watched.readers.empty() && watched.cascades.empty()) return std::nullopt;
  const size_t number = std::ranges::find(watched_, watched.name, &Watched::name) - watched_.begin();
  watched_.resize(std::max(watched_.size(), number + 1));
  watched_[number] = std::move(watched);
  return number;
}

void Router::check_pattern(const TableName& table) const {
  for (const TableReader& reader : readers_) {
    if (!reader.mapping().pattern.matches(table) || reader.name() == server_.folded(table)) continue;
    throw RunError(
        fmt::format("the pattern of {} now matches a second table, {}. Narrow the pattern to go on.",
                    reader.table().name, table.text()));
  }
}

void Router::check_layout(size_t table, const TableMap& layout) {
  for (TableReader* reader : watched_[table].readers) reader->check_layout(layout);
  cascades_.check_layout(watched_[table].name, watched_[table].cascades, layout);
}

void Router::on_row(size_t table, const TableMap& layout, const RowChange& row, int64_t commit_time) {
  const Watched& watched = watched_[table];
  if (!row.before.empty() && row.follows_foreign_keys)
    cascades_.on_row(watched.cascades, layout, row, commit_time);
  for (TableReader* reader : watched.readers) {
    if (undo_.empty() || undo_.back().first != reader) undo_.emplace_back(reader, reader->rows());
    reader->add(layout, row, commit_time);
    ++rows_;
    bytes_ += row.size;
  }
}

void Router::keep_rows() {
  undo_.clear();
  kept_cascades_ = cascades_.size();
}

void Router::drop_rows() {
  cascades_.keep_first(kept_cascades_);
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
  }
  return effects;
}

void Router::on_statement(const LoggedStatement& statement, int64_t commit_time) {
  const std::vector<Effect> effects = parse(statement);
  for (const Effect& effect : effects) {
    if (effect.kind == Effect::Kind::Rename) check_pattern(effect.other);
    for (const TableReader& reader : readers_) {
      if (const std::string_view cause = harm(effect, reader); !cause.empty()) {
        throw RunError(
            fmt::format(fmt::runtime(cause), reader.mapping().definition.name.text()) +
            (effect.kind == Effect::Kind::Write ? "" : "\n  The statement is " + excerpt(statement.sql)));
      }
    }
  }
  for (const Effect& effect : effects) {
    foreign_keys_.apply(effect, server_);
    for (size_t i = 0; effect.kind == Effect::Kind::Truncate && i < readers_.size(); ++i) {
      if (readers_[i].name() == effect.table)
        truncations_.push_back({.table = i, .truncated_at = commit_time});
    }
  }
}

std::string_view Router::harm(const Effect& effect, const TableReader& reader) {
  using enum Effect::Kind;
  const TableMapping& mapping = reader.mapping();
  const bool in_database = reader.name().database == effect.table.database;
  const auto is_beside = [&](const auto& table) { return table.first.database == effect.table.database; };
  if (effect.kind == Write && std::ranges::any_of(foreign_keys_.columns, is_beside)) {
    return "a write that is logged as a statement may have changed {}. Every session must have binlog_format "
           "= ROW.";
  }
  if (effect.kind == DropDatabase && in_database) return "{} is dropped with its database.";
  if (reader.name() != effect.table) return "";
  if (effect.kind == Drop || effect.kind == ChangeRows || effect.kind == Unreadable)
    return "{} is dropped, or changed in a way that the binlog has no rows for.";
  if (effect.kind == Rename) return "{} is renamed.";
  if (effect.kind != Alter) return "";
  for (const auto& [name, new_name] : effect.alteration.renamed_keys) {
    if (same_word(name, mapping.key.name)) return "the key of {} changes.";
  }
  const Dialect dialect{[](const std::string& charset, const std::string&) { return charset; }};
  const std::optional<TableDefinition> after = altered(mapping.definition, effect.alteration, dialect);
  return after && after->signatures() == mapping.definition.signatures() ? "" : "the columns of {} change.";
}

void Router::flush(SourceBatch& batch) {
  std::vector<Selection> passed;
  for (TableReader& reader : readers_) passed.push_back(reader.flush(batch));
  cascades_.flush(passed, batch);
  std::ranges::move(truncations_, std::back_inserter(batch.tables));
  truncations_.clear();
  rows_ = bytes_ = kept_cascades_ = 0;
}

}  // namespace widen::mysql
