#include "operators/tables/shards.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include "data/text.h"

namespace widen {
namespace {

Layout owner_layout(const SourceTable& source) {
  Layout layout = key_layout(source);
  layout.emplace_back(Physical::Int64);
  return layout;
}

}  // namespace

Shards::Shards(Store& store, const std::string& name, const SourceTable& source, Table& table)
    : source_(source),
      table_(table),
      names_(store, name + "/shards", {Physical::String}),
      owners_(store, name + "/owners", owner_layout(source), column_range(0, source.key.size())),
      had_rows_(store, name + "/had-rows") {}

SourceChanges Shards::admit(const SourceChanges& changes) { return follow(changes, true); }

bool Shards::is_all_of_first(const Column& shards) {
  if (names_.rows().size() != 1) return false;
  const Batch first = names_.rows().get(Ids(1, 0));
  for (size_t row = 0; row < shards.size(); ++row) {
    if (shards.text(row) != first[0].text(0)) return false;
  }
  return true;
}

SourceChanges Shards::follow(const SourceChanges& changes, bool checks) {
  if (changes.shards && is_all_of_first(*changes.shards)) return changes;
  const size_t count = changes.rows.rows;
  Selection created;
  Ids shards(count, kUnknown);
  if (changes.shards) {
    if (names_.rows().size() == 0 && table_.id_limit() > 0) had_rows_.change(0) = 1;
    Selection named;
    for (uint32_t row = 0; row < count; ++row) {
      if (!changes.shards->is_null(row)) named.push_back(row);
    }
    const Ids names = names_.intern(take(Batch{{changes.shards}, count}, named), created);
    for (size_t i = 0; i < named.size(); ++i) shards[named[i]] = names[i];
  }
  if (names_.rows().size() <= 1) return changes;

  const Batch keys = select_columns(changes.rows, source_.key);
  const Ids entries = owners_.claim(keys, created);
  const ColumnPtr stored = owners_.rows().get(entries).columns.back();
  const ColumnPtr present = table_.current_rows(keys).columns[source_.key[0]];
  absl::flat_hash_map<std::pair<RowId, RowId>, uint32_t> deletes;
  for (uint32_t row = 0; row < count; ++row) {
    if (changes.kinds[row] == ChangeKind::Delete) deletes[{entries[row], shards[row]}] = row;
  }
  absl::flat_hash_map<RowId, RowId> owner_of;
  Selection first_rows;
  Selection admitted;
  for (uint32_t row = 0; row < count; ++row) {
    const RowId before = present->is_null(row)  ? kNoId
                         : stored->is_null(row) ? usual_shard()
                                                : stored->at<RowId>(row);
    const auto [entry, is_first] = owner_of.try_emplace(entries[row], before);
    if (is_first) first_rows.push_back(row);
    RowId& owner = entry->second;
    const bool is_delete = changes.kinds[row] == ChangeKind::Delete;
    if (checks && owner < kUnknown && shards[row] < kUnknown && owner != shards[row]) {
      if (is_delete) continue;
      // A row that moves to another shard may be inserted there first.
      if (!deletes.contains({entries[row], owner}) || deletes.at({entries[row], owner}) < row)
        throw_collision(changes, row, owner);
    }
    if (is_delete || shards[row] != kUnknown || owner == kNoId) owner = is_delete ? kNoId : shards[row];
    admitted.push_back(row);
  }

  Selection changed;
  Ids owners;
  for (const uint32_t row : first_rows) {
    const RowId owner = owner_of.at(entries[row]);
    if (owner == kNoId || owner == usual_shard()) {
      owners_.erase(entries[row]);
    } else if (stored->is_null(row) || stored->at<RowId>(row) != owner) {
      changed.push_back(row);
      owners.push_back(owner);
    }
  }
  owners_.rows().put(take(entries, changed), side_by_side(take(keys, changed), {{id_column(owners)}}));
  return admitted.size() == count ? changes : take(changes, admitted);
}

ColumnPtr Shards::of(const Batch& rows) {
  const ColumnPtr stored = owners_.rows().get(owners_.find(select_columns(rows, source_.key))).columns.back();
  Ids names(rows.rows);
  for (size_t row = 0; row < rows.rows; ++row)
    names[row] = stored->is_null(row) ? usual_shard() : stored->at<RowId>(row);
  return names_.rows().get(names).columns[0];
}

void Shards::throw_collision(const SourceChanges& changes, size_t row, RowId owner) {
  std::string key;
  for (const size_t c : source_.key) {
    key += fmt::format("{}{} = {}", key.empty() ? "" : " and ", source_.columns[c].name,
                       excerpt(value_text(changes.rows[c], row, source_.columns[c].type)));
  }
  throw RunError(fmt::format(
      "keys collide across the shards of {}: both {} and {} have a row with {}.\n"
      "  Add table_name to the key (and database_name, if only that differs): declare it as a METADATA "
      "column,\n  list it in the PRIMARY KEY, and run `widen rebuild`. Nothing is lost.",
      source_.name, excerpt(names_.rows().get(Ids(1, owner))[0].text(0)), excerpt(changes.shards->text(row)),
      key));
}

}  // namespace widen
