#include "connectors/mysql/source/followed_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "data/text.h"
#include "formats/mysql/column_values.h"

namespace widen::mysql {
namespace {

using Ids = std::vector<std::string>;

Ids ids_of(const TableDefinition& table) {
  Ids ids;
  for (const ColumnDefinition& column : table.columns) ids.push_back(column.id);
  return ids;
}

Ids ids_of(const UniqueKey& key, const TableDefinition& table) {
  Ids ids;
  for (const UniqueKey::Part& part : key.parts) ids.push_back(table.columns[part.column].id);
  return ids;
}

bool has_key(const TableDefinition& table, const Ids& ids) {
  return std::ranges::any_of(table.keys, [&](const UniqueKey& key) { return ids_of(key, table) == ids; });
}

const ColumnDefinition* column_of(const TableDefinition& table, const std::string& id) {
  const std::optional<size_t> number = table.find_id(id);
  return number ? &table.columns[*number] : nullptr;
}

bool is_wider(ColumnDefinition column, const ColumnDefinition& than) {
  if (column.type.same_values(than.type)) return false;
  column.nullable = true;
  return column.type.id == TypeId::String || keeps_values(than, column);
}

/// A name and a default last for as long as a shard still counts on them, so that a rolling ALTER TABLE
/// changes the shape twice at most, however many shards there are.
ColumnDefinition merged_column(const std::string& id, const std::vector<Shard>& shards,
                               const ColumnDefinition* before) {
  std::vector<const ColumnDefinition*> all;
  for (const Shard& shard : shards) {
    if (const ColumnDefinition* column = column_of(shard.definition, id)) all.push_back(column);
  }
  ColumnDefinition merged = *all.front();
  for (const ColumnDefinition* column : all) {
    if (is_wider(*column, merged)) merged = *column;
  }
  for (const ColumnDefinition* column : all) {
    merged.nullable = merged.nullable || column->nullable;
    if (before != nullptr && before->name == column->name) merged.name = column->name;
  }
  if (all.size() < shards.size()) {
    if (before != nullptr) merged.default_value = before->default_value;
    merged.nullable = merged.nullable || !default_of(merged);
  }
  classify(merged);
  return merged;
}

Ids merged_ids(const std::vector<Shard>& shards, const TableDefinition& before) {
  Ids first = ids_of(shards[0].definition);
  if (std::ranges::all_of(shards, [&](const Shard& shard) { return ids_of(shard.definition) == first; }))
    return first;
  Ids ids = ids_of(before);
  std::erase_if(ids, [&](const std::string& id) {
    return std::ranges::none_of(shards,
                                [&](const Shard& shard) { return shard.definition.find_id(id).has_value(); });
  });
  for (const Shard& shard : shards) {
    for (const ColumnDefinition& column : shard.definition.columns) {
      if (std::ranges::count(ids, column.id) == 0) ids.push_back(column.id);
    }
  }
  return ids;
}

/// Whether the same bytes give the same value in both.
bool reads_alike(const ColumnDefinition& a, const ColumnDefinition& b) {
  return a.kind == b.kind && a.type.same_values(b.type) && a.width == b.width &&
         a.is_unsigned() == b.is_unsigned() && a.labels() == b.labels() &&
         charset_of(a.collation) == charset_of(b.collation);
}

/// Nothing for NULL, which is also what a shard has in place of a default that only the server can tell.
std::optional<std::string> default_text(const ColumnDefinition& column) {
  const ColumnPtr value = default_of(column);
  if (!value || value->is_null(0)) return std::nullopt;
  std::string text;
  text_printer(column.type)(*value, 0, column.type, Zone(), text);
  return text;
}

}  // namespace

std::vector<std::string> order_of(const UniqueKey& key, const TableDefinition& table) {
  std::vector<std::string> order;
  for (const UniqueKey::Part& part : key.parts) {
    const ColumnDefinition& column = table.columns[part.column];
    order.push_back(fmt::format("{} {:d} {} {}", column.id, part.descending, static_cast<int>(column.kind),
                                column.has_labels() ? column.sql_type : newest_spelling(column.collation)));
  }
  return order;
}

const Shard* FollowedTable::find(const TableName& name) const {
  const auto found =
      std::ranges::find_if(shards, [&](const Shard& shard) { return shard.definition.name == name; });
  return found == shards.end() ? nullptr : &*found;
}

Shard* FollowedTable::find(const TableName& name) {
  const Shard* found = std::as_const(*this).find(name);
  return found == nullptr ? nullptr : &shards[found - shards.data()];
}

void FollowedTable::remove(const TableName& name) {
  std::erase_if(shards, [&](const Shard& shard) { return shard.definition.name == name; });
}

bool FollowedTable::is_complete() const {
  return std::ranges::all_of(shards, [](const Shard& shard) {
    return shard.snapshot.complete || shard.state == Shard::State::Gone;
  });
}

Shard& FollowedTable::define(TableDefinition definition, bool is_altered) {
  Shard* own = find(definition.name);
  if (own == nullptr) own = &shards.emplace_back();
  const Ids given = ids_of(definition);
  if (!is_altered) inherit_ids(definition, own->definition);
  for (const Shard& shard : shards) {
    if (&shard != own) inherit_ids(definition, shard.definition);
  }
  if (!is_altered) inherit_ids(definition, shape);

  for (size_t i = 0; i < given.size(); ++i) {
    ColumnDefinition& column = definition.columns[i];
    // It was dropped and added again, and other shards still have the old one.
    if (is_altered && given[i].empty() && own->definition.find_id(column.id))
      stale_cause = "a shard replaced one of its columns";
    if (!column.id.empty()) continue;
    column.id = shape.columns.empty() ? column.name : fmt::format("{}#{}", column.name, ++added_columns);
  }
  own->definition = std::move(definition);
  return *own;
}

void FollowedTable::merge() {
  if (shards.empty()) return;
  const TableDefinition& first = shards[0].definition;
  TableDefinition merged{.name = first.name, .collation = first.collation};
  for (const std::string& id : merged_ids(shards, shape)) {
    ColumnDefinition column = merged_column(id, shards, column_of(shape, id));
    while (merged.find(column.name)) column.name += '_';  // some shards have passed the name on
    merged.columns.push_back(std::move(column));
  }
  for (UniqueKey key : first.keys) {
    const Ids ids = ids_of(key, first);
    if (!std::ranges::all_of(shards, [&](const Shard& shard) { return has_key(shard.definition, ids); }))
      continue;
    for (size_t i = 0; i < ids.size(); ++i) key.parts[i].column = merged.find_id(ids[i]).value();
    merged.keys.push_back(std::move(key));
  }
  shape = std::move(merged);
}

bool plans_alike(const ColumnDefinition& before, const ColumnDefinition& after) {
  return before.id == after.id && before.name == after.name && before.type.same_values(after.type) &&
         before.type.nullable == after.type.nullable &&
         before.type.from_unsigned == after.type.from_unsigned &&
         before.type.collation == after.type.collation;
}

bool keeps_keys(const TableDefinition& before, const TableDefinition& after) {
  return std::ranges::all_of(before.keys,
                             [&](const UniqueKey& key) { return has_key(after, ids_of(key, before)); });
}

bool plans_alike(const TableDefinition& before, const TableDefinition& after) {
  const auto alike = [](const ColumnDefinition& a, const ColumnDefinition& b) { return plans_alike(a, b); };
  return std::ranges::equal(before.columns, after.columns, alike) && keeps_keys(before, after) &&
         ids_of(before.keys.at(0), before) == ids_of(after.keys[0], after);
}

bool keeps_rows(const FollowedTable& before, const FollowedTable& after, const ReadColumns& read,
                Evidence evidence) {
  const bool is_stated = evidence == Evidence::Statement;
  const auto keeps = [&](const TableDefinition& was, const TableDefinition& is, const std::string& id) {
    const ColumnDefinition* from = column_of(was, id);
    const ColumnDefinition* to = column_of(is, id);
    if (from == nullptr) {
      return (to == nullptr || (is_stated && default_of(*to))) &&
             default_text(*column_of(before.shape, id)) ==
                 default_text(to != nullptr ? *to : *column_of(after.shape, id));
    }
    if (to == nullptr) return false;
    if (!is_stated) return was.find_id(id) == is.find_id(id) && reads_alike(*from, *to);
    // A number that is read as text shows its scale.
    return keeps_values(*from, *to) && (read.at(id).id != TypeId::String || from->type.same_values(to->type));
  };
  for (const Shard& old : before.shards) {
    const auto now = std::ranges::find_if(
        after.shards, [&](const Shard& shard) { return shard.definition.name == old.definition.name; });
    if (now == after.shards.end() || !old.has_rows() || !now->has_rows()) continue;
    for (const auto& [id, type] : read) {
      if (after.shape.find_id(id) && !keeps(old.definition, now->definition, id)) return false;
    }
  }
  return true;
}

}  // namespace widen::mysql
