#include "connectors/mysql/source/key_graph.h"

#include <algorithm>

namespace widen::mysql {
namespace {

auto find_name(std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find_if(names, [&](const std::string& other) { return same_word(other, name); });
}

}  // namespace

void KeyGraph::add(const TableName& table, Server& server) {
  if (!columns.try_emplace(table).second) return;
  load_keys(table, server);
  columns_of(table, server);
}

const std::vector<std::string>& KeyGraph::columns_of(const TableName& table, Server& server) {
  std::vector<std::string>& names = columns[table];
  if (names.empty()) {
    for (const ColumnDefinition& column : load_table(server.connection(), table).columns)
      names.push_back(column.name);
  }
  return names;
}

void KeyGraph::apply(const Effect& effect, Server& server) {
  if (!columns.contains(effect.table)) return;
  const auto is_own = [&](const ForeignKey& key) { return key.child == effect.table; };
  const auto is_named = [&](const ForeignKey& key) {
    return is_own(key) && same_word(key.name, effect.name);
  };
  if (effect.kind == Effect::Kind::AddForeignKey) {
    add_key(effect.foreign_key, server);
  } else if (effect.kind == Effect::Kind::DropForeignKey && std::erase_if(keys, is_named) == 0) {
    load_keys(effect.table, server);  // it may be one that the server named
  } else if (effect.kind == Effect::Kind::Rename) {
    rename_table(effect.table, effect.new_table);
  } else if (effect.kind == Effect::Kind::EditColumn) {
    edit_column(effect);
  } else if (effect.kind == Effect::Kind::Replace) {
    columns[effect.table].clear();
  }
}

void KeyGraph::add_key(ForeignKey key, Server& server) {
  key.child = server.folded(key.child);
  key.parent = server.folded(key.parent);
  std::erase_if(keys, [&](const ForeignKey& other) {
    return other.child == key.child && other.name == key.name && !key.name.empty();
  });
  keys.push_back(key);
  if (key.cascades()) add(key.parent, server);
}

void KeyGraph::load_keys(const TableName& table, Server& server) {
  std::erase_if(keys, [&](const ForeignKey& key) { return key.child == table; });
  for (const ForeignKey& key : server.foreign_keys(table)) add_key(key, server);
}

// Foreign keys stay with the table that is renamed, even if another then takes its name.
void KeyGraph::rename_table(const TableName& from, const TableName& to) {
  columns[to] = std::move(columns.extract(from).mapped());
  for (ForeignKey& key : keys) {
    if (key.child == from) key.child = to;
    if (key.parent == from) key.parent = to;
  }
}

void KeyGraph::edit_column(const Effect& edit) {
  const auto rename_in = [&](std::vector<std::string>& names) {
    if (const auto found = find_name(names, edit.name); found != names.end()) *found = edit.new_name;
  };
  for (ForeignKey& key : keys) {
    if (key.child == edit.table) rename_in(key.columns);
    if (key.parent == edit.table) rename_in(key.referenced);
  }

  std::vector<std::string>& names = columns[edit.table];
  auto place = find_name(names, edit.name.empty() ? edit.new_name : edit.name);
  // ADD COLUMN IF NOT EXISTS and its like may do nothing.
  if (names.empty() || (place == names.end()) != edit.name.empty()) return;
  if (place != names.end()) place = names.erase(place);
  if (edit.after) {
    place = edit.after->empty() ? names.begin() : find_name(names, *edit.after);
    if (!edit.after->empty() && place != names.end()) ++place;
  }
  if (!edit.new_name.empty()) names.insert(place, edit.new_name);
}

}  // namespace widen::mysql
