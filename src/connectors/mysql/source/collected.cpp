#include "connectors/mysql/source/collected.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "operators/tables/table.h"
#include "state/row_codec.h"

namespace widen::mysql {
namespace {

/// A chunk may show a row that came from another shard while it was read. So each of its rows goes right
/// before the first change of its key, if there is one.
void place_chunk(Collected& shard, const SourceTable& table) {
  Buffer<uint32_t>& numbers = shard.numbers;
  if (numbers[0] != 0 || numbers.back() == 0) return;
  const Column keys = encode_rows(select_columns(shard.changes.rows, table.key));
  absl::flat_hash_map<std::string_view, uint32_t> first_changes;
  for (size_t row = numbers.size(); row-- > 0;) {
    if (numbers[row] != 0) {
      first_changes[keys.text(row)] = numbers[row];
    } else if (const auto found = first_changes.find(keys.text(row)); found != first_changes.end()) {
      numbers[row] = found->second;
    }
  }
}

Gaps concat_gaps(const std::vector<Collected>& shards, size_t columns) {
  Gaps all;
  if (std::ranges::all_of(shards, [](const Collected& shard) { return shard.gaps.empty(); })) return all;
  std::vector<Batch> marks;
  for (const auto& [changes, gaps, numbers] : shards) {
    all.bases.append(gaps.bases);
    for (size_t row = gaps.bases.size(); row < changes.rows.rows; ++row)
      all.bases.push_back(Gaps::Basis::None);
    Batch& padded = marks.emplace_back(Batch{gaps.marks.columns, changes.rows.rows});
    padded.columns.resize(columns);
    for (size_t c = 0; c < columns; ++c) {
      if (changes.rows.columns[c] && !padded.columns[c])
        padded.columns[c] = share(Column::all_null(Physical::String, padded.rows));
    }
  }
  all.marks = concat(marks);
  return all;
}

}  // namespace

Collected merge_shards(std::vector<Collected> shards, const SourceTable& table) {
  if (shards.size() == 1) return std::move(shards[0]);
  SourceChanges all;
  Buffer<uint32_t> numbers;
  std::vector<Batch> rows;
  std::vector<Batch> names;
  for (Collected& shard : shards) {
    place_chunk(shard, table);
    numbers.append(shard.numbers);
    rows.push_back(shard.changes.rows);
    names.push_back({{shard.changes.shards}, shard.changes.rows.rows});
    all.kinds.append(shard.changes.kinds);
    all.commit_times.append(shard.changes.commit_times);
  }
  all.rows = concat(rows);
  Selection order = row_range(0, numbers.size());
  std::stable_sort(order.begin(), order.end(),
                   [&](uint32_t a, uint32_t b) { return numbers[a] < numbers[b]; });
  all.shards = concat(names).columns[0];
  return {take(all, order), take(concat_gaps(shards, table.columns.size()), order)};
}

}  // namespace widen::mysql
