#pragma once

#include <optional>
#include <string>

#include "connectors/mysql/connection.h"
#include "plan/table.h"

namespace widen::mysql {

/// The options of one 'mysql-cdc' table.
struct Settings {
  Endpoint endpoint;
  /// Names in a catalog, else regular expressions.
  std::string database;
  std::string table;
  std::optional<Zone> server_zone;
  std::optional<uint32_t> server_id;
  bool reads_snapshot = true;
  bool reads_binlog = true;
  size_t most_chunk_rows = 0;
};

/// Declares the options' names, and refuses any other.
void check_option_names(Options& options);
Settings read_settings(const ExternalTable& table);

}  // namespace widen::mysql
