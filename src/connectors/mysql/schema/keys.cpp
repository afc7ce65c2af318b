#include "connectors/mysql/schema/keys.h"

#include <algorithm>

namespace widen::mysql {

std::vector<UniqueKey> load_keys(Connection& connection, const TableDefinition& table,
                                 NullableKeys nullable) {
  enum { kNonUnique = 1, kName = 2, kColumn = 4, kOrder = 5 };
  std::vector<UniqueKey> keys;
  std::vector<std::string> unusable;
  for (const Connection::Row& row : connection.query("SHOW INDEX FROM " + table.name.quoted())) {
    if (keys.empty() || keys.back().name != row[kName]) keys.push_back({row[kName]});
    const std::optional<size_t> column = table.find(row[kColumn]);
    if (row[kNonUnique] == "0" && column &&
        (nullable == NullableKeys::Included || !table.columns[*column].nullable)) {
      keys.back().parts.push_back({*column, row[kOrder] == "D"});
    } else {
      unusable.push_back(row[kName]);
    }
  }
  std::erase_if(keys, [&](const UniqueKey& key) { return std::ranges::count(unusable, key.name) != 0; });
  return keys;
}

}  // namespace widen::mysql
