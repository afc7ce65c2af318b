#include "data/column.h"

#include <numeric>

#include "data/error.h"

namespace widen {
namespace {

size_t width(Physical physical) {
  if (physical == Physical::String) return 0;
  return physical == Physical::Int128 ? sizeof(Int128) : sizeof(int64_t);
}

Column take_strings(const Column& column, SelectionView rows) {
  const uint32_t* starts = column.offsets().data();
  Buffer<uint8_t> nulls(rows.size());
  Buffer<uint32_t> offsets(rows.size() + 1);
  size_t total = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const uint32_t row = rows[i];
    offsets[i] = static_cast<uint32_t>(total);
    nulls[i] = row == kNoRow ? 1 : column.nulls()[row];
    total += row == kNoRow ? 0 : starts[row + 1] - starts[row];
  }
  Column::check_byte_count(total);
  offsets.back() = static_cast<uint32_t>(total);
  Buffer<char> bytes(total);
  const char* from = column.bytes().data();
  for (size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] != kNoRow)
      copy_padded(&bytes[offsets[i]], from + starts[rows[i]], offsets[i + 1] - offsets[i]);
  }
  return Column::of_strings(std::move(nulls), std::move(offsets), std::move(bytes));
}

template <typename T>
Column take_values(const Column& column, SelectionView rows) {
  Column out(column.physical(), rows.size());
  const auto from = column.values<T>();
  const auto from_nulls = column.nulls();
  const auto to = out.values<T>();
  const auto to_nulls = out.nulls();
  for (size_t i = 0; i < rows.size(); ++i) {
    const uint32_t row = rows[i];
    to[i] = row == kNoRow ? T{} : from[row];
    to_nulls[i] = row == kNoRow ? 1 : from_nulls[row];
  }
  return out;
}

}  // namespace

Column::Column(Physical physical) : Column(physical, 0) {}

Column::Column(Physical physical, size_t size)
    : physical_(physical), nulls_(size, 0), data_(size * width(physical), 0) {
  if (physical == Physical::String) offsets_.resize(size + 1, 0);
}

Column Column::all_null(Physical physical, size_t size) {
  Column column(physical, size);
  std::ranges::fill(column.nulls_, 1);
  return column;
}

Column Column::of_strings(Buffer<uint8_t> nulls, Buffer<uint32_t> offsets, Buffer<char> bytes) {
  Column column(Physical::String);
  column.nulls_ = std::move(nulls);
  column.offsets_ = std::move(offsets);
  column.data_ = std::move(bytes);
  column.data_.reserve(0);  // so that there is padding even without bytes
  return column;
}

bool Column::has_nulls() const { return std::memchr(nulls_.data(), 1, nulls_.size()) != nullptr; }

void Column::append_null() {
  dispatch(physical_, [&]<typename T>() { append<T>(T{}); });
  nulls_.back() = 1;
}

void Column::append_rows(const Column& from, size_t begin, size_t count) {
  nulls_.append(from.nulls().subspan(begin, count));
  if (physical_ != Physical::String) {
    data_.append({from.data_.data() + begin * width(physical_), count * width(physical_)});
    return;
  }
  const uint32_t first = from.offsets_[begin];
  const uint32_t shift = offsets_.back() - first;
  data_.append({from.data_.data() + first, from.offsets_[begin + count] - first});
  check_byte_count(data_.size());
  uint32_t* offsets = offsets_.extend(count);
  for (size_t i = 0; i < count; ++i) offsets[i] = from.offsets_[begin + i + 1] + shift;
}

void Column::reserve(size_t rows) {
  nulls_.reserve(rows);
  physical_ == Physical::String ? offsets_.reserve(rows + 1) : data_.reserve(rows * width(physical_));
}

void Column::truncate(size_t size) {
  if (size >= this->size()) return;
  nulls_.resize(size);
  if (physical_ == Physical::String) offsets_.resize(size + 1);
  data_.resize(physical_ == Physical::String ? offsets_.back() : size * width(physical_));
}

void Column::throw_too_large() {
  throw RunError(
      "the strings of one column take more than 4 GB in one batch. Leave that column out, or shorten it");
}

Column take(const Column& column, SelectionView rows) {
  switch (column.physical()) {
    case Physical::String:
      return take_strings(column, rows);
    case Physical::Int128:
      return take_values<Int128>(column, rows);
    case Physical::Double:
      return take_values<double>(column, rows);
    case Physical::Int64:
      break;
  }
  return take_values<int64_t>(column, rows);
}

void mark_different(const Column& a, SelectionView a_rows, const Column& b, SelectionView b_rows,
                    std::span<uint8_t> differs) {
  // Doubles are compared by their bits, so that NaN equals itself.
  dispatch(a.physical() == Physical::Double ? Physical::Int64 : a.physical(), [&]<typename T>() {
    for (size_t i = 0; i < differs.size(); ++i) {
      if (differs[i] != 0) continue;
      differs[i] = a.is_null(a_rows[i]) != b.is_null(b_rows[i]) || a.at<T>(a_rows[i]) != b.at<T>(b_rows[i]);
    }
  });
}

Selection row_range(size_t begin, size_t count) {
  Selection rows(count);
  std::iota(rows.begin(), rows.end(), static_cast<uint32_t>(begin));
  return rows;
}

}  // namespace widen
