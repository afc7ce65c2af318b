#pragma once

#include <cstdint>
#include <span>

#include "data/buffer.h"

namespace widen {

/// A small number that stands for a row for as long as it lives, across updates and restarts. Ids are
/// reused, so arrays indexed by them grow with the live rows, not with the changes.
using RowId = uint64_t;
using Ids = Buffer<RowId>;
using IdsView = std::span<const RowId>;

inline constexpr RowId kNoId = UINT64_MAX;

/// What is stored has ids below this, so that indexes can hold them in 32 bits.
inline constexpr RowId kMaxStoredId = UINT32_MAX - 2;

[[noreturn]] void throw_too_many_rows();

inline uint32_t stored_id(RowId id) {
  if (id >= kMaxStoredId) [[unlikely]] {
    throw_too_many_rows();
  }
  return static_cast<uint32_t>(id);
}

/// How many rows ahead a loop asks for memory that it will need.
inline constexpr size_t kPrefetchDistance = 16;

/// For a small value that may lie across two cache lines.
template <typename T>
[[gnu::always_inline]] inline void prefetch_whole(const T& value) {
  __builtin_prefetch(&value);
  __builtin_prefetch(reinterpret_cast<const char*>(&value + 1) - 1);
}

}  // namespace widen
