#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "connectors/relational/database.h"
#include "runtime/connector.h"

namespace widen::relational {

/// One kind of database behind the 'jdbc' connector.
struct Driver {
  /// Such as "jdbc:sqlite:".
  std::vector<std::string> url_prefixes;
  /// Throws UsageError for options or columns that it cannot take. It does not connect.
  std::function<std::unique_ptr<Database>(const TargetTable&)> make;
  /// Describes and reads its tables as dimensions, if it can.
  std::shared_ptr<Connector> dimensions;
};

/// 'connector' = 'jdbc', which picks a driver by the 'url' option.
std::unique_ptr<Connector> make_connector(std::vector<Driver> drivers);

}  // namespace widen::relational
