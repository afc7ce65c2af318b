#include "state/key_index.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <random>

#include "state/row_codec.h"

namespace widen {
namespace {

/// The low byte of a word that points to a long key. No short key starts with such a length.
constexpr uint64_t kLongMark = 100;

/// Random, so that no input is slow by design. Nothing stored depends on it.
const uint64_t kSeed = std::random_device()();

uint32_t hash_word(uint64_t word) {
  const UInt128 product = static_cast<UInt128>(word ^ kSeed) * 0x9E3779B97F4A7C15;
  const auto folded = static_cast<uint64_t>(product ^ (product >> 64));
  return static_cast<uint32_t>((folded * 0xD6E8FEB86659FD93) >> 32);
}

uint32_t hash_long_key(std::string_view key) {
  return static_cast<uint32_t>(XXH3_64bits_withSeed(key.data(), key.size(), kSeed));
}

/// `key` is an encoded row. Those show their own length, so the zeros added here make no two keys equal.
uint64_t word_of(std::string_view key) {
  const uint64_t mask = key.size() >= sizeof(uint64_t) ? ~uint64_t{0} : (uint64_t{1} << 8 * key.size()) - 1;
  return key.size() > sizeof(uint64_t) ? kLongMark : load<uint64_t>(key.data()) & mask;
}

/// The array may take this many places for each key, and this many in any case.
constexpr size_t kArrayPlacesOfKey = 8;
constexpr size_t kFreeArrayPlaces = size_t{1} << 20;
constexpr size_t kArrayStep = 1024;

}  // namespace

KeyIndex::KeyIndex(bool of_integers) : of_integers_(of_integers), slots_(16, {0, kEmpty}) {}

inline bool KeyIndex::is_long(uint64_t word) const { return !of_integers_ && (word & 0xFF) == kLongMark; }

/// Some rows of a batch of keys, hashed.
class KeyIndex::Probes {
 public:
  Probes(const KeyIndex& index, const Batch& keys, Selection rows)
      : rows_(std::move(rows)), words_(size()), hashes_(size()) {
    if (rows_.empty()) return;
    if (index.of_integers_) {
      const auto values = keys[0].values<uint64_t>();
      for (size_t i = 0; i < size(); ++i) words_[i] = values[rows_[i]];
    } else {
      encoded_ = encode_rows(keys);
      for (size_t i = 0; i < size(); ++i) words_[i] = word_of(key(i));
    }
    for (size_t i = 0; i < size(); ++i)
      hashes_[i] = index.is_long(word(i)) ? hash_long_key(key(i)) : hash_word(word(i));
  }

  size_t size() const { return rows_.size(); }
  uint32_t row(size_t i) const { return rows_[i]; }
  uint32_t hash(size_t i) const { return hashes_[i]; }
  uint64_t word(size_t i) const { return words_[i]; }
  std::string_view key(size_t i) const { return encoded_.text(rows_[i]); }

 private:
  Selection rows_;
  Column encoded_{Physical::String};
  Buffer<uint64_t> words_;
  Buffer<uint32_t> hashes_;
};

inline uint64_t KeyIndex::array_place(int64_t key, bool is_null) const {
  return is_null ? 0 : std::min<uint64_t>(static_cast<uint64_t>(key) - array_start_, UINT32_MAX) + 1;
}

Selection KeyIndex::find_in_array(const Batch& keys, Ids& ids) const {
  if (array_.empty() || keys.rows == 0) return row_range(0, keys.rows);
  const auto values = keys[0].values<int64_t>();
  const auto nulls = keys[0].nulls();
  const std::span<const uint32_t> array = array_;
  const std::span<RowId> found = ids;
  // No branch depends on what is read, so many cache misses are under way at once.
  for (size_t row = 0; row < found.size(); ++row)
    found[row] = array[std::min<uint64_t>(array_place(values[row], nulls[row] != 0), array.size() - 1)];
  Selection others(found.size() + 1);
  uint32_t* other = others.data();
  for (uint32_t row = 0; row < found.size(); ++row) {
    *other = row;
    other += found[row] == kEmpty ? 1 : 0;
  }
  others.resize(other - others.data());
  return others;
}

std::string_view KeyIndex::long_key(uint64_t word) const { return read_value(&long_keys_[word >> 8]); }

// GCC takes a function that only prefetches for one without effect, and drops calls that it has not inlined.
[[gnu::always_inline]] inline void KeyIndex::prefetch(const Probes& probes, size_t i) const {
  if (i + 2 * kPrefetchDistance >= probes.size()) return;
  const size_t mask = slots_.size() - 1;
  const size_t far = probes.hash(i + 2 * kPrefetchDistance);
  __builtin_prefetch(&slots_[far & mask]);
  __builtin_prefetch(&slots_[(far + 4) & mask]);
  const auto likely_id = [&](size_t later) {
    const uint32_t hash = probes.hash(later);
    const Slot first = slots_[hash & mask];
    const Slot likely = first.hash == hash ? first : slots_[(hash + 1) & mask];
    return likely.hash == hash ? likely.id : kEmpty;
  };
  const uint32_t near = likely_id(i + kPrefetchDistance);
  __builtin_prefetch(words_.data() + (near != kEmpty ? near : 0));
  if (long_keys_.empty()) return;
  if (const uint32_t next = likely_id(i + kPrefetchDistance / 2); next != kEmpty && is_long(words_[next]))
    __builtin_prefetch(&long_keys_[words_[next] >> 8]);
}

[[gnu::always_inline]] inline size_t KeyIndex::locate(const Probes& probes, size_t i) const {
  const size_t mask = slots_.size() - 1;
  const uint32_t hash = probes.hash(i);
  const uint64_t word = probes.word(i);
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot slot = slots_[at];
    if (slot.id == kEmpty) return at;
    if (slot.hash != hash) continue;
    const uint64_t held = words_[slot.id];
    if (is_long(word) ? is_long(held) && long_key(held) == probes.key(i) : held == word) return at;
  }
}

uint64_t KeyIndex::add_long_key(std::string_view key) {
  const size_t offset = long_keys_.size();
  const char* end = write_value(long_keys_.extend(kMaxLengthBytes + key.size()), key);
  long_keys_.resize(end - long_keys_.data());
  return offset << 8 | kLongMark;
}

Ids KeyIndex::find(const Batch& keys) const {
  Ids ids(keys.rows);
  const Probes probes(*this, keys, find_in_array(keys, ids));
  for (size_t i = 0; i < probes.size(); ++i) {
    prefetch(probes, i);
    const bool is_null = of_integers_ && keys[0].is_null(probes.row(i));
    const uint32_t id = is_null ? kEmpty : slots_[locate(probes, i)].id;
    ids[probes.row(i)] = id == kEmpty ? kNoId : id;
  }
  return ids;
}

/// `new_id(row)` gives a new key its id.
template <typename NewId>
Ids KeyIndex::insert_with(const Batch& keys, NewId new_id) {
  if (keys.rows == 0) return {};
  if (of_integers_ && id_limit_ == 0)
    array_start_ = keys[0].at<uint64_t>(0) - std::min<uint64_t>(keys[0].at<uint64_t>(0), kFreeArrayPlaces);
  const size_t array_limit =
      of_integers_ ? std::min<size_t>(2 * kFreeArrayPlaces + kArrayPlacesOfKey * id_limit_, UINT32_MAX) : 0;
  Ids ids(keys.rows);
  const Probes probes(*this, keys, find_in_array(keys, ids));
  const uint8_t* const nulls = of_integers_ ? keys[0].nulls().data() : nullptr;
  for (size_t i = 0; i < probes.size(); ++i) {
    const uint32_t row = probes.row(i);
    const bool is_null = nulls != nullptr && nulls[row] != 0;
    const uint64_t place = array_place(static_cast<int64_t>(probes.word(i)), is_null);
    size_t slot = 0;
    if (place >= array_limit || (used_slots_ > 0 && !is_null)) {
      if (used_slots_ * 4 >= slots_.size() * 3) double_slots();
      prefetch(probes, i);
      slot = locate(probes, i);
      ids[row] = slots_[slot].id;
      if (ids[row] != kEmpty) continue;
    }
    if (place < array_limit) {
      if (place + 1 >= array_.size()) array_.resize(place + kArrayStep, kEmpty);
      if (array_[place] == kEmpty) array_[place] = new_id(row);
      ids[row] = array_[place];
      if (array_places_.empty()) continue;
      array_places_.grow_to(id_limit_, 0);
      array_places_[ids[row]] = static_cast<uint32_t>(place);
    } else {
      ids[row] = slots_[slot].id = new_id(row);
      slots_[slot].hash = probes.hash(i);
      ++used_slots_;
      words_.resize(id_limit_);  // which leaves the memory of other ids untouched
      words_[ids[row]] = is_long(probes.word(i)) ? add_long_key(probes.key(i)) : probes.word(i);
    }
  }
  return ids;
}

Ids KeyIndex::insert(const Batch& keys, Selection& created) {
  return insert_with(keys, [&](uint32_t row) {
    created.push_back(row);
    if (free_ids_.empty()) return stored_id(id_limit_++);
    const uint32_t id = free_ids_.back();
    free_ids_.pop_back();
    return id;
  });
}

void KeyIndex::restore(const Batch& keys, IdsView ids) {
  insert_with(keys, [&](uint32_t row) {
    while (id_limit_ < ids[row]) free_ids_.push_back(stored_id(id_limit_++));
    return stored_id(id_limit_++);
  });
}

void KeyIndex::double_slots() {
  Buffer<Slot> grown(2 * slots_.size(), {0, kEmpty});
  const size_t mask = grown.size() - 1;
  for (const Slot slot : slots_) {
    if (slot.id == kEmpty) continue;
    size_t at = slot.hash & mask;
    while (grown[at].id != kEmpty) at = (at + 1) & mask;
    grown[at] = slot;
  }
  slots_ = std::move(grown);
}

bool KeyIndex::erase_from_array(uint32_t id) {
  if (array_.empty()) return false;
  if (array_places_.empty()) {
    array_places_.resize(id_limit_, 0);
    for (size_t place = 0; place < array_.size(); ++place) {
      if (array_[place] != kEmpty) array_places_[array_[place]] = static_cast<uint32_t>(place);
    }
  }
  if (id >= array_places_.size() || array_[array_places_[id]] != id) return false;
  array_[array_places_[id]] = kEmpty;
  return true;
}

void KeyIndex::erase(RowId id) {
  free_ids_.push_back(stored_id(id));
  if (erase_from_array(stored_id(id))) return;
  const uint64_t word = words_[id];
  const size_t mask = slots_.size() - 1;
  size_t hole = (is_long(word) ? hash_long_key(long_key(word)) : hash_word(word)) & mask;
  while (slots_[hole].id != id) hole = (hole + 1) & mask;
  // Later keys of the run move back, so that no tombstone is needed.
  for (size_t at = (hole + 1) & mask; slots_[at].id != kEmpty; at = (at + 1) & mask) {
    if (((at - slots_[at].hash) & mask) >= ((at - hole) & mask)) slots_[std::exchange(hole, at)] = slots_[at];
  }
  slots_[hole].id = kEmpty;
  --used_slots_;
  if (is_long(word)) dead_long_bytes_ += long_key(word).size();
  if (dead_long_bytes_ > long_keys_.size() / 2 + slots_.size()) drop_dead_long_keys();
}

void KeyIndex::drop_dead_long_keys() {
  const Buffer<char> old = std::exchange(long_keys_, {});
  for (const Slot slot : slots_) {
    if (slot.id != kEmpty && is_long(words_[slot.id]))
      words_[slot.id] = add_long_key(read_value(&old[words_[slot.id] >> 8]));
  }
  dead_long_bytes_ = 0;
}

}  // namespace widen
