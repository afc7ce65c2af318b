#pragma once

#include <string>
#include <vector>

#include "plan/table.h"

namespace widen::clickhouse {

enum class Compression { UnlessLocal, Lz4, None };

struct Endpoint {
  /// http or https, with no secret in it.
  std::string url;
  std::string username;
  std::string password;
  /// Empty for the system's authorities.
  std::string ca_file;
  Compression compression = Compression::UnlessLocal;
};

struct Settings {
  Endpoint endpoint;
  std::string database;
  std::string table;
  /// Expressions in ClickHouse's SQL.
  std::vector<std::string> order_by;
  std::vector<std::string> partition_by;
  bool joins_on_read = false;

  bool is_shaped() const { return !order_by.empty() || !partition_by.empty(); }
};

void declare_options(Options& options);
Settings read_settings(const ExternalTable& table);
/// 0, unless it is a dimension of a JoinedView.
size_t part_of(const TargetTable& target);
/// 'order-by' and 'partition-by' are only for the facts.
Settings settings_of_part(const TargetTable& target);

}  // namespace widen::clickhouse
