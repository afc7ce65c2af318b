#include "data/buffer.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace widen {

void* reallocate(void* memory, size_t bytes) {
  constexpr size_t kHugeFromBytes = size_t{4} << 20;
  constexpr size_t kPageBytes = 4096;
  char* moved = static_cast<char*>(std::realloc(memory, bytes));
  if (moved == nullptr) throw std::bad_alloc();
  if (bytes >= kHugeFromBytes) {
    // Large buffers are indexes, probed at random, where TLB misses would dominate.
    const size_t lead = reinterpret_cast<uintptr_t>(moved) % kPageBytes;
    madvise(moved - lead, bytes + lead, MADV_HUGEPAGE);
  }
  return moved;
}

}  // namespace widen
