#pragma once

#include <bit>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "data/batch.h"

// Rows as bytes. A row is its values in turn, and a value is a length byte and that many bytes:
// an integer without its leading zeros, a double, or a string. Equal rows have equal bytes.
namespace widen {

/// The columns of encoded rows. An absent column has no type, and takes no space.
using Layout = std::vector<std::optional<Physical>>;

Layout layout_of(const Schema& schema, const std::vector<bool>& present);

/// A string for each row, of the columns that are present.
Column encode_rows(const Batch& batch);

/// Each pointer is to a value that holds an encoded row, followed by 32 readable bytes. A null pointer
/// gives a row of NULLs. With `wanted`, the other columns are left absent.
Batch decode_rows(std::span<const char* const> rows, const Layout& layout,
                  const std::vector<bool>& wanted = {});

/// The length byte of a NULL.
inline constexpr uint8_t kNullLength = 255;
/// The length byte of a value whose real length follows, in four bytes.
inline constexpr uint8_t kLongLength = 254;
inline constexpr size_t kMaxLengthBytes = 5;

/// Both sides must be padded like a Buffer. Returns the end of the value.
inline char* write_value(char* to, std::string_view bytes) {
  if (bytes.size() < kLongLength) [[likely]] {
    *to++ = static_cast<char>(bytes.size());
  } else {
    *to = static_cast<char>(kLongLength);
    store(to + 1, static_cast<uint32_t>(bytes.size()));
    to += kMaxLengthBytes;
  }
  copy_padded(to, bytes.data(), bytes.size());
  return to + bytes.size();
}

/// An integer's stored bits, which are few if it is near zero.
inline uint64_t zigzag(int64_t value) {
  return (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
}

inline size_t integer_length(uint64_t bits) { return (std::bit_width(bits) + 7) / 8; }

/// The bytes of the value at `at`, which are none for a NULL. The next value starts at their end.
inline std::string_view read_value(const char* at) {
  const auto length = static_cast<uint8_t>(*at);
  if (length == kLongLength) [[unlikely]] {
    return {at + kMaxLengthBytes, load<uint32_t>(at + 1)};
  }
  return {at + 1, length == kNullLength ? size_t{0} : length};
}

inline bool is_null_value(const char* at) { return static_cast<uint8_t>(*at) == kNullLength; }

}  // namespace widen
