#include "runtime/source.h"

#include <fmt/core.h>

#include "data/error.h"

namespace widen {

void stop_at(const std::string& table, const BadRecord& record) {
  throw RunError(fmt::format(
      "bad record in {}, at {}{}: {}\n"
      "  Nothing is lost: the next run starts at this record. To set such records aside and go on,\n"
      "  add 'errors.dead-letter' = 'PATH' to the table.",
      table, record.position, record.column.empty() ? "" : ", column " + record.column, record.cause));
}

}  // namespace widen
