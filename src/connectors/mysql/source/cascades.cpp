#include "connectors/mysql/source/cascades.h"

#include <fmt/core.h>

#include <algorithm>

namespace widen::mysql {
namespace {

using Action = ForeignKey::Action;

size_t position_in(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find_if(names, [&](const std::string& other) { return same_word(name, other); }) -
         names.begin();
}

bool overlap(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return std::ranges::any_of(a, [&](const std::string& name) { return position_in(b, name) < b.size(); });
}

/// A generated column may be computed from any other.
bool needs_any(const TableReader& reader, const std::vector<std::string>& names) {
  const TableMapping& mapping = reader.mapping();
  for (size_t i = 0; i < mapping.columns.size(); ++i) {
    if (!reader.table().needed[i] || mapping.columns[i].origin != ColumnMapping::Origin::Column) continue;
    const ColumnDefinition& column = mapping.definition.columns[mapping.columns[i].column];
    if (column.generated || overlap({column.name}, names)) return true;
  }
  return false;
}

}  // namespace

Cascades::Cascades(std::vector<TableReader>& readers, KeyGraph& graph, Server& server)
    : readers_(readers),
      graph_(graph),
      server_(server),
      are_logged_(server.variable("innodb_native_foreign_keys") == "OFF") {
  for (const TableReader& reader : readers)
    graph.add(server.folded(reader.mapping().definition.name), server);
}

bool Cascades::matters(const ForeignKey& key, bool on_delete, Visited& visited) const {
  const Action action = on_delete ? key.on_delete : key.on_update;
  if (action == Action::None || !visited.emplace(&key, on_delete).second) return false;
  const bool deletes = on_delete && action == Action::Cascade;
  const auto is_reached = [&](const TableReader& reader) {
    return server_.folded(reader.mapping().definition.name) == key.child &&
           (deletes || needs_any(reader, key.columns));
  };
  const auto passes_on = [&](const ForeignKey& next) {
    return next.parent == key.child && (deletes || overlap(next.referenced, key.columns)) &&
           matters(next, deletes, visited);
  };
  return std::ranges::any_of(readers_, is_reached) || std::ranges::any_of(graph_.keys, passes_on);
}

Cascades::Parent Cascades::from(const TableName& table) {
  Parent parent;
  for (const ForeignKey& key : graph_.keys) {
    if (key.parent != table || are_logged_) continue;
    Visited by_delete;
    Visited by_update;
    Link link{key, {}, matters(key, true, by_delete), matters(key, false, by_update)};
    if (!link.on_delete && !link.on_update) continue;
    for (const std::string& name : key.referenced)
      link.referenced.push_back(position_in(graph_.columns_of(table, server_), name));
    parent.push_back(std::move(link));
  }
  return parent;
}

void Cascades::check_layout(const TableName& table, const Parent& parent, const TableMap& layout) {
  for (const Link& link : parent) {
    const size_t known = graph_.columns.at(table).size();
    if (layout.columns.size() >= known && std::ranges::max(link.referenced) < known) continue;
    throw RunError(
        fmt::format("a foreign key cascades from {}, whose columns here are not known.", table.text()));
  }
}

void Cascades::on_row(const Parent& parent, const TableMap& /*layout*/, const RowChange& row,
                      int64_t /*commit_time*/) {
  for (const Link& link : parent) {
    const auto changes = [&](size_t column) { return row.before[column] != row.after[column]; };
    if (row.after.empty() ? link.on_delete
                          : link.on_update && std::ranges::any_of(link.referenced, changes)) {
      throw RunError(fmt::format(
          "a change to {} cascades to {} by the foreign key {}, and the binlog leaves those rows out.",
          link.key.parent.text(), link.key.child.text(), link.key.name));
    }
  }
}

}  // namespace widen::mysql
