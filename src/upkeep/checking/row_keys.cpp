#include "upkeep/checking/row_keys.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>

#include "state/row_codec.h"

namespace widen::upkeep {
namespace {

template <typename T, typename Change>
ColumnPtr mapped(const Column& column, Change change) {
  Column result(column.physical(), column.size());
  std::ranges::copy(column.nulls(), result.nulls().begin());
  const std::span<T> values = result.values<T>();
  for (size_t row = 0; row < column.size(); ++row) {
    if (!column.is_null(row)) values[row] = change(column.at<T>(row));
  }
  return share(std::move(result));
}

}  // namespace

Buffer<uint64_t> hashes_of(const Column& texts) {
  Buffer<uint64_t> hashes(texts.size());
  for (size_t row = 0; row < texts.size(); ++row)
    hashes[row] = XXH3_64bits(texts.text(row).data(), texts.text(row).size());
  return hashes;
}

RowKeys::RowKeys(const TargetTable& table, plan::Columns key, plan::Columns compared)
    : key_(std::move(key)), compared_(std::move(compared)), target_(&table) {
  if (table.has_versions) key_.push_back(table.columns.size() - 2);
}

Column RowKeys::keys_of(const Batch& rows) const {
  return encode_rows(as_stored(rows, is_by_value() ? compared_ : key_));
}

Column RowKeys::values_of(const Batch& rows) const {
  Batch values = as_stored(rows, compared_);
  if (!target_->has_versions) return encode_rows(values);
  // A version that is a delete has nothing else.
  Selection live(rows.rows);
  for (uint32_t row = 0; row < rows.rows; ++row)
    live[row] = rows.columns.back()->at<int64_t>(row) == 0 ? row : kNoRow;
  return encode_rows(take(values, live));
}

/// Without the differences that no target keeps.
Batch RowKeys::as_stored(const Batch& rows, const plan::Columns& columns) const {
  Batch result = select_columns(rows, columns);
  for (size_t i = 0; target_ != nullptr && i < columns.size(); ++i) {
    const Type& type = target_->columns[columns[i]].type;
    const Zone& zone = target_->zone;
    if (target_->has_versions && columns[i] + 2 == target_->columns.size()) {
      result.columns[i] = mapped<int64_t>(result[i], [](int64_t time) {
        return time <= kSinceAlways ? 0 : floor_div(time, kMicrosPerMilli);
      });
    } else if (type.is_floating()) {
      result.columns[i] =
          mapped<double>(result[i], [](double value) { return std::isnan(value) ? NAN : value + 0.0; });
    } else if (type.id == TypeId::TimestampLtz && zone.name() != Zone().name()) {
      result.columns[i] = mapped<int64_t>(result[i], [&](int64_t time) { return zone.to_wall(time); });
    }
  }
  return result;
}

void Touched::add(const Batch& rows, const std::vector<bool>& inherited) {
  if (rows.rows == 0) return;
  const size_t width = inherited.size() / rows.rows;
  size_t first = 0;
  for (const uint64_t hash : hashes_of(keys_.keys_of(rows))) {
    if (hashes_.insert(hash).second && width != 0) inherited_[hash].resize(width, true);
    if (const auto found = inherited_.find(hash); found != inherited_.end()) {
      std::vector<bool>& columns = found->second;
      for (size_t c = 0; c < columns.size(); ++c)
        columns[c] = columns[c] && width != 0 && inherited[first + c];
      if (std::ranges::count(columns, true) == 0) inherited_.erase(found);
    }
    first += width;
  }
}

Batch Touched::with_untouched_columns(const Batch& stored, const Batch& fresh) const {
  const Buffer<uint64_t> hashes = hashes_of(keys_.keys_of(fresh));
  Batch result = concat(std::array{stored, fresh});
  for (size_t c = 0; c < result.columns.size(); ++c) {
    if (!result.columns[c]) continue;
    Selection choice = row_range(0, stored.rows);
    for (uint32_t& row : choice) {
      const auto found = inherited_.find(hashes[row]);
      if (found != inherited_.end() && c < found->second.size() && found->second[c]) row += stored.rows;
    }
    result.columns[c] = share(take(result[c], choice));
  }
  result.rows = stored.rows;
  return result;
}

Selection Touched::untouched(const Batch& rows) const {
  Selection kept;
  if (rows.rows == 0 || is_everything_) return kept;
  const Buffer<uint64_t> hashes = hashes_of(keys_.keys_of(rows));
  for (uint32_t row = 0; row < rows.rows; ++row) {
    if (!hashes_.contains(hashes[row])) kept.push_back(row);
  }
  return kept;
}

TargetChanges Touched::untouched(const TargetChanges& changes) const {
  const Selection written = untouched(changes.written);
  const size_t updates =
      std::lower_bound(written.begin(), written.end(), changes.replaced.rows) - written.begin();
  return {take(changes.deleted, untouched(changes.deleted)), take(changes.written, written),
          take(changes.replaced, SelectionView(written).first(updates))};
}

}  // namespace widen::upkeep
