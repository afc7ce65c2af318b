#include "connectors/mysql/source/key_graph.h"

#include <algorithm>

#include "formats/mysql/alteration.h"

namespace widen::mysql {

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

bool KeyGraph::apply(const Effect& effect, Server& server) {
  using enum Effect::Kind;
  if (!columns.contains(effect.table)) {
    if (effect.kind != Rename || columns.erase(effect.other) == 0) return false;
    add(effect.other, server);
    return true;
  }
  const auto is_named = [&](const ForeignKey& key) {
    return key.child == effect.table && same_word(key.name, effect.foreign_key.name);
  };
  if (effect.kind == AddForeignKey) {
    add_key(effect.foreign_key, server);
  } else if (effect.kind == MayAddForeignKey ||
             (effect.kind == DropForeignKey && std::erase_if(keys, is_named) == 0)) {
    load_keys(effect.table, server);  // it may be one that the server named
  } else if (effect.kind == Rename) {
    rename_table(effect.table, effect.other);
  } else if (effect.kind == Alter) {
    edit_columns(effect.table, effect.alteration.columns);
  } else if (effect.kind == Drop || effect.kind == Unreadable) {
    columns[effect.table].clear();
    if (effect.kind == Drop)
      std::erase_if(keys, [&](const ForeignKey& key) { return key.child == effect.table; });
  } else if (effect.kind == Create && columns[effect.table].empty() && !effect.is_conditional) {
    for (const ColumnEdit& edit : effect.alteration.columns) columns[effect.table].push_back(edit.new_name);
  }
  return true;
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

void KeyGraph::edit_columns(const TableName& table, const std::vector<ColumnEdit>& edits) {
  const auto rename_in = [&](std::vector<std::string>& names) {
    for (std::string& name : names) {
      const auto edit =
          std::ranges::find_if(edits, [&](const ColumnEdit& one) { return same_word(one.name, name); });
      if (edit != edits.end()) name = edit->new_name;
    }
  };
  for (ForeignKey& key : keys) {
    if (key.child == table) rename_in(key.columns);
    if (key.parent == table) rename_in(key.referenced);
  }
  std::vector<std::string>& names = columns[table];
  const auto placed = names.empty() ? std::nullopt : place_columns(names, edits);
  names.clear();
  for (size_t i = 0; placed && i < placed->size(); ++i) names.push_back((*placed)[i].name);
}

}  // namespace widen::mysql
