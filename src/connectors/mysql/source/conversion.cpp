#include "connectors/mysql/source/conversion.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "data/text.h"
#include "operators/tables/table.h"

namespace widen::mysql {
namespace {

/// Such as "id = 7, name = x", in MySQL's types.
std::string row_text(const Batch& stored, size_t row, SelectionView columns, const SourceTable& table,
                     const TableMapping& mapping) {
  std::vector<std::string> parts;
  for (const size_t i : columns) {
    if (!stored.columns[i] || mapping.columns[i].origin != ColumnMapping::Origin::Column) continue;
    const Type& type = mapping.definition.columns[mapping.columns[i].column].type;
    parts.push_back(table.columns[i].name + " = " + value_text(stored[i], row, type));
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace

Selection convert(SourceChanges& changes, const Gaps& gaps, const SourceTable& table,
                  const TableMapping& mapping, size_t number, std::vector<BadRecord>& bad_records) {
  const Batch stored = changes.rows;
  std::map<uint32_t, BadRecord> bad;
  for (size_t i = 0; i < stored.columns.size(); ++i) {
    if (!stored.columns[i]) continue;
    expr::Failures failures;
    changes.rows.columns[i] =
        expr::evaluate(*mapping.columns[i].conversion, {{stored.columns[i]}, stored.rows}, failures);
    if (!table.columns[i].type.nullable && stored[i].has_nulls()) {
      const std::string cause = "it is NULL or a zero date, but is NOT NULL or in the key";
      for (uint32_t row = 0; row < stored.rows; ++row) {
        if (stored[i].is_null(row) && !gaps.has(i, row)) failures.push_back({row, cause});
      }
    }
    for (const expr::Failure& failure : failures) {
      // A delete needs only its key.
      if (changes.kinds[failure.row] == ChangeKind::Delete && std::ranges::count(table.key, i) == 0) continue;
      bad.try_emplace(failure.row,
                      BadRecord{.table = number, .column = table.columns[i].name, .cause = failure.cause});
    }
  }
  if (bad.empty()) return row_range(0, stored.rows);

  Selection key;
  for (const size_t column : table.key) key.push_back(column);
  for (auto& [row, record] : bad) {
    record.position = "the row with " + row_text(stored, row, key, table, mapping);
    record.record = row_text(stored, row, row_range(0, stored.columns.size()), table, mapping);
    if (!table.dead_letters) stop_at(table.name, record);
    bad_records.push_back(record);
  }
  Selection kept;
  for (uint32_t row = 0; row < stored.rows; ++row) {
    if (!bad.contains(row)) kept.push_back(row);
  }
  changes = take(changes, kept);
  return kept;
}

}  // namespace widen::mysql
