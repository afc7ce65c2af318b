#include "upkeep/fitting/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace widen::upkeep {
namespace {

using Positions = std::map<std::string, std::string>;

bool can_be_read_again(const plan::Plan& plan) {
  return std::ranges::all_of(
      plan.sources, [](const plan::Source& source) { return source.traits.finite && source.traits.is_file; });
}

/// The name of a feed, less that of the table that it ends with.
std::string reader_of(const Feed& feed, const plan::Plan& plan) {
  const std::string name = feed.source->name();
  size_t length = name.size();
  for (const size_t source : feed.tables) {
    const std::string& table = plan.sources[source].table.name;
    if (name.ends_with(table)) length = std::min(length, name.size() - table.size());
  }
  return name.substr(0, length);
}

class Fitter {
 public:
  Fitter(const FitRequest& request, const Store* store) : request_(request), store_(store) {}

  Fitted run() {
    const std::optional<Manifest> stored = store_ != nullptr ? load_manifest(*store_) : std::nullopt;
    before_ = stored.value_or(Manifest());
    until_caught_up_ = request_.until_caught_up.value_or(!stored || stored->until_caught_up);
    // A table's position is that of its feed, which is known only once the table is planned.
    for (Positions positions = positions_of(before_);;) {
      Fitted fitted = fit_at(positions, !stored);
      Positions found = positions_of(fitted.arrangement.manifest, fitted.copied_positions);
      if (std::ranges::all_of(found, [&](const auto& entry) { return positions.contains(entry.first); }))
        return fitted;
      positions.merge(found);
    }
  }

 private:
  std::string position_at(const std::string& key) const {
    return std::string(store_ == nullptr || key.empty() ? "" : store_->get(key).value_or(""));
  }

  Positions positions_of(const Manifest& manifest, const Positions& copied = {}) const {
    Positions positions;
    for (const SourceRecord& source : manifest.sources) {
      const std::string& key = source.position_key;
      std::string position = copied.contains(key) ? copied.at(key) : position_at(key);
      if (!position.empty()) positions.emplace(source.table, std::move(position));
    }
    return positions;
  }

  Fitted fit_at(const Positions& positions, bool may_be_of_format_1) {
    Fitted fitted{request_.make_connectors()};
    Dispatcher dispatcher(fitted.connectors);
    const plan::Request request{request_.file, until_caught_up_, positions};
    const Draft draft(plan::make_plan(*request_.statements, request, dispatcher));
    fitted.is_throwaway = !request_.keeps_state && can_be_read_again(draft.plan);
    if (fitted.is_throwaway) {
      store_ = nullptr;
      before_ = {};
    }
    std::optional<Draft> earlier;
    try {
      if (request_.earlier_statements)
        earlier.emplace(plan::make_plan(*request_.earlier_statements, request, dispatcher));
    } catch (const UsageError&) {
      // Its targets stay as they are until they are replaced.
    }
    if (may_be_of_format_1 && store_ != nullptr && store_->get("plan"))
      adopt_format_1(draft, fitted.connectors);

    const Probe probe{
        [&](const TargetTable& table) { return lone_target(table, request_.make_connectors)->abilities(); },
        [&](const plan::Source& source) { return gap_at_position(source.table, dispatcher); }};
    fitted.before = before_;
    fitted.arrangement = arrange(draft, earlier ? &*earlier : nullptr, before_, request_.orders, probe);
    fitted.arrangement.manifest.until_caught_up = until_caught_up_;
    connect_all(fitted);
    if (may_be_of_format_1 && !before_.targets.empty() && !fits_format_1_) {
      // The columns may be others at the stored positions.
      if (positions.empty() && !positions_of(before_).empty()) return fitted;
      throw UsageError(
          {},
          fmt::format(
              "the queries or their columns have changed since an earlier widen wrote the state in {}",
              store_->folder().string()),
          "Run the file as it was once with this widen. After that, `widen rebuild` applies the change.");
    }
    return fitted;
  }

  /// Format 1 has no manifest. Its state is laid out as new state of the same plan would be.
  void adopt_format_1(const Draft& draft, const Connectors& connectors) {
    fits_format_1_ = store_->get("plan") == plan::fingerprint(draft.plan);
    Arrangement arrangement = arrange(draft, nullptr, {}, {}, {});
    Manifest& manifest = arrangement.manifest;
    for (const Feed& feed : make_feeds(arrangement.plan, connectors)) {
      for (const size_t source : feed.is_bootstrap ? std::vector<size_t>() : feed.tables) {
        manifest.sources[source].position_key = "position/" + feed.source->name();
        manifest.sources[source].reader = reader_of(feed, arrangement.plan);
      }
    }
    // Its watermarks are in the order of the draft.
    const auto place_of = [&](const SourceRecord& record) {
      return std::ranges::find(draft.plan.sources, record.table,
                               [](const plan::Source& source) { return source.table.name; });
    };
    std::ranges::stable_sort(manifest.sources, {}, place_of);
    before_ = std::move(manifest);
  }

  std::string gap_at_position(const SourceTable& table, const Dispatcher& dispatcher) const {
    if (table.position.empty()) return "";
    const auto groups = dispatcher.of(table).make_sources({table});
    return gap_of(table, groups.front().source->reread(0, table.position));
  }

  void connect_all(Fitted& fitted) const {
    plan::Plan plan = std::move(fitted.arrangement.plan);
    Manifest& manifest = fitted.arrangement.manifest;
    for (size_t number = 0; number < plan.sources.size(); ++number) {
      // A log for new nodes is read from its start, so it cannot join a feed that is under way.
      const bool is_new_log = plan.sources[number].table.key.empty() && !before_.targets.empty() &&
                              fitted.arrangement.earlier_sources[number] == SIZE_MAX;
      if (is_new_log) manifest.sources[number].position_key = new_key(manifest, number);
      plan.sources[number].position_key = manifest.sources[number].position_key;
    }
    // A connector refuses a second target of one table.
    const auto current =
        std::ranges::find(manifest.targets, TargetRecord::Phase::Retiring, &TargetRecord::phase) -
        manifest.targets.begin();
    const std::vector retiring(plan.targets.begin() + current, plan.targets.end());
    plan.targets.resize(current);
    Pipeline& pipeline = fitted.pipeline = connect(std::move(plan), fitted.connectors);
    for (const plan::Target& target : retiring) {
      pipeline.plan.targets.push_back(target);
      pipeline.targets.push_back(lone_target(target.table, request_.make_connectors));
    }
    std::set<std::string> keys;
    for (Feed& feed : pipeline.feeds) place(feed, fitted, keys);
  }

  std::string new_key(Manifest& manifest, size_t source) const {
    manifest.serial = before_.targets.empty() ? 0 : before_.serial + 1;
    return fmt::format("position/{}-{}", manifest.serial, source);
  }

  void place(Feed& feed, Fitted& fitted, std::set<std::string>& keys) const {
    const plan::Plan& plan = fitted.pipeline.plan;
    Manifest& manifest = fitted.arrangement.manifest;
    if (feed.is_bootstrap) return;
    const std::string reader = reader_of(feed, plan);
    const bool is_read_otherwise = std::ranges::any_of(feed.tables, [&](size_t source) {
      return !manifest.sources[source].reader.empty() && manifest.sources[source].reader != reader;
    });
    const std::string position = is_read_otherwise ? "" : position_at(feed.position_key);
    if (feed.position_key.empty() || is_read_otherwise || !keys.insert(feed.position_key).second) {
      feed.position_key = new_key(manifest, feed.tables[0]);
      if (!position.empty()) fitted.copied_positions[feed.position_key] = position;
    }
    for (const size_t source : feed.tables) {
      SourceRecord& record = manifest.sources[source];
      const SourceTable& table = plan.sources[source].table;
      if (record.position_key.empty() && !position.empty()) {
        record.is_stale = true;
        for (size_t c = 0; c < table.columns.size(); ++c) record.lacks.push_back(origin_of(table, c));
      }
      record.position_key = feed.position_key;
      record.reader = reader;
    }
  }

  const FitRequest& request_;
  const Store* store_;
  Manifest before_;
  bool until_caught_up_ = false;
  bool fits_format_1_ = false;
};

}  // namespace

Fitted fit(const FitRequest& request, const Store* store) { return Fitter(request, store).run(); }

std::string gap_of(const SourceTable& table, const Rereading& rereading) {
  const std::string mode = table.options.text("scan.startup.mode", "");
  if (rereading.gap.empty() && (mode == "latest-offset" || mode == "group-offsets"))
    return fmt::format("{} is not read from its start ('scan.startup.mode' = '{}')", table.name, mode);
  return rereading.gap;
}

}  // namespace widen::upkeep
