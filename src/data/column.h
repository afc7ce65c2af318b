#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

#include "data/buffer.h"
#include "data/type.h"

namespace widen {

/// Positions of rows in a column or batch.
using Selection = Buffer<uint32_t>;
using SelectionView = std::span<const uint32_t>;
/// In a selection: no row, which take() turns into NULL.
inline constexpr uint32_t kNoRow = UINT32_MAX;

/// Values of one physical type. `T` below is int64_t, Int128, double or std::string_view.
/// A NULL's value is always zero or empty, so kernels may compare and hash values blindly.
class Column {
 public:
  explicit Column(Physical physical);
  /// `size` zeros or empty strings, none of them NULL.
  Column(Physical physical, size_t size);
  static Column all_null(Physical physical, size_t size);

  Physical physical() const { return physical_; }
  size_t size() const { return nulls_.size(); }
  size_t byte_size() const { return nulls_.size() + data_.size() + offsets_.size() * sizeof(uint32_t); }
  bool is_null(size_t row) const { return nulls_[row] != 0; }
  bool has_nulls() const;

  template <typename T>
  T at(size_t row) const {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return {data_.data() + offsets_[row], offsets_[row + 1] - offsets_[row]};
    } else {
      return reinterpret_cast<const T*>(data_.data())[row];
    }
  }
  std::string_view text(size_t row) const { return at<std::string_view>(row); }
  /// A value of either integer width.
  Int128 wide(size_t row) const { return physical_ == Physical::Int128 ? at<Int128>(row) : at<int64_t>(row); }

  /// 1 for NULL, else 0.
  std::span<const uint8_t> nulls() const { return nulls_; }
  std::span<uint8_t> nulls() { return nulls_; }
  /// The values of a column that is not of strings.
  template <typename T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(data_.data()), size()};
  }
  template <typename T>
  std::span<T> values() {
    return {reinterpret_cast<T*>(data_.data()), size()};
  }
  /// String `i` is bytes()[offsets()[i], offsets()[i + 1]).
  std::span<const uint32_t> offsets() const { return offsets_; }
  std::string_view bytes() const { return {data_.data(), data_.size()}; }

  /// `T` must be the column's own type.
  template <typename T>
  void append(std::type_identity_t<T> value) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      std::copy(value.begin(), value.end(), append_uninitialised(value.size()));
    } else {
      store(data_.extend(sizeof(T)), value);
      nulls_.push_back(0);
    }
  }
  void append_text(std::string_view value) { append<std::string_view>(value); }
  /// Appends to a column of either integer width. The value must fit.
  void append_wide(Int128 value) {
    physical_ == Physical::Int128 ? append<Int128>(value) : append<int64_t>(static_cast<int64_t>(value));
  }
  /// Appends a string of `size` bytes for the caller to fill in.
  char* append_uninitialised(size_t size) {
    check_byte_count(data_.size() + size);
    char* start = data_.extend(size);
    offsets_.push_back(static_cast<uint32_t>(data_.size()));
    nulls_.push_back(0);
    return start;
  }
  void append_null();
  void append_rows(const Column& from, size_t begin, size_t count);

  /// Makes a column of strings from its parts, as nulls(), offsets() and bytes() give them.
  static Column of_strings(Buffer<uint8_t> nulls, Buffer<uint32_t> offsets, Buffer<char> bytes);
  /// Throws if one column cannot hold this many bytes of strings.
  static void check_byte_count(size_t bytes) {
    if (bytes > UINT32_MAX) [[unlikely]] {
      throw_too_large();
    }
  }

  void reserve(size_t rows);
  /// Drops the rows from `size` on, such as a half-decoded record.
  void truncate(size_t size);

 private:
  [[noreturn]] static void throw_too_large();

  Physical physical_;
  Buffer<uint8_t> nulls_;
  Buffer<char> data_;
  Buffer<uint32_t> offsets_;
};

/// Finished columns are immutable, so that batches can share them.
using ColumnPtr = std::shared_ptr<const Column>;

inline ColumnPtr share(Column column) { return std::make_shared<const Column>(std::move(column)); }

/// Calls `kernel.operator()<T>()` with the value type of `physical`: dispatch once a column.
template <typename Kernel>
decltype(auto) dispatch(Physical physical, Kernel&& kernel) {
  switch (physical) {
    case Physical::Int64:
      return kernel.template operator()<int64_t>();
    case Physical::Int128:
      return kernel.template operator()<Int128>();
    case Physical::Double:
      return kernel.template operator()<double>();
    case Physical::String:
      break;
  }
  return kernel.template operator()<std::string_view>();
}

/// The given rows, in that order.
Column take(const Column& column, SelectionView rows);

/// Sets `differs[i]` where a[a_rows[i]] and b[b_rows[i]] are not the very same value.
void mark_different(const Column& a, SelectionView a_rows, const Column& b, SelectionView b_rows,
                    std::span<uint8_t> differs);

/// `begin`, `begin + 1`, ... with `count` entries.
Selection row_range(size_t begin, size_t count);

}  // namespace widen
