#pragma once

#include "data/batch.h"
#include "state/row_id.h"

namespace widen {

/// Gives each distinct key a dense id, in memory. Keys are rows, and are looked up a batch at a time, so that
/// their cache misses overlap.
///
/// Most keys are counters. Integers that lie close together index an array, and the rest are hashed.
class KeyIndex {
 public:
  /// `of_integers`: a key is one integer.
  explicit KeyIndex(bool of_integers);

  /// kNoId for a key that is not here.
  Ids find(const Batch& keys) const;
  /// Gives new keys an id, and adds the row where each first occurs to `created`.
  Ids insert(const Batch& keys, Selection& created);
  /// A later insert() may hand out the id again.
  void erase(RowId id);
  /// Puts keys back under the ids that they had. Ids must rise from call to call.
  void restore(const Batch& keys, IdsView ids);

 private:
  static constexpr uint32_t kEmpty = UINT32_MAX;

  struct Slot {
    uint32_t hash;
    uint32_t id;
  };
  class Probes;

  /// Where a key would be in the array, which may be past its end.
  uint64_t array_place(int64_t key, bool is_null) const;
  /// Fills in the ids that the array has, and returns the other rows.
  Selection find_in_array(const Batch& keys, Ids& ids) const;
  template <typename NewId>
  Ids insert_with(const Batch& keys, NewId new_id);

  bool is_long(uint64_t word) const;
  std::string_view long_key(uint64_t word) const;
  void prefetch(const Probes& probes, size_t i) const;
  /// The slot of the key, or the empty one where it would go.
  size_t locate(const Probes& probes, size_t i) const;
  void double_slots();
  bool erase_from_array(uint32_t id);
  uint64_t add_long_key(std::string_view key);
  void drop_dead_long_keys();

  bool of_integers_;
  /// The ids of NULL, and of the integers from `array_start_` on. Such an integer may be in the slots
  /// instead. The last place is always empty.
  Buffer<uint32_t> array_;
  uint64_t array_start_ = 0;
  /// For each id, its place in the array. Only erase() needs that, so it is empty until the first.
  Buffer<uint32_t> array_places_;
  /// Linear probing, at most three quarters full.
  Buffer<Slot> slots_;
  size_t used_slots_ = 0;
  /// For each id in the slots, its key if that fits in eight bytes, or else where it lies in `long_keys_`.
  Buffer<uint64_t> words_;
  Buffer<char> long_keys_;
  size_t dead_long_bytes_ = 0;
  size_t id_limit_ = 0;
  Buffer<uint32_t> free_ids_;
};

}  // namespace widen
