#pragma once

#include "operators/tables/upserts.h"

namespace widen {

/// The rows that a server has given for the keys that a join has asked for. An answer is a change like any
/// other, so one that differs from the last repairs the join's facts, and one that is the same does nothing.
///
/// A version that the server no longer has stays: only a delete ends its validity.
class Cache final : public Operator {
 public:
  Cache(const Setup& setup, const plan::Cache& spec);

  Delta apply(std::span<const Delta* const> /*inputs*/) override { return {}; }
  Batch fetch(IdsView ids) override { return rows_.stored().rows().get(ids); }
  RowId id_limit() const override { return rows_.id_limit(); }
  Rows rows_between(RowId begin, RowId end) override { return rows_.rows_between(begin, end); }

  /// Change `i` answers the key in row `key_rows[i]`.
  Delta answer(const Batch& keys, const SourceChanges& changes, SelectionView key_rows);
  /// `versions` are the ids of those keys' rows, if all versions are kept.
  Delta evict(const Batch& keys, IdsView versions);

 private:
  Batch as_rows(const Batch& keys, const SourceChanges& changes) const;
  Delta erase(IdsView ids);

  const plan::Node& node_;
  bool all_versions_;
  bool has_times_;
  size_t time_column_;
  Upserts rows_;
};

}  // namespace widen
