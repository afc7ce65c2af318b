#include "state/row_store.h"

#include "data/error.h"

namespace widen {
namespace {

/// Calls `visit(id, offset of its value)` for each entry.
template <typename Visit>
void for_each_entry(std::string_view chunk, Visit visit) {
  for (const char* at = chunk.begin(); at < chunk.end(); at = read_value(at + sizeof(uint32_t)).end()) {
    visit(load<uint32_t>(at), at + sizeof(uint32_t) - chunk.begin());
  }
}

}  // namespace

void throw_too_many_rows() {
  throw RunError(
      "a table has more than 4 billion rows, which is the most that one pipeline stores. Split the pipeline");
}

// Packing a Place into a register for a call would wait for all earlier stores.
[[gnu::always_inline]] inline void RowStore::set_place(RowId id, Place place) {
  if (id >= places_.size()) {
    if (id > places_.size()) places_.resize(id, {});
    places_.push_back(place);
  } else {
    live_rows_ -= std::exchange(places_[id], place).exists() ? 1 : 0;
  }
  live_rows_ += place.exists() ? 1 : 0;
}

RowStore::RowStore(Store& store, const std::string& name, Layout layout)
    : Durable(store), prefix_(keys_of(name) + '\0'), layout_(std::move(layout)) {
  store.scan(prefix_, [&](std::string_view key, std::string_view chunk) {
    const uint64_t number = number_of_key(key);
    if (starts_.empty()) first_chunk_ = number;
    if (number != end_chunk()) store.throw_damaged(key);
    starts_.push_back(nullptr);
    for_each_entry(chunk, [&](RowId id, size_t offset) {
      set_place(id, is_null_value(&chunk[offset]) ? Place() : Place(number, offset));
      ++entries_;
    });
  });
}

void RowStore::start_chunk(size_t bytes) {
  unsaved_.push_back(std::make_shared<Buffer<char>>());
  unsaved_.back()->reserve(bytes);
  starts_.push_back(unsaved_.back()->data());
  store().add_unsaved_bytes(bytes);
}

[[gnu::always_inline]] inline std::pair<char*, RowStore::Place> RowStore::append(RowId id, size_t bytes) {
  bytes += sizeof(uint32_t);
  if (unsaved_.empty() || unsaved_.back()->size() + bytes > kChunkBytes) [[unlikely]] {
    start_chunk(std::max(bytes, kChunkBytes));
  }
  Buffer<char>& chunk = *unsaved_.back();
  const Place place(end_chunk() - 1, chunk.size() + sizeof(uint32_t));
  ++entries_;
  ++unsaved_entries_;
  char* const entry = chunk.extend(bytes);
  widen::store(entry, stored_id(id));
  return {entry + sizeof(uint32_t), place};
}

void RowStore::put(RowId id, std::string_view row) {
  const auto [to, place] = append(id, row.size() + (row.size() < kLongLength ? 1 : kMaxLengthBytes));
  set_place(id, place);
  write_value(to, row);
}

void RowStore::put(IdsView ids, const Column& encoded, SelectionView rows) {
  const char* const bytes = encoded.bytes().data();
  const uint32_t* const offsets = encoded.offsets().data();
  RowId highest = 0;
  for (const uint32_t row : rows) highest = std::max(highest, ids[row]);
  if (!rows.empty()) places_.grow_to(size_t{stored_id(highest)} + 1, {});
  Place* const places = places_.data();

  for (size_t i = 0; i < rows.size();) {
    // After the one that finds or starts a chunk, the rows that fit in it, with nothing but locals to update.
    put(ids[rows[i]], encoded.text(rows[i]));
    const size_t first = ++i;
    const uint64_t number = end_chunk() - 1;
    char* const start = unsaved_.back()->data();
    char* to = unsaved_.back()->end();
    size_t new_rows = 0;
    for (; i < rows.size(); ++i) {
      const std::string_view row(bytes + offsets[rows[i]], bytes + offsets[rows[i] + 1]);
      if (to - start + sizeof(uint32_t) + kMaxLengthBytes + row.size() > kChunkBytes) break;
      __builtin_prefetch(places + ids[rows[std::min(i + kPrefetchDistance, rows.size() - 1)]]);
      const RowId id = ids[rows[i]];
      widen::store(to, static_cast<uint32_t>(id));
      to += sizeof(uint32_t);
      new_rows += std::exchange(places[id], Place(number, to - start)).exists() ? 0 : 1;
      to = write_value(to, row);
    }
    unsaved_.back()->resize(to - start);
    live_rows_ += new_rows;
    entries_ += i - first;
    unsaved_entries_ += i - first;
  }
}

void RowStore::put(IdsView ids, const Batch& rows) { put(ids, encode_rows(rows), row_range(0, ids.size())); }

void RowStore::erase(RowId id) {
  if (!contains(id)) return;
  *append(id, 1).first = static_cast<char>(kNullLength);
  set_place(id, {});
}

const char* RowStore::find_chunk(uint64_t chunk) {
  found_chunks_.push_back(chunk);
  return starts_[chunk - first_chunk_] = store().get_trusted(numbered_key(prefix_, chunk)).data();
}

Batch RowStore::get(IdsView ids, const std::vector<bool>& wanted) {
  // Each loop has one likely cache miss a row, and no branch that depends on it.
  Buffer<Place> places(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) places[i] = ids[i] < places_.size() ? places_[ids[i]] : Place();
  Buffer<const char*> rows(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) rows[i] = places[i].exists() ? address(places[i]) : nullptr;
  return decode_rows(rows, layout_, wanted);
}

Ids RowStore::next_ids(RowId& cursor, size_t count) const {
  Ids ids;
  for (; cursor < id_limit() && ids.size() < count; ++cursor) {
    if (contains(cursor)) ids.push_back(cursor);
  }
  return ids;
}

void RowStore::for_each(const std::function<void(IdsView)>& visit) const {
  constexpr size_t kRowsAtOnce = 8192;
  RowId cursor = 0;
  for (Ids ids; !(ids = next_ids(cursor, kRowsAtOnce)).empty();) visit(ids);
}

void RowStore::save(Transaction& transaction) {
  for (const uint64_t chunk : found_chunks_) starts_[chunk - first_chunk_] = nullptr;
  found_chunks_.clear();
  std::fill_n(starts_.end() - unsaved_.size() - committing_.size(), committing_.size(), nullptr);
  compact(transaction);
  for (size_t i = 0; i < unsaved_.size(); ++i) {
    transaction.put(numbered_key(prefix_, end_chunk() - unsaved_.size() + i), unsaved_[i]);
  }
  committing_ = std::exchange(unsaved_, {});
  unsaved_entries_ = 0;
}

void RowStore::compact(Transaction& transaction) {
  // Reading four old entries for each new one outruns the garbage, and keeps a commit's cost in
  // proportion to its changes.
  constexpr size_t kSlackEntries = 1024;
  const size_t budget = 4 * unsaved_entries_;
  const uint64_t saved_end = end_chunk() - unsaved_.size();
  uint64_t number = first_chunk_;
  for (size_t read = 0; number < saved_end && read < budget && entries_ > 2 * live_rows_ + kSlackEntries;
       ++number) {
    std::string key = numbered_key(prefix_, number);
    const std::string_view chunk = store().get_trusted(key);
    for_each_entry(chunk, [&](RowId id, size_t /*offset*/) { prefetch(id); });
    for_each_entry(chunk, [&](RowId id, size_t offset) {
      if (places_[id] == Place(number, offset)) put(id, read_value(&chunk[offset]));
      --entries_;
      ++read;
    });
    transaction.erase(std::move(key));
  }
  if (number == first_chunk_) return;
  const size_t kept = end_chunk() - number;
  std::copy_n(starts_.end() - kept, kept, starts_.begin());
  starts_.resize(kept);
  first_chunk_ = number;
}

}  // namespace widen
