#include "connectors/relational/database.h"

#include "data/log.h"

namespace widen::relational {

void report_lost_index(const std::string& table, const std::string& index, const RunError& cause) {
  log::warn("the new table {} does not get the index {}: {}", table, index, cause.what());
}

}  // namespace widen::relational
