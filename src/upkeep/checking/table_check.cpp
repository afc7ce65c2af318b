#include "upkeep/checking/table_check.h"

#include <fmt/core.h>

#include "operators/tables/ignored_deletes.h"
#include "upkeep/checking/findings.h"

namespace widen::upkeep {
namespace {

/// A plan of nothing but the source and its tables.
plan::Plan tables_of(const plan::Plan& whole, size_t source, std::vector<plan::NodeId>& nodes) {
  plan::Plan plan{{whole.sources[source]}};
  if (plan.sources[0].dead_letter) plan.sources[0].dead_letter = "/dev/null";
  for (plan::NodeId id = 0; id < whole.nodes.size(); ++id) {
    if (plan::source_of(whole.nodes[id]) != source) continue;
    nodes.push_back(id);
    plan::set_source(plan.nodes.emplace_back(whole.nodes[id]), 0);
  }
  return plan;
}

/// The rows that are different in any of `columns`, leaving out those that `stored` lacks.
Selection different_rows(const Batch& fresh, const Batch& stored, const plan::Columns& columns, size_t key,
                         Selection& missing) {
  const Selection all = row_range(0, fresh.rows);
  Mask differs(fresh.rows, 0);
  for (const size_t c : columns) mark_different(fresh[c], all, stored[c], all, differs);
  Selection different;
  for (uint32_t row = 0; row < fresh.rows; ++row) {
    if (differs[row] != 0) (stored[key].is_null(row) ? missing : different).push_back(row);
  }
  return different;
}

class TableCheck {
 public:
  TableCheck(Workshop& workshop, size_t source, const SourceRecord& record, std::vector<Correction>* left)
      : workshop_(workshop),
        source_(source),
        origin_(workshop.plan().sources[source]),
        table_(origin_.table),
        record_(record),
        left_(left),
        plan_(tables_of(workshop.plan(), source, nodes_)),
        store_(workshop.scratch()),
        graph_(plan_, *store_, kSliceRows, {}),
        intake_(plan_, *store_, graph_) {}

  bool run(Findings& findings) {
    read_again();
    if (!gap_.empty()) {
      findings.notes.push_back(
          fmt::format("{} cannot be read in full, so the state stands for the rest: {}", table_.name, gap_));
    }
    // What is left of it may be only the older changes of a key.
    if (!gap_.empty() && origin_.order_column) return true;
    if (is_snapshot_) workshop_.catch_up(source_);
    Findings::Table worst{table_.name, true};
    for (node_ = 0; node_ < nodes_.size(); ++node_) {
      found_ = {table_.name, true};
      const bool has_versions = std::holds_alternative<plan::Versions>(plan_.nodes[node_].operation);
      if (has_versions && !record_.lacks.empty()) complete_versions();
      if (has_versions && !is_snapshot_) compare_versions();
      compare_rows();
      if (found_.differences() >= worst.differences()) worst = found_;
    }
    bool is_void = false;
    workshop_.on_engine([&] { is_void = touched().is_everything(); });
    if (!is_void) findings.tables.push_back(std::move(worst));
    return !is_void;
  }

 private:
  Table& fresh() const { return dynamic_cast<Table&>(graph_.at(node_)); }
  // These two are only for errands.
  Table& stored() const { return dynamic_cast<Table&>(workshop_.engine.graph().at(nodes_[node_])); }
  const Touched& touched() const { return workshop_.touched_sources.at(source_); }
  bool lacks(size_t column) const { return std::ranges::count(record_.lacks, origin_of(table_, column)) > 0; }

  void read_again() {
    std::function<Rereading()> reread;
    workshop_.on_engine([&] {
      workshop_.touched_sources.insert_or_assign(source_, Touched(RowKeys(table_.key)));
      reread = workshop_.rereading_of(source_);
    });
    Rereading rereading;
    workshop_.through_outages(table_.name, [&] { rereading = reread(); });
    is_snapshot_ = rereading.is_snapshot || origin_.bootstrap;
    if (origin_.bootstrap) {
      Connector& connector = Dispatcher(workshop_.fitted.connectors).of(*origin_.bootstrap);
      read({std::move(connector.make_sources({*origin_.bootstrap}).front().source), {0}, true});
    } else {
      gap_ = gap_of(table_, rereading);
    }
    if (rereading.source) read({std::move(rereading.source), {0}});
  }

  void read(const Feed& feed) {
    Doorbell doorbell;
    Reader reader(*feed.source, "", doorbell);
    for (bool is_finished = false; !is_finished; workshop_.pace()) {
      if (const std::exception_ptr failure = reader.failure()) std::rethrow_exception(failure);
      std::optional<Reader::Read> taken = reader.take();
      if (!taken) {
        doorbell.wait(std::chrono::milliseconds(50));
        continue;
      }
      intake_.apply(feed, taken->batch);
      store_->commit_if_large();
      is_finished = taken->batch.finished;
    }
  }

  /// A snapshot has other metadata than the changes had.
  plan::Columns compared_columns() const {
    plan::Columns columns;
    for (size_t c = 0; c < table_.columns.size(); ++c) {
      const bool is_comparable = table_.metadata_keys[c].empty() || !is_snapshot_ || lacks(c) ||
                                 std::ranges::count(table_.key, c) > 0;
      if (plan_.nodes[node_].needed[c] && is_comparable) columns.push_back(c);
    }
    return columns;
  }

  void compare_rows() {
    const plan::Columns compared = compared_columns();
    RowId cursor = 0;
    uint64_t matched = 0;
    for (Batch rows;; workshop_.pace()) {
      workshop_.on_engine([&] { rows = stored().next_rows(cursor, kSliceRows); });
      if (rows.rows == 0) break;
      const Batch wanted = fresh().current_rows(select_columns(rows, table_.key));
      Selection extra;
      const Selection different = different_rows(rows, wanted, compared, table_.key[0], extra);
      matched += rows.rows - extra.size();
      if (!gap_.empty()) extra.clear();
      correct({take(rows, extra), take(wanted, different), take(rows, different)});
    }
    found_.rows = matched;
    // Rollups still count the facts that a TTL has dropped, so only new ones may get them again.
    const Manifest& manifest = workshop_.fitted.arrangement.manifest;
    if (manifest.sources[source_].is_incomplete && !manifest.is_rebuilding && !lacks(table_.key[0])) return;
    // A key that was deleted and inserted again may have been counted twice.
    bool is_quiet = false;
    workshop_.on_engine([&] { is_quiet = touched().is_empty(); });
    if (is_quiet && matched == fresh().id_limit()) return;
    cursor = 0;
    found_.rows = 0;
    for (Batch rows; (rows = fresh().next_rows(cursor, kSliceRows)).rows > 0; workshop_.pace()) {
      Batch present;
      workshop_.on_engine([&] { present = stored().current_rows(select_columns(rows, table_.key)); });
      Selection missing;
      different_rows(rows, present, {table_.key[0]}, table_.key[0], missing);
      found_.rows += rows.rows;
      correct({.written = take(rows, missing)});
    }
  }

  void correct(const TargetChanges& all) {
    if (all.deleted.rows + all.written.rows == 0) return;
    workshop_.on_engine([&] {
      TargetChanges changes = touched().untouched(all);
      if (left_ == nullptr && all.replaced.rows > 0 && touched().has_untouched_columns())
        add_inherited_differences(all.written, changes);
      const SourceChanges deletes =
          without_ignored_deletes(as_changes(changes.deleted, ChangeKind::Delete, changes.deleted), origin_,
                                  stored(), arriving_now(0).instant);
      changes.deleted = deletes.rows;
      tally(changes, table_, compared_columns(), found_);
      submit({source_, nodes_[node_], deletes});
      SourceChanges upserts = as_changes(changes.written, ChangeKind::Upsert, changes.replaced);
      // What a table that is new to the state has counts as a first load.
      if (lacks(table_.key[0])) std::ranges::fill(upserts.commit_times, kSinceAlways);
      if (Shards* shards = graph_.shards_of(0); shards != nullptr && upserts.rows.rows > 0)
        upserts.shards = shards->of(upserts.rows);
      submit({source_, nodes_[node_], std::move(upserts)});
    });
  }

  /// A partial update carries a wrong value along, so a busy row would never be mended.
  void add_inherited_differences(const Batch& fresh_rows, TargetChanges& changes) const {
    const Batch present = stored().current_rows(select_columns(fresh_rows, table_.key));
    const Batch mended = touched().with_untouched_columns(present, fresh_rows);
    Selection missing;
    const Selection rows = different_rows(mended, present, compared_columns(), table_.key[0], missing);
    changes.written = concat(std::array{changes.written, take(mended, rows)});
    changes.replaced = concat(std::array{changes.replaced, take(present, rows)});
  }

  /// A server may log whole seconds, so these changes are dated before any that can follow, but not before
  /// the versions that they replace.
  SourceChanges as_changes(Batch rows, ChangeKind kind, const Batch& replaced) const {
    rows.columns.resize(table_.columns.size());
    SourceChanges changes{rows,
                          {rows.rows, kind},
                          {rows.rows, truncate_fraction(arriving_now(0).instant, 0) - kMicrosPerSecond}};
    const auto* versions = std::get_if<plan::Versions>(&plan_.nodes[node_].operation);
    for (size_t row = 0; versions != nullptr && !versions->time && row < replaced.rows; ++row)
      changes.commit_times[row] =
          std::max(changes.commit_times[row], replaced[table_.columns.size()].at<int64_t>(row));
    return changes;
  }

  void submit(Correction correction) {
    if (correction.changes.rows.rows == 0) return;
    if (left_ != nullptr) return left_->push_back(std::move(correction));
    Engine& engine = workshop_.engine;
    engine.make_change(correction.changes.rows.rows,
                       [&](Arrival arrival) { correction.apply(engine.graph(), correction.node, arrival); });
  }

  /// A source that is a log of changes gives history too. Stored versions that it lacks stay.
  void compare_versions() {
    const plan::Columns compared = compared_columns();
    for (RowId begin = 0; begin < fresh().id_limit(); begin += kSliceRows, workshop_.pace()) {
      const Batch versions = fresh().rows_between(begin, begin + kSliceRows).batch;
      if (versions.rows == 0) continue;
      workshop_.on_engine([&] {
        const Batch present = dynamic_cast<VersionTable&>(stored()).stored_like(versions);
        Selection missing;
        Selection rows = different_rows(versions, present, compared, table_.key[0], missing);
        const Batch replaced = take(present, rows);
        rows.append(missing);
        const TargetChanges changes =
            touched().untouched(TargetChanges{.written = take(versions, rows), .replaced = replaced});
        tally(changes, table_, compared, found_);
        submit({source_, nodes_[node_], {changes.written}, true});
      });
    }
  }

  /// Versions from before a column was stored get the value that their row has now, for want of a better one.
  void complete_versions() {
    bool has_more = true;
    for (RowId begin = 0; has_more; begin += kSliceRows, workshop_.pace()) {
      workshop_.on_engine([&] {
        has_more = begin + kSliceRows < stored().id_limit();
        Batch versions = stored().rows_between(begin, begin + kSliceRows).batch;
        if (versions.rows == 0) return;
        const Batch now = fresh().current_rows(select_columns(versions, table_.key));
        const Column& is_delete = versions[table_.columns.size() + 1];
        for (size_t c = 0; c < table_.columns.size(); ++c) {
          if (!lacks(c)) continue;
          Selection choice = row_range(0, versions.rows);
          for (uint32_t& row : choice)
            row += versions[c].is_null(row) && is_delete.at<int64_t>(row) == 0 ? versions.rows : 0;
          versions.columns[c] = take(concat(std::array{Batch{{versions.columns[c]}, versions.rows},
                                                       Batch{{now.columns[c]}, now.rows}}),
                                     choice)
                                    .columns[0];
        }
        submit({source_, nodes_[node_], {versions}, true});
      });
    }
  }

  Workshop& workshop_;
  size_t source_;
  const plan::Source& origin_;
  const SourceTable& table_;
  const SourceRecord& record_;
  std::vector<Correction>* left_;
  /// The running plan's number for each node of `plan_`.
  std::vector<plan::NodeId> nodes_;
  plan::Plan plan_;
  std::unique_ptr<Store> store_;
  Graph graph_;
  Intake intake_;
  bool is_snapshot_ = false;
  std::string gap_;
  plan::NodeId node_ = 0;
  Findings::Table found_;
};

}  // namespace

void Correction::apply(Graph& graph, plan::NodeId table, Arrival arrival) const {
  Operator& stored = graph.at(table);
  if (are_versions) return graph.step(table, dynamic_cast<VersionTable&>(stored).restore(changes.rows));
  graph.correct(table, changes, arrival);
}

bool check_table(Workshop& workshop, size_t source, const SourceRecord& record, Findings& findings,
                 std::vector<Correction>* left) {
  return TableCheck(workshop, source, record, left).run(findings);
}

}  // namespace widen::upkeep
