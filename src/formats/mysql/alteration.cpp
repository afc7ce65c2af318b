#include "formats/mysql/alteration.h"

#include <algorithm>

namespace widen::mysql {
namespace {

constexpr std::string_view kPrimary = "PRIMARY";

auto find_placed(std::vector<PlacedColumn>& columns, const std::string& name) {
  return std::ranges::find_if(columns,
                              [&](const PlacedColumn& other) { return same_word(other.name, name); });
}

std::string stated_collation(const std::string& charset, const std::string& collation,
                             const TableDefinition& table, const Dialect& dialect) {
  // MariaDB has collations whose names leave the character set out.
  if (collation == "bin" || collation.starts_with("uca1400"))
    return (charset.empty() ? charset_of(table.collation) : charset) + "_" + collation;
  if (!collation.empty()) return collation;
  if (charset.empty() && !table.collation.empty()) return table.collation;
  return dialect.collation_of(charset, table.name.database);
}

void set_collation(ColumnDefinition& column, const std::string& collation) {
  column.collation = collation;
  column.charset = charset_of(collation);
  // Such text becomes bytes, of a type that is better asked for.
  if (collation == "binary") column.sql_type = "unknown";
}

ColumnDefinition completed(ColumnDefinition column, const TableDefinition& table, const Dialect& dialect) {
  const bool is_large = column.sql_type.ends_with("blob") || column.sql_type.ends_with("text");
  // MySQL drops such a default with a warning, where MariaDB keeps it.
  if (is_large && !dialect.json_is_text && column.default_value.kind == Default::Kind::String)
    column.default_value = {};
  if (column.kind == ValueKind::Json && dialect.json_is_text) {
    column.sql_type = "longtext";
    set_collation(column, "utf8mb4_bin");
  } else if (column.kind == ValueKind::Text || column.has_labels()) {
    set_collation(column, stated_collation(column.charset, column.collation, table, dialect));
  } else {
    column.charset = column.collation = "";
  }
  return column;
}

void keep_keys(const TableDefinition& before, const Alteration& alteration,
               const std::vector<PlacedColumn>& placed, TableDefinition& after) {
  for (const UniqueKey& key : before.keys) {
    UniqueKey kept{key.name};
    for (const auto& [name, new_name] : alteration.renamed_keys) {
      if (same_word(name, key.name)) kept.name = new_name;
    }
    for (const UniqueKey::Part& part : key.parts) {
      const size_t column = std::ranges::find(placed, part.column, &PlacedColumn::was) - placed.begin();
      if (column < placed.size()) kept.parts.push_back({column, part.descending});
    }
    if (!kept.name.empty() && !kept.parts.empty()) after.keys.push_back(kept);
  }
}

void add_key(const StatedKey& stated, TableDefinition& table) {
  UniqueKey key{stated.name};
  for (const auto& [name, descending] : stated.parts) {
    const std::optional<size_t> column = table.find(name);
    if (!column) return;  // it is on an expression
    key.parts.push_back({*column, descending});
    if (key.name.empty()) key.name = name;
  }
  const auto has_name = [&](const UniqueKey& other) { return same_word(other.name, key.name); };
  if (key.parts.empty() || std::ranges::any_of(table.keys, has_name)) return;
  table.keys.insert(key.name == kPrimary ? table.keys.begin() : table.keys.end(), key);
}

}  // namespace

// An edit names its column as it was before the statement, and a place by the names after it.
std::optional<std::vector<PlacedColumn>> place_columns(const std::vector<std::string>& names,
                                                       const std::vector<ColumnEdit>& edits) {
  std::vector<PlacedColumn> columns;
  for (size_t i = 0; i < names.size(); ++i) {
    const auto edit =
        std::ranges::find_if(edits, [&](const ColumnEdit& one) { return same_word(one.name, names[i]); });
    if (edit == edits.end()) {
      columns.push_back({names[i], i});
    } else if (!edit->new_name.empty()) {
      columns.push_back({edit->new_default ? names[i] : edit->new_name, i, &*edit});
    }
  }
  for (const ColumnEdit& edit : edits) {
    const bool adds = edit.name.empty();
    const auto is_edited = [&](const std::string& name) { return same_word(name, edit.name); };
    if (adds ? find_placed(columns, edit.new_name) != columns.end()
             : std::ranges::none_of(names, is_edited)) {
      if (edit.is_conditional) continue;
      return std::nullopt;
    }
    if (edit.new_name.empty()) continue;
    if (adds) columns.push_back({edit.new_name, std::nullopt, &edit});
    const auto place = adds ? columns.end() - 1 : std::ranges::find(columns, &edit, &PlacedColumn::edit);
    if (place == columns.end()) return std::nullopt;  // the column is edited twice
    if (!edit.after) continue;
    const PlacedColumn moved = *place;
    columns.erase(place);
    const auto previous = find_placed(columns, *edit.after);
    if (!edit.after->empty() && previous == columns.end()) return std::nullopt;
    columns.insert(edit.after->empty() ? columns.begin() : previous + 1, moved);
  }
  return columns;
}

std::optional<TableDefinition> altered(const TableDefinition& table, const Alteration& alteration,
                                       const Dialect& dialect) {
  const std::optional<std::vector<PlacedColumn>> placed = place_columns(table.names(), alteration.columns);
  if (!placed || placed->empty()) return std::nullopt;
  TableDefinition result{.name = table.name, .estimated_rows = table.estimated_rows};
  result.collation = stated_collation(alteration.charset, alteration.collation, table, dialect);
  for (const auto& [name, was, edit] : *placed) {
    if (!was && !edit->definition) return std::nullopt;
    const bool is_stated = edit != nullptr && edit->definition;
    ColumnDefinition& column = result.columns.emplace_back(
        is_stated ? completed(*edit->definition, result, dialect) : table.columns[*was]);
    column.name = name;
    if (was) column.id = table.columns[*was].id;
    if (edit != nullptr && edit->new_default) column.default_value = *edit->new_default;
    if (alteration.converts && !column.charset.empty()) set_collation(column, result.collation);
  }

  keep_keys(table, alteration, *placed, result);
  for (const StatedKey& key : alteration.added_keys) add_key(key, result);
  if (!result.keys.empty() && result.keys[0].name == kPrimary) {
    for (const UniqueKey::Part& part : result.keys[0].parts) result.columns[part.column].nullable = false;
  }
  std::erase_if(result.keys, [&](const UniqueKey& key) {
    return std::ranges::any_of(
        key.parts, [&](const UniqueKey::Part& part) { return result.columns[part.column].nullable; });
  });
  for (ColumnDefinition& column : result.columns) classify(column);
  return result;
}

}  // namespace widen::mysql
