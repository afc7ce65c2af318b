#pragma once

#include <string>

#include "connectors/mysql/connection.h"
#include "plan/table.h"

namespace widen::mysql {

struct JdbcUrl {
  Endpoint endpoint;
  std::string database;
};

/// From the options 'url', 'username' and 'password'. Throws UsageError.
JdbcUrl read_jdbc_url(const ExternalTable& table);

}  // namespace widen::mysql
