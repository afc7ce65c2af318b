#pragma once

#include "operators/tables/table.h"
#include "state/keyed_rows.h"

namespace widen {

/// 'order-column': drops the changes that are older than one that their key has had, deletes included.
///
/// Of equals the later wins, with one exception. A delete carries the order of the row that it deleted,
/// so that very row, sent again by an export, ties with it. It must not come back.
class OrderFilter {
 public:
  /// `key` and `order` are among the columns of `schema`.
  OrderFilter(const Setup& setup, const Schema& schema, plan::Columns key, size_t order);

  SourceChanges apply(const SourceChanges& changes);
  void forget(const Batch& keys);
  void report(Report& report, const std::string& table) const;

 private:
  plan::Columns key_;
  size_t order_;
  /// For each key ever seen: the key, the highest order, that row's hash, and whether it was deleted.
  KeyedRows latest_;
  uint64_t ignored_ = 0;
};

}  // namespace widen
