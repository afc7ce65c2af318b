#include "state/key_index.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <random>

#include "state/row_codec.h"

namespace widen {
namespace {

/// The low byte of a word that points to a long key. No short key starts with such a length.
constexpr uint64_t kLongMark = 100;

bool is_long(uint64_t word) { return (word & 0xFF) == kLongMark; }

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

}  // namespace

struct KeyIndex::Hashed {
  explicit Hashed(const Column& column) : keys(column), words(column.size()), hashes(column.size()) {
    for (size_t row = 0; row < keys.size(); ++row) {
      const std::string_view key = keys.text(row);
      if (key.size() > sizeof(uint64_t)) {
        words[row] = kLongMark;
        hashes[row] = hash_long_key(key);
      } else {
        // Encoded rows show their own length, so the zeros added here make no two keys equal.
        words[row] = key.empty() ? 0 : load<uint64_t>(key.data()) & (~uint64_t{0} >> (64 - 8 * key.size()));
        hashes[row] = hash_word(words[row]);
      }
    }
  }

  const Column& keys;
  Buffer<uint64_t> words;
  Buffer<uint32_t> hashes;
};

KeyIndex::KeyIndex() : slots_(16, {0, kEmpty}) {}

std::string_view KeyIndex::long_key(uint64_t word) const { return read_value(&long_keys_[word >> 8]); }

inline void KeyIndex::prefetch(const Hashed& keys, size_t row) const {
  if (row + 2 * kPrefetchDistance >= keys.hashes.size()) return;
  const size_t mask = slots_.size() - 1;
  __builtin_prefetch(&slots_[keys.hashes[row + 2 * kPrefetchDistance] & mask]);
  const uint32_t hash = keys.hashes[row + kPrefetchDistance];
  const Slot likely = slots_[hash & mask];
  __builtin_prefetch(words_.data() + (likely.hash == hash && likely.id != kEmpty ? likely.id : 0));
}

inline size_t KeyIndex::locate(const Hashed& keys, size_t row) const {
  const size_t mask = slots_.size() - 1;
  const uint32_t hash = keys.hashes[row];
  const uint64_t word = keys.words[row];
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot slot = slots_[at];
    if (slot.id == kEmpty) return at;
    if (slot.hash != hash) continue;
    const uint64_t held = words_[slot.id];
    if (is_long(word) ? is_long(held) && long_key(held) == keys.keys.text(row) : held == word) return at;
  }
}

inline void KeyIndex::fill(size_t slot, const Hashed& keys, size_t row, uint32_t id) {
  slots_[slot] = {keys.hashes[row], id};
  words_[id] = is_long(keys.words[row]) ? add_long_key(keys.keys.text(row)) : keys.words[row];
  ++size_;
}

uint64_t KeyIndex::add_long_key(std::string_view key) {
  const size_t offset = long_keys_.size();
  const char* end = write_value(long_keys_.extend(kMaxLengthBytes + key.size()), key);
  long_keys_.resize(end - long_keys_.data());
  return offset << 8 | kLongMark;
}

Ids KeyIndex::find(const Column& keys) const {
  const Hashed hashed(keys);
  Ids ids(keys.size());
  for (size_t row = 0; row < ids.size(); ++row) {
    prefetch(hashed, row);
    const uint32_t id = slots_[locate(hashed, row)].id;
    ids[row] = id == kEmpty ? kNoId : id;
  }
  return ids;
}

Ids KeyIndex::insert(const Column& keys, Selection& created) {
  reserve(size_ + keys.size());
  const Hashed hashed(keys);
  Ids ids(keys.size());
  for (size_t row = 0; row < ids.size(); ++row) {
    prefetch(hashed, row);
    const size_t slot = locate(hashed, row);
    if (slots_[slot].id == kEmpty) {
      if (free_ids_.empty()) {
        words_.push_back(0);
        fill(slot, hashed, row, stored_id(words_.size() - 1));
      } else {
        fill(slot, hashed, row, free_ids_.back());
        free_ids_.pop_back();
      }
      created.push_back(static_cast<uint32_t>(row));
    }
    ids[row] = slots_[slot].id;
  }
  return ids;
}

void KeyIndex::restore(const Column& keys, IdsView ids) {
  reserve(size_ + keys.size());
  const Hashed hashed(keys);
  for (size_t row = 0; row < ids.size(); ++row) {
    for (RowId skipped = words_.size(); skipped < ids[row]; ++skipped)
      free_ids_.push_back(stored_id(skipped));
    words_.resize(ids[row] + 1, 0);
    prefetch(hashed, row);
    fill(locate(hashed, row), hashed, row, stored_id(ids[row]));
  }
}

void KeyIndex::reserve(size_t keys) {
  if (keys * 4 <= slots_.size() * 3) return;
  Buffer<Slot> grown(std::bit_ceil(keys * 4 / 3 + 1), {0, kEmpty});
  const size_t mask = grown.size() - 1;
  for (const Slot slot : slots_) {
    if (slot.id == kEmpty) continue;
    size_t at = slot.hash & mask;
    while (grown[at].id != kEmpty) at = (at + 1) & mask;
    grown[at] = slot;
  }
  slots_ = std::move(grown);
}

void KeyIndex::erase(RowId id) {
  const uint64_t word = std::exchange(words_[id], 0);
  const size_t mask = slots_.size() - 1;
  size_t hole = (is_long(word) ? hash_long_key(long_key(word)) : hash_word(word)) & mask;
  while (slots_[hole].id != id) hole = (hole + 1) & mask;
  // Later keys of the run move back, so that no tombstone is needed.
  for (size_t at = (hole + 1) & mask; slots_[at].id != kEmpty; at = (at + 1) & mask) {
    if (((at - slots_[at].hash) & mask) >= ((at - hole) & mask)) slots_[std::exchange(hole, at)] = slots_[at];
  }
  slots_[hole].id = kEmpty;
  --size_;
  free_ids_.push_back(stored_id(id));
  if (is_long(word)) dead_long_bytes_ += long_key(word).size();
  if (dead_long_bytes_ > long_keys_.size() / 2 + words_.size()) drop_dead_long_keys();
}

void KeyIndex::drop_dead_long_keys() {
  const Buffer<char> old = std::exchange(long_keys_, {});
  for (uint64_t& word : words_) {
    if (is_long(word)) word = add_long_key(read_value(&old[word >> 8]));
  }
  dead_long_bytes_ = 0;
}

}  // namespace widen
