#include "runtime/target.h"

#include <fmt/core.h>

#include <stdexcept>

#include "data/error.h"

namespace widen {
namespace {

class NoTarget final : public Target {
 public:
  void check() override {}
  void open(const Writer& /*writer*/) override {}
  bool keeps_rows() const override { return false; }
  std::string deliver(std::span<const TargetChanges> /*steps*/) override { return ""; }
  Abilities abilities() override { return {.forgets = true}; }
};

}  // namespace

std::unique_ptr<Target> no_target() { return std::make_unique<NoTarget>(); }

Claim claim_table(const std::string& table, const std::optional<Ownership>& recorded, const Writer& writer) {
  if (writer.takes_over) return recorded ? Claim::TakeOver : Claim::Replace;
  const auto refuse = [&](std::string_view cause, std::string_view fix) {
    return NotOurs(fmt::format(
        "cannot write {}: {}.\n  {}, or let this state take the table over with `widen verify --repair` or "
        "`widen rebuild`.",
        table, cause, fix));
  };
  if (!recorded) {
    if (writer.confirmed_version == 0) return Claim::Replace;
    throw refuse("this state has written rows to it, but the table is gone", "Restore the table");
  }
  if (recorded->state_id != writer.state_id) {
    if (recorded->throwaway && writer.confirmed_version == 0) return Claim::Replace;
    throw refuse("another state folder wrote it", "Run with that folder (--state)");
  }
  if (recorded->version >= writer.next_version && !writer.throwaway)
    throw refuse("it is newer than this state, which may be a restored backup", "Run with the newest state");
  if (recorded->version < writer.confirmed_version) {
    throw refuse("it has lost rows that it had confirmed, and may be a restored backup",
                 "Restore the newest table");
  }
  return Claim::Resume;
}

void Target::rewrite(const std::function<Batch()>& /*next*/) {
  throw std::logic_error("a target that cannot rewrite its rows was asked to");
}

void Target::read_rows(const std::function<void(const Batch&)>& /*visit*/) {
  throw std::logic_error("a target that cannot be read was asked to");
}

void Target::publish() { throw std::logic_error("a target without shadows was asked to publish one"); }

}  // namespace widen
