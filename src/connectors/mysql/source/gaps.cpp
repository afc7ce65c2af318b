#include "connectors/mysql/source/gaps.h"

#include <absl/container/flat_hash_map.h>

#include "connectors/mysql/binlog/json_differences.h"
#include "operators/tables/table.h"
#include "state/row_codec.h"

namespace widen::mysql {
namespace {

using Basis = Gaps::Basis;

/// Rows are numbered through the changes, and then through the stored row of each.
struct Lineage {
  /// For each change with gaps, the row that it updates.
  Selection updated;
  Selection kept;
  bool is_stale = false;
};

bool has_difference(const Gaps& gaps, size_t row) {
  return std::ranges::any_of(gaps.marks.columns,
                             [&](const ColumnPtr& marks) { return marks && !marks->text(row).empty(); });
}

Lineage trace(const SourceChanges& changes, const Gaps& gaps, const Column& keys, const Column& stored_keys) {
  struct Known {
    uint32_t row = kNoRow;
    bool is_from_chunk = false;
  };
  const size_t count = changes.rows.rows;
  Lineage lineage{Selection(count, kNoRow)};
  absl::flat_hash_map<std::string_view, Known> rows;
  Known deleted;
  for (uint32_t row = 0; row < count; ++row) {
    const Known stored{stored_keys.is_null(row) ? kNoRow : static_cast<uint32_t>(count + row)};
    Known& current = rows.try_emplace(keys.text(row), stored).first->second;
    const Basis basis = gaps.bases[row];
    if (changes.kinds[row] == ChangeKind::Delete) {
      deleted = std::exchange(current, {});
    } else if (basis <= Basis::Chunk) {
      current = {row, basis == Basis::Chunk};
    } else {
      const Known updated = basis == Basis::OldKey ? deleted : basis == Basis::Lost ? Known() : current;
      // To set a value that a chunk has already is harmless. To move its row or edit its JSON again is not.
      const bool is_unsure = updated.is_from_chunk && (basis == Basis::OldKey || has_difference(gaps, row));
      if (updated.row == kNoRow || is_unsure) {
        lineage.is_stale = lineage.is_stale || is_unsure || basis != Basis::SameKeyIfRead;
        continue;
      }
      lineage.updated[row] = updated.row;
      current = {row, updated.is_from_chunk};
    }
    lineage.kept.push_back(row);
  }
  return lineage;
}

Column fill_column(const Column& logged, const Column& stored, const Column& marks, Lineage& lineage) {
  Column values = logged;
  values.append_rows(stored, 0, stored.size());
  Selection places = row_range(0, values.size());
  for (const uint32_t row : lineage.kept) {
    if (marks.is_null(row)) continue;
    places[row] = places[lineage.updated[row]];
    if (marks.text(row).empty()) continue;
    const std::optional<std::string> text = apply_json_differences(values.text(places[row]), marks.text(row));
    lineage.is_stale = lineage.is_stale || !text;
    if (!text) continue;
    places[row] = values.size();
    values.append_text(*text);
  }
  places.resize(logged.size());
  return take(values, places);
}

}  // namespace

Gaps take(const Gaps& gaps, SelectionView rows) {
  if (gaps.empty()) return {};
  Gaps taken{.marks = take(gaps.marks, rows)};
  for (const uint32_t row : rows) taken.bases.push_back(gaps.bases[row]);
  return taken;
}

FilledChanges fill_gaps(const SourceChanges& changes, const Gaps& gaps, const SourceTable& table,
                        const std::function<Batch(const Batch& keys)>& find) {
  if (gaps.empty()) return {changes};
  const Batch keys = select_columns(changes.rows, table.key);
  const Batch stored = find(keys);
  Lineage lineage = trace(changes, gaps, encode_rows(keys), stored[table.key[0]]);
  SourceChanges filled = changes;
  for (size_t c = 0; c < gaps.marks.columns.size(); ++c) {
    if (gaps.marks.columns[c])
      filled.rows.columns[c] = share(fill_column(changes.rows[c], stored[c], gaps.marks[c], lineage));
  }
  FilledChanges result{lineage.kept.size() == changes.rows.rows ? filled : take(filled, lineage.kept),
                       lineage.is_stale};
  for (const uint32_t row : lineage.kept) {
    for (size_t c = 0; c < table.columns.size(); ++c)
      result.inherited.push_back(gaps.has(c, row) && gaps.marks[c].text(row).empty());
  }
  return result;
}

}  // namespace widen::mysql
