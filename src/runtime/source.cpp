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

Rereading Source::reread(size_t /*table*/, const std::string& /*position*/) const {
  return {.gap = "its connector cannot read it again"};
}

std::string Source::position_now(const std::string& /*position*/) const {
  throw RunError(name() + " cannot skip what it has lost");
}

}  // namespace widen
