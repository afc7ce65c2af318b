#include "connectors/clickhouse/grants.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "connectors/clickhouse/syntax.h"

namespace widen::clickhouse {

void check_grants(const Site& site) {
  const std::string database = quote_name(site.settings.database);
  std::vector<std::string> missing;
  const auto need = [&](const std::string& privilege, const std::string& on) {
    const bool is_granted = site.client.query("CHECK GRANT " + privilege + " ON " + on).at(0).at(0) == "1";
    if (!is_granted) missing.push_back(privilege);
  };
  try {
    const std::string& name = site.settings.table;
    const std::optional<StoredTable> found = site.inspect(name);
    const bool is_users = found && found->engine != "View";
    const std::string storage = site.sql_name(is_users ? name : site.storage_name(site.role()));
    need("SELECT", storage);
    need("INSERT", storage);
    if (!found) {
      need("CREATE TABLE", storage);
      need("CREATE VIEW", site.sql_name(name));
      need("TABLE ENGINE", "ReplacingMergeTree");
    }
    if (missing.empty() && site.client.query("EXISTS DATABASE " + database).at(0).at(0) == "0")
      need("CREATE DATABASE", database + ".*");
  } catch (const Refused&) {
    // It does not know CHECK GRANT.
  }
  if (missing.empty()) return;
  const std::string user = quote_name(site.settings.endpoint.username);
  std::string fix = fmt::format("GRANT SELECT, INSERT, CREATE, ALTER, DROP ON {}.* TO {};", database, user);
  if (std::ranges::count(missing, "TABLE ENGINE") > 0)
    fix += fmt::format(" GRANT TABLE ENGINE ON ReplacingMergeTree TO {};", user);
  throw RunError(
      fmt::format("the user lacks {} in ClickHouse.\n  Run {}", absl::StrJoin(missing, ", "), fix));
}

}  // namespace widen::clickhouse
