#include "operators/tables/ignored_deletes.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace widen {

SourceChanges without_ignored_deletes(const SourceChanges& changes, const plan::Source& source, Table& table,
                                      int64_t now) {
  if (!source.ignored_deletes || std::ranges::count(changes.kinds, ChangeKind::Delete) == 0) return changes;
  const size_t count = changes.rows.rows;
  const Batch keys = select_columns(changes.rows, source.table.key);
  const Column encoded = encode_rows(keys);

  // A delete's row is the last upsert of its key in this batch, or else the stored one.
  absl::flat_hash_map<std::string_view, uint32_t> last_upserts;
  Selection deletes;
  Selection places;
  Column times(Physical::Int64);
  for (uint32_t row = 0; row < count; ++row) {
    if (changes.kinds[row] == ChangeKind::Upsert) {
      last_upserts[encoded.text(row)] = row;
      continue;
    }
    const auto upsert = last_upserts.find(encoded.text(row));
    places.push_back(upsert != last_upserts.end() ? upsert->second : count + deletes.size());
    deletes.push_back(row);
    times.append<int64_t>(changes.commit_times[row] > kSinceAlways ? changes.commit_times[row] : now);
  }
  std::vector<Batch> candidates{changes.rows, table.current_rows(take(keys, deletes))};
  candidates[1].columns.resize(source.table.columns.size());
  Batch deleted = take(concat(candidates), places);
  deleted.columns.insert(deleted.columns.end(), {nullptr, share(std::move(times))});

  expr::Failures failures;  // such a row gives NULL, and is deleted
  const Mask is_ignored = where_true(*expr::evaluate(*source.ignored_deletes, deleted, failures));
  Selection kept;
  for (uint32_t row = 0, next = 0; row < count; ++row) {
    if (changes.kinds[row] == ChangeKind::Upsert || is_ignored[next++] == 0) kept.push_back(row);
  }
  return take(changes, kept);
}

}  // namespace widen
