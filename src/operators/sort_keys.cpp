#include "operators/sort_keys.h"

#include <bit>
#include <cmath>

namespace widen {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;

void append_big_endian(uint64_t bits, std::string& key) {
  bits = __builtin_bswap64(bits);
  key.append(reinterpret_cast<const char*>(&bits), sizeof bits);
}

void append_ascending(int64_t value, std::string& key) { append_big_endian(value ^ kSignBit, key); }

void append_ascending(Int128 value, std::string& key) {
  append_ascending(static_cast<int64_t>(value >> 64), key);
  append_big_endian(static_cast<uint64_t>(value), key);
}

void append_ascending(double value, std::string& key) {
  const auto bits = std::bit_cast<uint64_t>(value);
  const bool is_negative = (bits & kSignBit) != 0 && !std::isnan(value);
  append_big_endian(is_negative ? ~bits : bits | kSignBit, key);
}

void append_ascending(std::string_view value, std::string& key) {
  for (const char byte : value) {
    key += byte;
    if (byte == 0) key += '\1';
  }
  key.append(2, '\0');
}

}  // namespace

Column sort_keys(const Batch& batch, std::span<const plan::TopRow::Order> order) {
  if (order.empty()) return {Physical::String, batch.rows};
  Column keys(Physical::String);
  std::string key;
  for (size_t row = 0; row < batch.rows; ++row) {
    key.clear();
    for (const auto& [index, descending, nulls_first] : order) {
      const Column& column = batch[index];
      key += column.is_null(row) == nulls_first ? '\0' : '\1';
      const size_t start = key.size();
      dispatch(column.physical(), [&]<typename T>() { append_ascending(column.at<T>(row), key); });
      for (size_t at = start; descending && at < key.size(); ++at) key[at] = static_cast<char>(~key[at]);
    }
    keys.append_text(key);
  }
  return keys;
}

Column sort_keys(const ColumnPtr& column, bool descending) {
  const plan::TopRow::Order order{0, descending};
  return sort_keys({{column}, column->size()}, {&order, 1});
}

}  // namespace widen
