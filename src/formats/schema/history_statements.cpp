// How a TableHistory follows Canal's DDL messages.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "formats/mysql/alteration.h"
#include "formats/schema/table_history.h"

namespace widen {
namespace {

using EffectKind = mysql::Effect::Kind;

/// FNV-1a, because the result is stored and must stay the same.
uint64_t statement_hash(const std::string& sql, const Moment& moment) {
  auto hash = static_cast<uint64_t>(moment.committed);
  for (const char c : sql) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100'0000'01b3;
  return hash | 1;
}

/// MySQL refuses a number that is too large for the new type, but it rounds or converts all else.
bool may_change_values(const Type& from, const Type& to) {
  const auto is_exact = [](const Type& type) { return type.is_numeric() && !type.is_floating(); };
  if (is_exact(from) && is_exact(to)) return to.scale < from.scale;
  const std::optional<Type> wider = wider_type(from, to);
  return !wider || !wider->same_values(to);
}

}  // namespace

void TableHistory::follow(const std::string& sql, const std::string& database, const Moment& moment) {
  for (const mysql::Effect& effect : mysql::effects_of(mysql::Tokens(sql), database)) {
    const mysql::TableName& name = effect.table;
    if (filter_.includes(name.database, name.table)) {
      if (effect.kind == EffectKind::Alter)
        alter(name.text(), {moment, 0, statement_hash(sql, moment)}, effect.alteration);
      continue;
    }
    const std::optional<std::string> original = migrated_table(name.table);
    if (!original || !filter_.includes(name.database, *original)) continue;
    if (effect.kind == EffectKind::Alter) {
      std::vector<std::string>& draft = drafts_[name.text()];
      if (std::ranges::count(draft, sql) == 0) draft.push_back(sql);
    } else if (effect.kind == EffectKind::Rename && effect.other.table == *original) {
      for (const std::string& drafted : drafts_[name.text()]) {
        for (const mysql::Effect& step : mysql::effects_of(mysql::Tokens(drafted), name.database)) {
          if (step.kind == EffectKind::Alter)
            alter(effect.other.text(), {moment, 0, statement_hash(drafted, moment)}, step.alteration);
        }
      }
    }
    if (effect.kind == EffectKind::Create || effect.kind == EffectKind::Drop ||
        effect.kind == EffectKind::Rename)
      drafts_.erase(name.text());
  }
}

void TableHistory::alter(const std::string& shard, const Era& era, const mysql::Alteration& alteration) {
  if (!knows(shard)) {
    // No row has shown its layout yet. It is taken to be the latest that the statement fits.
    for (size_t base = layouts_.size(); base > 0 && !alter_layout(base - 1, shard, era, alteration);) --base;
    return;
  }
  const Era* before = era_at(shard, era.since);
  if (before != nullptr && std::ranges::count(shards_.at(shard), era.statement, &Era::statement) == 0)
    alter_layout(before->layout, shard, era, alteration);
}

bool TableHistory::alter_layout(size_t base, const std::string& shard, const Era& era,
                                const mysql::Alteration& alteration) {
  const Layout before = layouts_[base];
  std::vector<std::string> names;
  for (const auto& [name, column] : before) names.push_back(name);
  const auto placed = mysql::place_columns(names, alteration.columns);
  if (!placed || placed->empty() || placed->size() > kMaxColumns) return false;
  std::set<std::string> new_names;
  for (const mysql::PlacedColumn& column : *placed) {
    const bool is_defined = column.was || column.edit->definition;
    if (!is_defined || column.name.empty() || !new_names.insert(column.name).second) return false;
  }

  Layout layout;
  for (const mysql::PlacedColumn& column : *placed) {
    if (!column.was) continue;
    layout[column.name] = before.at(names[*column.was]);
    KnownColumn& known = columns_[layout[column.name]];
    if (column.name != names[*column.was]) known.name = column.name;
    if (column.edit == nullptr || !column.edit->definition) continue;
    const Type type = canal_column(column.name, *column.edit->definition).type;
    if (may_change_values(known.type, type) && known.doubt.empty()) {
      known.doubt = fmt::format("was changed from {} to {}, which may have changed the earlier rows",
                                known.type.name(), type.name());
    }
    widen(known, type);
  }
  for (const mysql::PlacedColumn& column : *placed) {
    if (column.was) continue;
    layout[column.name] =
        add_by_statement(canal_column(column.name, *column.edit->definition), shard, era.since);
  }
  for (const mysql::StatedKey& key : alteration.added_keys) {
    std::vector<std::string> parts;
    for (const auto& part : key.parts) parts.push_back(part.first);
    if (key.name == "PRIMARY") set_key(parts, layout);
  }
  if (layout == before) return true;
  add_era(shard, era, layout);
  // Rows that overtook the statement were read by an older layout, if one has the same names.
  const auto has_name = [](const auto& field, const std::string& name) { return field.first == name; };
  for (const Layout& other : layouts_)
    is_stale_ = is_stale_ || (other != layout && std::ranges::equal(other, new_names, has_name));
  return true;
}

size_t TableHistory::add_by_statement(const ColumnShape& shape, const std::string& shard,
                                      const Moment& moment) {
  const std::optional<size_t> number = column_to_join(shape.name, shard, moment);
  if (!number) return add_column(shape);
  KnownColumn& known = columns_[*number];
  if (known.default_value.kind == ColumnDefault::Kind::Unstated) {
    // Rows have shown the column before any statement did, so the others got NULL.
    set_default(known, shape.default_value);
    is_stale_ = is_stale_ || shape.default_value.text.has_value();
  } else if (known.default_value != shape.default_value) {
    known.doubt = "was added to its shards with different defaults";
  }
  widen(known, shape.type);
  return *number;
}

}  // namespace widen
