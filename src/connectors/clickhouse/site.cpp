#include "connectors/clickhouse/site.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "connectors/clickhouse/mark.h"
#include "connectors/clickhouse/syntax.h"

namespace widen::clickhouse {

std::string Site::sql_name(const std::string& table) const {
  return quote_name(settings.database) + '.' + quote_name(table);
}

std::optional<StoredTable> Site::inspect(const std::string& table) const {
  return clickhouse::inspect(client, settings.database, table);
}

Role Site::role() const { return {part_of(target), target.shadow}; }

std::string Site::storage_name(Role role) const {
  return fmt::format("_widen{}{}_{}", role.part == 0 ? "" : fmt::format("Dim{}", role.part),
                     role.shadow == 0 ? "" : fmt::format("Next{}", role.shadow), settings.table);
}

std::vector<Role> Site::stored_roles() const {
  static const RE2 kPrefix(R"(^_widen(?:Dim(\d{1,9}))?(?:Next(\d{1,20}))?_)");
  std::vector<Role> roles;
  for (const auto& row : client.query(
           fmt::format("SELECT name, comment FROM system.tables WHERE database = {} AND endsWith(name, {})",
                       quote_text(settings.database), quote_text("_" + settings.table)))) {
    std::string part;
    std::string shadow;
    if (!RE2::PartialMatch(row.at(0), kPrefix, &part, &shadow) || !read_mark(row.at(1))) continue;
    const Role role{std::stoul("0" + part), std::stoull("0" + shadow)};
    if (storage_name(role) == row[0]) roles.push_back(role);
  }
  return roles;
}

void Site::drop(Role role) const {
  change(storage_name(role), "DROP TABLE IF EXISTS " + sql_name(storage_name(role)));
}

}  // namespace widen::clickhouse
