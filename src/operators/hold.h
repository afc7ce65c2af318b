#pragma once

#include <absl/container/btree_set.h>

#include <functional>

#include "operators/operator.h"
#include "state/durable_array.h"

namespace widen {

/// Stands before an append-only target, which cannot take a row back. Its output comes from release().
class Hold final : public Operator {
 public:
  Hold(const Setup& setup, const plan::Hold& spec);

  Delta apply(std::span<const Delta* const> inputs) override;
  Batch fetch(IdsView ids) override { return input_.fetch(ids); }
  RowId id_limit() const override { return entries_.limit(); }
  /// Released or not.
  Rows rows_between(RowId begin, RowId end) override;
  void report(Report& report) override { report.waiting_rows += queue_.size(); }

  bool has_due(int64_t watermark) const { return !queue_.empty() && queue_.begin()->first <= watermark; }
  /// Up to `rows` rows whose time has come, the earliest first. Each is released once.
  Delta release(int64_t watermark, size_t rows);

  /// Changes to rows that were released already: the new row, or the old one if it is gone.
  std::vector<Batch> take_late() { return std::exchange(late_, {}); }

  /// Gives all rows, released or not, a batch at a time and then an empty batch.
  std::function<Batch()> all_rows(size_t rows_at_once);

 private:
  Delta expire(const Rows& rows);

  enum class Status : uint64_t { Absent, Held, Released };
  struct Entry {
    Status status;
    int64_t due;
  };

  const plan::Hold& spec_;
  Operator& input_;
  DurableArray<Entry> entries_;
  absl::btree_set<std::pair<int64_t, RowId>> queue_;
  std::vector<Batch> late_;
};

}  // namespace widen
