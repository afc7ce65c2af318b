#pragma once

#include <string>

#include "state/row_store.h"

namespace widen {

/// An array of plain values in memory, saved in small blocks as they change. It is as long as
/// need be, and all zeros at first. `T` has no padding, since its bytes are the stored format.
template <typename T>
class DurableArray final : public Durable {
  static_assert(std::has_unique_object_representations_v<T>);

 public:
  DurableArray(Store& store, const std::string& name) : Durable(store), blocks_(store, name) {
    grow(blocks_.id_limit());
    blocks_.for_each([&](IdsView blocks) {
      for (const RowId block : blocks)
        std::memcpy(&values_[block * kBlockValues], blocks_.bytes(block).data(), kBlockBytes);
    });
  }

  /// Above every index that was ever changed.
  size_t limit() const { return values_.size(); }
  T operator[](size_t index) const { return index < values_.size() ? values_[index] : T{}; }
  /// `index` must be below limit().
  [[gnu::always_inline]] void prefetch(size_t index) const { prefetch_whole(values_[index]); }

  /// Valid until the next call.
  T& change(size_t index) {
    const size_t block = index / kBlockValues;
    if (block >= is_changed_.size()) [[unlikely]] {
      grow(stored_id(index) / kBlockValues + 1);
    }
    if (is_changed_[block] == 0) {
      is_changed_[block] = 1;
      changed_.push_back(block);
    }
    return values_[index];
  }

  /// This runs before the save() of `blocks_`, which was made later.
  void save(Transaction& /*transaction*/) override {
    for (const RowId block : changed_) {
      blocks_.put(block, {reinterpret_cast<const char*>(&values_[block * kBlockValues]), kBlockBytes});
      is_changed_[block] = 0;
    }
    changed_.clear();
  }

 private:
  static constexpr size_t kBlockValues = std::max<size_t>(1, 256 / sizeof(T));
  static constexpr size_t kBlockBytes = kBlockValues * sizeof(T);

  void grow(size_t blocks) {
    is_changed_.resize(blocks, 0);
    values_.resize(blocks * kBlockValues, T{});
  }

  RowStore blocks_;
  Buffer<T> values_;
  Buffer<uint8_t> is_changed_;
  Ids changed_;
};

}  // namespace widen
