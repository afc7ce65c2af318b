#pragma once

#include "data/batch.h"
#include "state/row_id.h"

namespace widen {

struct Rows {
  Batch batch;
  Ids ids;

  size_t size() const { return ids.size(); }
};

/// What one step changed in an operator's output, net: an id occurs at most once on each side.
struct Delta {
  /// Exactly as they were once added.
  Rows removed;
  Rows added;
  /// The first `updates` rows of both sides pair up, with equal ids. No other id is on both sides.
  size_t updates = 0;
  /// It comes from a repair, not from a source.
  bool is_repair = false;
  /// The removed rows only leave the state. Rollups and targets keep them.
  bool is_expiry = false;

  bool empty() const { return removed.size() == 0 && added.size() == 0; }
};

/// 1 or 0 for each row.
using Mask = Buffer<uint8_t>;

/// Where a BOOLEAN column is true.
Mask where_true(const Column& condition);

Ids take(IdsView ids, SelectionView rows);
Rows take(const Rows& rows, SelectionView selection);
Rows slice(const Rows& rows, size_t begin, size_t count);
Rows concat(std::span<const Rows> parts);
ColumnPtr id_column(IdsView ids);

/// Keeps the marked rows. An update that loses one side becomes an addition or a removal.
Delta filter(Delta delta, const Mask& keep_removed, const Mask& keep_added);

/// Marks the updates that change any of `columns`.
Mask changed_updates(const Delta& delta, std::span<const size_t> columns);

/// Drops updates that change no column.
Delta drop_unchanged(Delta delta);

/// One delta from several that share no id.
Delta merge(std::span<const Delta> parts);

/// A set of ids that is cheap to fill and to empty.
class IdSet {
 public:
  /// Whether the id is new.
  bool insert(RowId id) {
    bits_.grow_to(id / 64 + 1, 0);
    const uint64_t bit = uint64_t{1} << (id % 64);
    const bool is_new = (bits_[id / 64] & bit) == 0;
    bits_[id / 64] |= bit;
    return is_new;
  }
  /// `members` must list all that was inserted.
  void clear(IdsView members) {
    for (const RowId id : members) bits_[id / 64] = 0;
  }

 private:
  Buffer<uint64_t> bits_;
};

}  // namespace widen
