#include <fmt/core.h>

#include "plan/prune.h"
#include "upkeep/checking/comparison.h"
#include "upkeep/checking/findings.h"
#include "upkeep/checking/jobs.h"
#include "upkeep/checking/recomputation.h"

namespace widen::upkeep {
namespace {

class Verification {
 public:
  Verification(Workshop& workshop, bool repairs)
      : workshop_(workshop), plan_(workshop.plan()), repairs_(repairs) {}

  Verdict run() {
    workshop_.total = plan_.sources.size() + 2 * plan_.targets.size();
    std::vector<Correction> corrections;
    for (size_t source = 0; source < plan_.sources.size() && !workshop_.fitted.is_throwaway;
         ++source, ++workshop_.done)
      check_source(source, corrections);
    for (size_t target = 0; target < plan_.targets.size(); ++target) choose_method(target);

    if (!recomputed_.empty()) {
      Recomputation recomputation(workshop_, recomputed_, std::move(corrections));
      workshop_.done += plan_.targets.size();
      let_changes_arrive();
      for (const auto& [target, keys] : recomputed_) compare(target, keys, recomputation.rows_of(target));
    }
    for (const auto& entry : from_state_) {
      workshop_.on_engine([&] { workshop_.touched_targets.emplace(entry); });
      compare(entry.first, entry.second, workshop_.rows_of(entry.first));
    }
    verdict_.findings.ended = std::chrono::system_clock::now();
    return std::move(verdict_);
  }

 private:
  void note(std::string text) { verdict_.findings.notes.push_back(std::move(text)); }

  void check_source(size_t number, std::vector<Correction>& corrections) {
    const plan::Source& source = plan_.sources[number];
    if (source.traits.on_demand) return;
    if (source.table.key.empty()) {
      std::function<Rereading()> reread;
      workshop_.on_engine([&] { reread = workshop_.rereading_of(number); });
      workshop_.through_outages(source.table.name, [&] { gaps_[number] = gap_of(source.table, reread()); });
      return;
    }
    const size_t earlier = corrections.size();
    while (!check_table(workshop_, number, {}, verdict_.findings, repairs_ ? nullptr : &corrections))
      corrections.resize(earlier);
  }

  void choose_method(size_t number) {
    const plan::Target& target = plan_.targets[number];
    const TargetTable& table = target.table;
    Abilities& abilities = abilities_[number];
    workshop_.through_outages(
        table.name, [&] { abilities = lone_target(table, workshop_.make_connectors)->abilities(); });
    // Versions may be sent any number of times, so that no comparison is needed.
    if (!abilities.reads && table.has_versions && repairs_) verdict_.mendable.insert(number);
    if (!abilities.reads) return note(table.name + " cannot be read back, so it is not checked");
    if (std::holds_alternative<plan::Hold>(plan_.nodes[target.node].operation) && !table.rewritten)
      return note(table.name + " keeps its rows as they were sent, so it is not checked");
    bool is_behind = false;
    workshop_.on_engine([&] { is_behind = table.rewritten && workshop_.engine.has_changed_rows(); });
    if (is_behind) return note(table.name + " is written anew when this run ends, so it is not checked");

    const auto reads_clock = [&](size_t c) {
      return workshop_.fitted.arrangement.identities[target.node].columns[c].reads_clock;
    };
    const plan::Columns compared = workshop_.comparable_columns(number);
    const plan::Columns key = table.hidden_key || !target.takes_changes ? plan::Columns() : table.key;
    std::string obstacle =
        std::ranges::any_of(key, reads_clock) ? "its key depends on when rows arrived" : "";
    for (const size_t source : plan::sources_of(plan_, target.node)) {
      if (!gaps_[source].empty()) obstacle = gaps_[source];
    }
    if (workshop_.has_dropped_facts(number)) obstacle = "the TTL drops its facts";
    if (obstacle.empty()) {
      recomputed_.emplace(number, RowKeys(table, key, compared));
    } else if (plan::can_list(plan_, target.node,
                              [&](plan::NodeId log) { return plan_.nodes[log].fetched; })) {
      from_state_.emplace(number, RowKeys(table, key, compared));
      note(fmt::format("{} is compared with the state, not with the sources: {}", table.name, obstacle));
    } else {
      note(
          fmt::format("{} is not checked, since the state does not hold its rows: {}", table.name, obstacle));
    }
  }

  /// Lookups and snapshots have just been read as they are now. Once the run has too, what was newer is
  /// touched.
  void let_changes_arrive() {
    if (workshop_.is_frozen) return;
    for (const auto& entry : gaps_) workshop_.catch_up(entry.first);
    std::vector<size_t> refreshes;
    workshop_.on_engine([&] {
      for (const auto& lookup : workshop_.engine.lookups()) refreshes.push_back(lookup->refresh_soon());
    });
    for (size_t i = 0; i < refreshes.size(); ++i)
      workshop_.wait_until([&] { return workshop_.engine.lookups()[i]->has_refreshed(refreshes[i]); });
    workshop_.wait_until([&] { return workshop_.engine.is_settled(); });
  }

  void compare(size_t number, const RowKeys& keys, const Listing& expected) {
    const plan::Target& target = plan_.targets[number];
    Findings::Table found{target.table.name};
    uint64_t strangers = 0;
    workshop_.deliver(number);
    found.rows = compare_target(workshop_, target.table, keys, expected, [&](const TargetChanges& all) {
      TargetChanges difference;
      workshop_.on_engine([&] { difference = workshop_.touched_targets.at(number).untouched(all); });
      if (workshop_.has_dropped_facts(number)) difference.deleted = {};
      if (abilities_[number].is_shared) strangers += std::exchange(difference.deleted, {}).rows;
      tally(difference, target.table, keys.compared(), found);
    });
    workshop_.on_engine([&] { workshop_.touched_targets.erase(number); });
    if (strangers > 0)
      note(fmt::format(
          "{} has {} rows that its query does not give. Others may write it too, so they are no difference",
          found.name, strangers));
    if (found.differences() > 0 && workshop_.is_in_run && goes_by_value(target, abilities_[number])) {
      verdict_.has_others = true;
      note(found.name + " has no key, so it can be mended only while the run is stopped");
    } else if (found.differences() > 0 &&
               (target.table.rewritten || can_be_mended(target, abilities_[number]))) {
      verdict_.mendable.insert(number);
    } else if (found.differences() > 0) {
      verdict_.has_others = true;
      note(found.name + " can only be appended to, so it cannot be mended");
    }
    verdict_.findings.tables.push_back(std::move(found));
    ++workshop_.done;
  }

  Workshop& workshop_;
  const plan::Plan& plan_;
  bool repairs_;
  Verdict verdict_;
  /// For the sources that are logs.
  std::map<size_t, std::string> gaps_;
  std::map<size_t, Abilities> abilities_;
  std::map<size_t, RowKeys> recomputed_;
  std::map<size_t, RowKeys> from_state_;
};

}  // namespace

Verdict verify(Workshop& workshop, bool repairs) { return Verification(workshop, repairs).run(); }

}  // namespace widen::upkeep
