#pragma once

#include "connectors/mysql/connection.h"

namespace widen::mysql {

/// The statement that gives the connection's user privileges.
std::string grant_statement(Connection& connection, std::string_view privileges, std::string_view on);

/// Throws RunError, with the GRANT to run, if the user could not write these tables, or create those that
/// are missing. It writes nothing.
void check_write_grants(Connection& connection, const std::string& database,
                        const std::vector<std::string>& tables);

}  // namespace widen::mysql
