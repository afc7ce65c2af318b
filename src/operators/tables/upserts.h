#pragma once

#include "operators/tables/table.h"
#include "state/keyed_rows.h"

namespace widen {

/// The last row of each key.
class Upserts {
 public:
  Upserts(Store& store, const std::string& name, const Layout& layout, std::vector<size_t> key);

  /// `rows` has exactly the layout's columns. A change that leaves a key as it was has no effect.
  Delta apply(const Batch& rows, std::span<const ChangeKind> kinds);

  KeyedRows& stored() { return stored_; }
  RowId id_limit() const { return stored_.rows().id_limit(); }
  Rows rows_between(RowId begin, RowId end);

 private:
  KeyedRows stored_;
  IdSet is_seen_;
};

}  // namespace widen
