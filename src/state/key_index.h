#pragma once

#include "data/column.h"
#include "state/row_id.h"

namespace widen {

/// Gives each distinct key a dense id, in memory. Keys are strings from encode_rows(), and are
/// looked up a column at a time, so that their cache misses overlap.
class KeyIndex {
 public:
  KeyIndex();

  /// kNoId for a key that is not here.
  Ids find(const Column& keys) const;
  /// Gives new keys an id, and adds the row where each first occurs to `created`.
  Ids insert(const Column& keys, Selection& created);
  /// A later insert() may hand out the id again.
  void erase(RowId id);
  /// Puts keys back under the ids that they had. Ids must rise from call to call.
  void restore(const Column& keys, IdsView ids);
  void reserve(size_t keys);

 private:
  static constexpr uint32_t kEmpty = UINT32_MAX;

  struct Slot {
    uint32_t hash;
    uint32_t id;
  };
  struct Hashed;

  std::string_view long_key(uint64_t word) const;
  void prefetch(const Hashed& keys, size_t row) const;
  /// The slot of the key, or the empty one where it would go.
  size_t locate(const Hashed& keys, size_t row) const;
  void fill(size_t slot, const Hashed& keys, size_t row, uint32_t id);
  uint64_t add_long_key(std::string_view key);
  void drop_dead_long_keys();

  /// Linear probing, at most three quarters full.
  Buffer<Slot> slots_;
  size_t size_ = 0;
  /// For each id, its key if that fits in eight bytes, or else where the key lies in `long_keys_`.
  Buffer<uint64_t> words_;
  Buffer<char> long_keys_;
  size_t dead_long_bytes_ = 0;
  Buffer<uint32_t> free_ids_;
};

}  // namespace widen
