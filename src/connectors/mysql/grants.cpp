#include "connectors/mysql/grants.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <mysqld_error.h>

#include <set>

namespace widen::mysql {
namespace {

/// The server tests a statement's privileges when it prepares it, and before it looks for the table.
unsigned error_in_preparing(Connection& connection, const std::string& statement) {
  try {
    connection.execute("PREPARE probe FROM " + connection.quote(statement));
    return 0;
  } catch (const LastingError& error) {
    return error.code;
  }
}

}  // namespace

std::string grant_statement(Connection& connection, std::string_view privileges, std::string_view on) {
  const std::string account = connection.value("SELECT CURRENT_USER()");
  const size_t at = account.rfind('@');
  return fmt::format("GRANT {} ON {} TO {}@{};", privileges, on, connection.quote(account.substr(0, at)),
                     connection.quote(account.substr(at + 1)));
}

void check_write_grants(Connection& connection, const std::string& database,
                        const std::vector<std::string>& tables) {
  std::set<std::string> missing;
  const auto need = [&](const char* privilege, const std::string& statement) {
    const unsigned code = error_in_preparing(connection, statement);
    if (code == ER_TABLEACCESS_DENIED_ERROR || code == ER_DBACCESS_DENIED_ERROR) missing.insert(privilege);
    return code;
  };
  for (const std::string& table : tables) {
    const std::string name = quote_name(database) + "." + quote_name(table);
    if (need("SELECT", "SELECT * FROM " + name) != 0) need("CREATE", "CREATE TABLE " + name + " (c INT)");
    need("INSERT", "INSERT INTO " + name + " VALUES ()");
    need("UPDATE", "UPDATE " + name + " SET c = 0");
    need("DELETE", "DELETE FROM " + name);
  }
  if (missing.empty()) return;
  throw RunError(
      fmt::format("the user lacks {} in {}.\n  Run {}", absl::StrJoin(missing, ", "), connection.name(),
                  grant_statement(connection, "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, INDEX",
                                  quote_name(database) + ".*")));
}

}  // namespace widen::mysql
