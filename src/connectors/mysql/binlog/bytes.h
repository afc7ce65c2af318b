#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "data/buffer.h"
#include "data/error.h"

namespace widen::mysql {

/// Thrown for bytes that are not what the format says.
[[noreturn]] inline void throw_damaged() { throw RunError("the event is damaged, or in an unknown format."); }

/// Numbers of up to 8 bytes.
inline uint64_t little_endian(std::string_view bytes) {
  if (bytes.size() == 4) return load<uint32_t>(bytes.data());
  if (bytes.size() == 8) return load<uint64_t>(bytes.data());
  uint64_t value = 0;
  for (size_t i = bytes.size(); i-- > 0;) value = value << 8 | static_cast<uint8_t>(bytes[i]);
  return value;
}

inline uint64_t big_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

/// Of 1 to 8 bytes, in two's complement.
inline int64_t signed_little_endian(std::string_view bytes) {
  const size_t spare_bits = 64 - 8 * bytes.size();
  return static_cast<int64_t>(little_endian(bytes) << spare_bits) >> spare_bits;
}

inline void append_little_endian(uint64_t value, size_t size, std::string& out) {
  for (size_t i = 0; i < size; ++i, value >>= 8) out += static_cast<char>(value);
}

/// Reads the fields of a binary message in order, and never past its end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view bytes(size_t size) {
    if (size > rest_.size()) [[unlikely]] {
      throw_damaged();
    }
    const std::string_view front(rest_.data(), size);
    rest_.remove_prefix(size);
    return front;
  }
  uint8_t byte() { return bytes(1)[0]; }
  uint64_t number(size_t size) { return little_endian(bytes(size)); }
  /// The protocol's "length-encoded integer".
  uint64_t packed_number() {
    const uint8_t first = byte();
    return first < 252 ? first : number(first == 252 ? 2 : first == 253 ? 3 : 8);
  }

 private:
  std::string_view rest_;
};

}  // namespace widen::mysql
