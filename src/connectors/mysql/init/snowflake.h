#pragma once

#include <vector>

#include "connectors/mysql/schema/table.h"
#include "plan/table.h"

namespace widen::mysql {

/// A fact table, and the tables that its references lead to.
struct Snowflake {
  struct Member {
    TableDefinition table;
    // The facts have none of these.
    /// The member that refers to it, and by which columns.
    size_t referrer = 0;
    std::vector<std::string> references;
    /// What those equal: a unique key of `table`.
    std::vector<std::string> key;
    bool is_primary_key = true;
    /// There is no foreign key, only a name such as customer_id.
    bool is_guessed = false;
  };

  /// The facts come first, and a member after its referrer.
  std::vector<Member> members;
  /// Each reference that was not followed, with the reason.
  std::vector<std::string> left_out;
};

/// `facts` is a table of a 'mysql-cdc' catalog. A table is joined by each of the shortest ways to it.
Snowflake find_snowflake(ExternalTable facts);

}  // namespace widen::mysql
