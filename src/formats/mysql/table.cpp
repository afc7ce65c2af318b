#include "formats/mysql/table.h"

namespace widen::mysql {

std::optional<size_t> TableDefinition::find(std::string_view column) const {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (same_word(columns[i].name, column)) return i;
  }
  return std::nullopt;
}

std::optional<size_t> TableDefinition::find_id(std::string_view id) const {
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].id == id) return i;
  }
  return std::nullopt;
}

std::vector<std::string> TableDefinition::names() const {
  std::vector<std::string> all;
  for (const ColumnDefinition& column : columns) all.push_back(column.name);
  return all;
}

std::vector<std::string> TableDefinition::signatures() const {
  std::vector<std::string> all;
  for (const ColumnDefinition& column : columns) all.push_back(column.signature());
  return all;
}

void inherit_ids(TableDefinition& table, const TableDefinition& other) {
  for (ColumnDefinition& column : table.columns) {
    const std::optional<size_t> namesake = column.id.empty() ? other.find(column.name) : std::nullopt;
    if (namesake && !table.find_id(other.columns[*namesake].id)) column.id = other.columns[*namesake].id;
  }
}

}  // namespace widen::mysql
