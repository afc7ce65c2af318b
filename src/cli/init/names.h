#pragma once

#include "connectors/mysql/init/snowflake.h"

namespace widen::cli {

/// What a drafted query calls one member of a snowflake, and takes from it.
struct Naming {
  std::string alias;
  /// Each column that is taken, and its name in the wide table.
  std::vector<std::pair<std::string, std::string>> columns;
  /// Secrets, and what is of no use in a wide table.
  std::vector<std::string> left_out;
};

/// For each member. No two aliases are equal, and no two columns, even if case is ignored.
std::vector<Naming> choose_names(const mysql::Snowflake& snowflake);

}  // namespace widen::cli
