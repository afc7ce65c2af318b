#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "state/row_id.h"

namespace widen {

/// An array for each of millions of keys, most of them short. They lie in one buffer, which gets huge pages
/// and takes no allocation for a key. An array's room is its size, rounded up to a power of two.
class Timelines {
 public:
  struct Start {
    int64_t time;
    uint32_t entry;
  };
  struct Handle {
    uint32_t first = 0;
    uint32_t size = 0;

    bool empty() const { return size == 0; }
  };

  // A span is valid until the next change of any size.
  std::span<Start> operator[](Handle handle) { return {starts_.data() + handle.first, handle.size}; }
  std::span<const Start> operator[](Handle handle) const {
    return {starts_.data() + handle.first, handle.size};
  }

  [[gnu::always_inline]] void prefetch(Handle handle) const {
    __builtin_prefetch(starts_.data() + handle.first);
    __builtin_prefetch(starts_.data() + handle.first + handle.size - (handle.empty() ? 0 : 1));
  }

  void push_back(Handle& handle, Start start) {
    resize(handle, handle.size + 1);
    (*this)[handle].back() = start;
  }

  /// New places are not initialised.
  void resize(Handle& handle, uint32_t size) {
    const Handle old = std::exchange(handle, {handle.first, size});
    if (!old.empty() && size > 0 && size_class(size) == size_class(old.size)) return;
    handle.first = size > 0 ? allocate(size_class(size)) : 0;
    std::copy_n(starts_.data() + old.first, std::min(size, old.size), starts_.data() + handle.first);
    if (!old.empty()) free_[size_class(old.size)].push_back(old.first);
  }

 private:
  static size_t size_class(uint32_t size) { return std::bit_width(size - 1); }

  uint32_t allocate(size_t size_class) {
    Buffer<uint32_t>& free = free_[size_class];
    if (free.empty()) {
      free.push_back(stored_id(starts_.size()));
      starts_.extend(size_t{1} << size_class);
    }
    const uint32_t first = free.back();
    free.pop_back();
    return first;
  }

  Buffer<Start> starts_;
  /// For each size class, where rooms start that are not in use.
  std::array<Buffer<uint32_t>, 33> free_;
};

}  // namespace widen
