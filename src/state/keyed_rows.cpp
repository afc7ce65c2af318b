#include "state/keyed_rows.h"

namespace widen {

KeyedRows::KeyedRows(Store& store, const std::string& name, const Layout& layout,
                     std::vector<size_t> key_columns)
    : rows_(store, name, layout),
      key_columns_(std::move(key_columns)),
      index_(key_columns_.size() == 1 && layout[key_columns_[0]] == Physical::Int64) {
  rows_.for_each([&](IdsView ids) { index_.restore(select_columns(get_keys(ids), key_columns_), ids); });
}

KeyedRows::KeyedRows(Store& store, const std::string& name, const Layout& layout)
    : KeyedRows(store, name, layout, column_range(0, layout.size())) {}

Ids KeyedRows::intern(const Batch& keys, Selection& created) {
  Ids ids = index_.insert(keys, created);
  if (!created.empty()) rows_.put(ids, encode_rows(keys), created);
  return ids;
}

void KeyedRows::erase(RowId id) {
  rows_.erase(id);
  index_.erase(id);
}

Batch KeyedRows::get_keys(IdsView ids) {
  std::vector<bool> wanted(rows_.layout().size());
  for (const size_t column : key_columns_) wanted[column] = true;
  return rows_.get(ids, wanted);
}

}  // namespace widen
