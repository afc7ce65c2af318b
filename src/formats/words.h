#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

// For working on 8 characters at once.
namespace widen {

static_assert(std::endian::native == std::endian::little);

constexpr uint64_t in_each_byte(uint8_t byte) { return uint64_t{0x0101'0101'0101'0101} * byte; }

inline constexpr uint64_t kTopBits = in_each_byte(0x80);

/// The top bit of each byte of `word` that is 10 or more. Exact up to the first such byte.
constexpr uint64_t above_nine(uint64_t word) { return (word | (word + in_each_byte(0x80 - 10))) & kTopBits; }

/// Likewise, of each byte that is less than `bound`.
constexpr uint64_t below(uint64_t word, uint8_t bound) {
  return (word - in_each_byte(bound)) & ~word & kTopBits;
}

constexpr size_t first_marked(uint64_t top_bits) {
  return static_cast<unsigned>(std::countr_zero(top_bits)) / 8;
}

}  // namespace widen
