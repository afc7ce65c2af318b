#include "formats/read_back.h"

namespace widen {

SourceTable as_source(const TargetTable& table) {
  SourceTable source;
  static_cast<ExternalTable&>(source) = static_cast<const ExternalTable&>(table);
  source.options = Options();
  source.needed.assign(table.columns.size(), true);
  source.dead_letters = true;
  return source;
}

Batch unreadable_rows(const Schema& columns, size_t count) {
  Batch rows{.rows = count};
  for (const Field& column : columns)
    rows.columns.push_back(share(Column::all_null(column.type.physical(), count)));
  return rows;
}

std::string LatestRows::key_of(const Batch& rows, size_t row) const {
  std::string key;
  const auto append = [&](auto value) { key.append(reinterpret_cast<const char*>(&value), sizeof value); };
  for (const size_t number : key_) {
    const Column& column = rows[number];
    append(column.is_null(row));
    dispatch(column.physical(), [&]<typename T>() {
      if constexpr (std::is_same_v<T, std::string_view>) {
        append(static_cast<uint32_t>(column.text(row).size()));
        key += column.text(row);
      } else {
        append(column.at<T>(row));
      }
    });
  }
  return key;
}

void LatestRows::add(const SourceChanges& changes) {
  const auto number = static_cast<uint32_t>(parts_.size());
  parts_.push_back({changes.rows, std::vector<bool>(changes.rows.rows)});
  for (uint32_t row = 0; row < changes.rows.rows; ++row) {
    const auto [entry, is_new] = addresses_.try_emplace(key_of(changes.rows, row));
    if (!is_new) {
      Part& earlier = parts_[entry->second.part];
      earlier.is_latest[entry->second.row] = false;
      if (--earlier.latest_count == 0 && entry->second.part != number) earlier = {};
    }
    if (changes.kinds[row] == ChangeKind::Delete) {
      addresses_.erase(entry);
      continue;
    }
    entry->second = {number, row};
    parts_[number].is_latest[row] = true;
    ++parts_[number].latest_count;
  }
}

void LatestRows::visit(const BatchVisitor& visitor) const {
  for (const Part& part : parts_) {
    Selection latest;
    for (uint32_t row = 0; row < part.is_latest.size(); ++row) {
      if (part.is_latest[row]) latest.push_back(row);
    }
    if (!latest.empty()) visitor(take(part.rows, latest));
  }
}

}  // namespace widen
