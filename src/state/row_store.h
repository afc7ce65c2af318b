#pragma once

#include <functional>
#include <string>
#include <vector>

#include "state/row_codec.h"
#include "state/row_id.h"
#include "state/store.h"

namespace widen {

/// A durable array of rows, on disk but for 6 bytes a row.
///
/// It is a log of chunks. Each put or erase appends an entry (the id, then the row as one value, or NULL),
/// so a commit costs what changed. When over half of the log is dead, the live rows of its oldest chunks
/// move to the end and those chunks go; nothing older is left that their erasures would have to hide.
class RowStore final : public Durable {
 public:
  /// Reads what the store has under `name`. Without a layout, rows are plain bytes.
  RowStore(Store& store, const std::string& name, Layout layout = {});

  /// What the keys start with, of all whose names start with `name`. A zero byte ends a name.
  static std::string keys_of(const std::string& name) { return "rows/" + name; }

  size_t size() const { return live_rows_; }
  /// Above every id that has a row.
  RowId id_limit() const { return places_.size(); }
  bool contains(RowId id) const { return id < places_.size() && places_[id].exists(); }
  const Layout& layout() const { return layout_; }

  /// `row` must be padded like a Buffer.
  void put(RowId id, std::string_view row);
  void put(IdsView ids, const Batch& rows);
  /// Puts `encoded[row]`, from encode_rows(), under `ids[row]`, for each of `rows`.
  void put(IdsView ids, const Column& encoded, SelectionView rows);
  void erase(RowId id);

  [[gnu::always_inline]] void prefetch(RowId id) const {
    __builtin_prefetch(places_.data() + std::min(id, places_.size()));
  }
  /// Valid until the next commit. The id must have a row.
  std::string_view bytes(RowId id) { return read_value(address(places_[id])); }
  /// An id without a row gives NULLs. `wanted` is as for decode_rows().
  Batch get(IdsView ids, const std::vector<bool>& wanted = {});
  /// Up to `count` ids of rows, from `cursor` on. It moves the cursor.
  Ids next_ids(RowId& cursor, size_t count) const;
  /// Visits the ids of all rows, rising, some thousands at a time.
  void for_each(const std::function<void(IdsView)>& visit) const;

  void save(Transaction& transaction) override;

 private:
  struct [[gnu::packed]] Place {
    /// The low bits of its number, which tell apart the chunks that exist at one time.
    uint32_t chunk = 0;
    /// Never 0, since an entry starts with its id.
    uint16_t offset = 0;

    Place() = default;
    Place(uint64_t number, size_t at)
        : chunk(static_cast<uint32_t>(number)), offset(static_cast<uint16_t>(at)) {}
    bool exists() const { return offset != 0; }
    bool operator==(const Place& other) const { return chunk == other.chunk && offset == other.offset; }
  };

  const char* address(Place place) {
    const uint32_t index = place.chunk - static_cast<uint32_t>(first_chunk_);
    const char* start = starts_[index];
    return (start != nullptr ? start : find_chunk(first_chunk_ + index)) + place.offset;
  }
  const char* find_chunk(uint64_t chunk);
  uint64_t end_chunk() const { return first_chunk_ + starts_.size(); }
  /// Adds an entry for `id`, with room for `bytes` after the id, and returns that room and its place.
  std::pair<char*, Place> append(RowId id, size_t bytes);
  void start_chunk(size_t bytes);
  void set_place(RowId id, Place place);
  void compact(Transaction& transaction);

  std::string prefix_;
  Layout layout_;
  Buffer<Place> places_;
  size_t live_rows_ = 0;
  size_t entries_ = 0;
  size_t unsaved_entries_ = 0;

  uint64_t first_chunk_ = 1;
  /// Where each chunk lies in memory; null if the store has not been asked since the last commit.
  Buffer<const char*> starts_;
  std::vector<uint64_t> found_chunks_;
  /// The newest chunks, which the store cannot show yet: those being committed, then the unsaved.
  std::vector<std::shared_ptr<Buffer<char>>> committing_;
  std::vector<std::shared_ptr<Buffer<char>>> unsaved_;
};

}  // namespace widen
