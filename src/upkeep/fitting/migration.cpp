#include "upkeep/fitting/migration.h"

#include <algorithm>
#include <set>

#include "data/log.h"
#include "plan/prune.h"
#include "runtime/engine.h"
#include "upkeep/fitting/weaver.h"

namespace widen::upkeep {
namespace {

using Role = NodeRecord::Role;

void erase_keys(const Store& store, const std::string& prefix, Transaction& transaction) {
  store.scan_keys(prefix, [&](std::string_view key) { transaction.erase(std::string(key)); });
}

ColumnPtr converted(const Batch& rows, size_t column, const Type& from, const Type& to, const Zone& zone) {
  if (is_stored_alike(from, to)) return rows.columns[column];
  try {
    expr::Failures none;
    return expr::evaluate(*expr::try_cast(expr::column(column, from), to, {{}, zone}), rows, none);
  } catch (const UsageError&) {
    return share(Column::all_null(to.physical(), rows.rows));  // the table is read again
  }
}

/// Brings the rows of one Move into their new columns.
class Mover {
 public:
  Mover(const Fitted& fitted, const Move& move, Store& store)
      : plan_(fitted.pipeline.plan),
        fills_(fitted.arrangement.fills),
        move_(move),
        node_(plan_.nodes[move.node]),
        store_(store) {
    const bool is_join = std::holds_alternative<plan::Join>(node_.operation);
    is_stored_ = is_join ? plan::copied_columns(plan_, node_) : node_.needed;
    columns_ = is_join ? plan_.nodes[node_.inputs[1]].columns : node_.columns;
    // Versions have two columns of their own: the time, and whether it is a delete.
    const auto own = std::ranges::find(move.from.rows, true, &ColumnRecord::is_computed);
    if (move.from.role == Role::Versions) time_column_ = own - move.from.rows.begin();
  }

  void run() {
    Layout layout;
    for (const ColumnRecord& column : move_.from.rows) layout.emplace_back(column.type.physical());
    RowStore old(store_, move_.from.rows_name, layout);
    if (move_.is_replayed) {
      const auto* scan = std::get_if<plan::Scan>(&node_.operation);
      const Setup setup{plan_, node_, store_};
      const auto table = scan != nullptr ? make_operator(setup, *scan)
                                         : make_operator(setup, std::get<plan::Versions>(node_.operation));
      // Below every number that a change will get.
      Arrival arrival = arriving_now(-static_cast<int64_t>(old.size()));
      move_all(old, [&](IdsView ids, const Batch& rows) {
        table->correct(as_changes(rows), arrival);
        arrival.sequence += static_cast<int64_t>(ids.size());
      });
    } else {
      RowStore moved(store_, node_.rows_name, layout_of(columns_, is_stored_));
      move_all(old, [&](IdsView ids, const Batch& rows) { moved.put(ids, reshaped(rows)); });
    }
  }

 private:
  void move_all(RowStore& old, const std::function<void(IdsView, const Batch&)>& put) {
    RowId cursor = 0;
    for (Ids ids; !(ids = old.next_ids(cursor, kSliceRows)).empty(); store_.commit_if_large())
      put(ids, old.get(ids));
    store_.flush();
  }

  bool is_delete(const Batch& rows, size_t row) const {
    return time_column_ && rows[*time_column_ + 1].at<int64_t>(row) != 0;
  }

  Batch reshaped(const Batch& rows) const {
    Batch result{std::vector<ColumnPtr>(columns_.size()), rows.rows};
    for (size_t c = 0; c < columns_.size(); ++c) {
      if (!is_stored_[c]) continue;
      const Type& type = columns_[c].type;
      if (const auto old = find_origin(move_.from.rows, move_.columns[c].origin)) {
        result.columns[c] =
            converted(rows, *old, move_.from.rows[*old].type, type, plan_.sources[0].table.zone);
      } else if (const auto fill = fills_.find(move_.columns[c].root); fill != fills_.end()) {
        Selection filled(rows.rows);
        for (size_t row = 0; row < rows.rows; ++row) filled[row] = is_delete(rows, row) ? kNoRow : 0;
        result.columns[c] = share(take(*fill->second, filled));
      } else if (node_.inputs.empty() && move_.columns[c].reads_clock) {
        Column arrivals(Physical::Int64, rows.rows);
        std::ranges::fill(arrivals.values<int64_t>(), truncate_fraction(arriving_now(0).instant, 3));
        result.columns[c] = share(std::move(arrivals));
      } else {
        result.columns[c] = share(Column::all_null(type.physical(), rows.rows));
      }
    }
    return result;
  }

  SourceChanges as_changes(const Batch& rows) const {
    const plan::Source& source = plan_.sources[plan::source_of(node_).value()];
    SourceChanges changes{reshaped(rows), {rows.rows, ChangeKind::Upsert}, {rows.rows, kSinceAlways}};
    changes.rows.columns.resize(source.table.columns.size());
    if (!time_column_) return changes;
    const bool is_instant = move_.from.rows[*time_column_].type.id == TypeId::TimestampLtz;
    const Zone zone = source.traits.zone.value_or(source.table.zone);
    for (size_t row = 0; row < rows.rows; ++row) {
      const auto time = rows[*time_column_].at<int64_t>(row);
      changes.commit_times[row] = is_instant ? time : zone.to_instant(time);
      if (is_delete(rows, row)) changes.kinds[row] = ChangeKind::Delete;
    }
    return changes;
  }

  const plan::Plan& plan_;
  const std::map<Hash, ColumnPtr>& fills_;
  const Move& move_;
  const plan::Node& node_;
  Store& store_;
  Schema columns_;
  std::vector<bool> is_stored_;
  /// Of the old rows, if they are versions.
  std::optional<size_t> time_column_;
};

/// The prefixes of all keys that belong to what `a` has and `b` has not.
std::vector<std::string> keys_only_of(const Manifest& a, const Manifest& b) {
  std::vector<std::string> prefixes;
  std::set<std::string> names;
  for (const NodeRecord& node : b.nodes) names.insert({node.name, node.rows_name});
  for (const NodeRecord& node : a.nodes) {
    if (!names.contains(node.name)) prefixes.push_back(keys_of_node(node.name));
    if (!node.rows_name.empty() && !names.contains(node.rows_name))
      prefixes.push_back(RowStore::keys_of(node.rows_name) + '\0');
  }
  for (const TargetRecord& target : a.targets) {
    if (std::ranges::count(b.targets, target.outbox, &TargetRecord::outbox) == 0)
      prefixes.push_back(Outbox::keys_of(target.outbox));
  }
  return prefixes;
}

void require_delivered(const Fitted& fitted, const Store& store) {
  for (const plan::Target& target : fitted.pipeline.plan.targets) {
    const auto was = std::ranges::find(fitted.before.targets, target.outbox, &TargetRecord::outbox);
    if (was == fitted.before.targets.end() || was->earlier_names == target.table.earlier_names) continue;
    store.scan_keys(Outbox::keys_of(target.outbox) + "steps/", [&](std::string_view /*key*/) {
      throw UsageError(target.table.place,
                       "the columns of " + was->name + " have changed while rows wait for it",
                       "Run the earlier file until it has delivered them, or run `widen rebuild`.");
    });
  }
}

}  // namespace

std::string keys_of_node(const std::string& state_name) { return RowStore::keys_of(state_name + "/"); }

void migrate(const Fitted& fitted, Store& store) {
  const Arrangement& arrangement = fitted.arrangement;
  const Manifest& after = arrangement.manifest;
  for (const std::string& note : arrangement.notes) log::info("{}", note);
  if (is_saved(after, store)) return;
  require_delivered(fitted, store);
  if (!arrangement.moves.empty()) log::info("storing rows anew, since their columns or keys have changed");

  // A migration that was cut short may have left rows under the new names.
  Transaction leftovers;
  for (const std::string& prefix : keys_only_of(after, fitted.before)) erase_keys(store, prefix, leftovers);
  if (!fitted.before.targets.empty()) store.flush(std::move(leftovers));
  for (const Move& move : arrangement.moves) Mover(fitted, move, store).run();

  Transaction transaction;
  for (const std::string& prefix : keys_only_of(fitted.before, after)) erase_keys(store, prefix, transaction);
  if (std::ranges::none_of(after.targets, &TargetRecord::is_gated))
    erase_keys(store, keys_of_node("gate"), transaction);
  for (const SourceRecord& source : fitted.before.sources) {
    if (std::ranges::count(after.sources, source.position_key, &SourceRecord::position_key) == 0)
      transaction.erase(source.position_key.empty() ? "position/" : source.position_key);
    if (std::ranges::count(after.sources, source.table, &SourceRecord::table) > 0) continue;
    transaction.erase(bootstrap_key(source.table));
    transaction.erase(bootstrap_key(source.table) + "/done");
  }
  for (const auto& [key, position] : fitted.copied_positions) transaction.put(key, position);
  save_manifest(after, transaction);
  Watermarks watermarks(fitted.pipeline.plan, store);
  watermarks.renumber(arrangement.earlier_sources);
  store.flush(std::move(transaction));
}

}  // namespace widen::upkeep
