#include "runtime/target.h"

#include <fmt/core.h>

#include <stdexcept>

#include "data/error.h"

namespace widen {

Claim claim_table(const std::string& table, const std::optional<Ownership>& recorded, const Writer& writer) {
  const auto refuse = [&](std::string_view cause, std::string_view fix) {
    return RunError(fmt::format("cannot write {}: {}.\n  {}", table, cause, fix));
  };
  constexpr std::string_view kStartOver = "rebuild it: drop the table, and run with a new --state folder.";
  if (!recorded) {
    if (writer.confirmed_version == 0) return Claim::Replace;
    throw refuse("this state has written rows to it, but the table is gone",
                 "Restore the table, or rebuild it: run with a new --state folder.");
  }
  if (recorded->state_id != writer.state_id) {
    if (recorded->throwaway && writer.confirmed_version == 0) return Claim::Replace;
    throw refuse("another state folder wrote it",
                 fmt::format("Run with that folder (--state), or {}", kStartOver));
  }
  if (recorded->version >= writer.next_version && !writer.throwaway) {
    throw refuse("it is newer than this state, which may be a restored backup",
                 fmt::format("Run with the newest state, or {}", kStartOver));
  }
  if (recorded->version < writer.confirmed_version) {
    throw refuse("it has lost rows that it had confirmed, and may be a restored backup",
                 fmt::format("Restore the newest table, or {}", kStartOver));
  }
  return Claim::Resume;
}

void Target::rewrite(const std::function<Batch()>& /*next*/) {
  throw std::logic_error("a target that cannot rewrite its rows was asked to");
}

}  // namespace widen
