#include "operators/tables/order_filter.h"
#include "operators/tables/upserts.h"
#include "operators/withheld.h"
#include "state/durable_array.h"

namespace widen {
namespace {

plan::Columns with_column(plan::Columns columns, size_t column) {
  columns.push_back(column);
  return columns;
}

/// A table keyed by the source's key and a time, to which every change, even a delete, adds a row.
/// It keeps all columns whatever the queries read, because the source cannot give the history again.
class Versions final : public VersionTable {
 public:
  Versions(const Setup& setup, const plan::Versions& spec)
      : spec_(spec),
        source_(setup.plan.sources[spec.source]),
        table_(source_.table),
        time_column_(table_.columns.size()),
        precision_(setup.node.columns[time_column_].type.precision),
        versions_(setup.store, setup.node.rows_name, layout_of(setup.node.columns, setup.node.needed),
                  with_column(table_.key, time_column_)),
        keys_(setup.store, setup.part("keys"), key_layout(table_)),
        last_writes_(setup.store, setup.part("last")),
        withheld_(setup, table_.columns, table_.key) {
    if (!source_.order_column) return;
    // A row with a time of its own is a version however late it comes, so order only settles ties.
    order_.emplace(setup, setup.node.columns, spec.time ? with_column(table_.key, time_column_) : table_.key,
                   *source_.order_column);
  }

  Delta apply_changes(const SourceChanges& all, Arrival /*arrival*/) override {
    SourceChanges changes = timed(order_ && !spec_.time ? order_->apply(all) : all);
    if (order_ && spec_.time) changes = order_->apply(changes);
    return add(as_versions(changes));
  }

  Delta correct(const SourceChanges& changes, Arrival /*arrival*/) override {
    return add(as_versions(timed(changes)));
  }

  Batch stored_like(const Batch& versions) override {
    return fetch(versions_.stored().find(select_columns(versions, versions_.stored().key_columns())));
  }

  Delta restore(const Batch& versions) override {
    Selection created;
    const Ids keys = keys_.intern(select_columns(versions, table_.key), created);
    for (size_t row = 0; row < versions.rows; ++row) {
      const LastWrite write{
          versions[time_column_].at<int64_t>(row),
          versions[time_column_ + 1].at<int64_t>(row) != 0 ? Status::Deleted : Status::Live};
      const LastWrite last = last_writes_[keys[row]];
      if (last.status == Status::Unwritten || write.time >= last.time) last_writes_.change(keys[row]) = write;
    }
    return add(versions);
  }

  Batch fetch(IdsView ids) override { return versions_.stored().rows().get(ids); }
  RowId id_limit() const override { return versions_.id_limit(); }
  Rows rows_between(RowId begin, RowId end) override { return versions_.rows_between(begin, end); }

  Batch next_rows(RowId& cursor, size_t count) override {
    Ids live;
    Column times(Physical::Int64);
    for (; cursor < last_writes_.limit() && live.size() < count; ++cursor) {
      if (last_writes_[cursor].status != Status::Live) continue;
      live.push_back(cursor);
      times.append<int64_t>(last_writes_[cursor].time);
    }
    if (live.empty()) return {};
    return rows_at(keys_.get_keys(live), std::move(times));
  }

  Batch current_rows(const Batch& keys) override {
    Column times(Physical::Int64);
    Selection live;
    for (const RowId key : keys_.find(keys)) {
      const LastWrite last = last_writes_[key];
      live.push_back(last.status == Status::Live ? live.size() : kNoRow);
      times.append<int64_t>(last.time);
    }
    return rows_at(take(keys, live), std::move(times));
  }

  void report(Report& report) override {
    withheld_.report(report);
    if (order_) order_->report(report, table_.name);
  }

 private:
  enum class Status : int64_t { Unwritten, Live, Deleted };
  /// A delete may bring only its key, and then the deleted row's own time is found here.
  struct LastWrite {
    int64_t time;
    Status status;
  };

  Batch rows_at(Batch keys, Column times) {
    keys.columns.push_back(share(std::move(times)));
    Batch rows = fetch(versions_.stored().find(keys));
    // A row that is withheld has no version, but it has its key.
    for (size_t i = 0; i < table_.key.size(); ++i) rows.columns[table_.key[i]] = keys.columns[i];
    return rows;
  }

  Delta add(Batch versions) {
    // After its own columns come those that the source once had.
    const Layout& layout = versions_.stored().rows().layout();
    for (size_t c = versions.columns.size(); c < layout.size(); ++c)
      versions.columns.push_back(share(Column::all_null(*layout[c], versions.rows)));
    return versions_.apply(versions, Buffer<ChangeKind>(versions.rows, ChangeKind::Upsert));
  }

  /// The changes that have a time, with that time as one more column.
  SourceChanges timed(const SourceChanges& changes) {
    Selection created;
    const Rows rows{changes.rows, keys_.intern(select_columns(changes.rows, table_.key), created)};
    expr::Failures failures;
    const ColumnPtr own_times = spec_.time ? expr::evaluate(*spec_.time, changes.rows, failures) : nullptr;
    withheld_.forget(rows.ids);

    Column times(Physical::Int64, rows.size());
    Selection kept;
    for (uint32_t row = 0; row < rows.size(); ++row) {
      const int64_t own = !own_times || own_times->is_null(row) ? kNoCommitTime : own_times->at<int64_t>(row);
      const int64_t time =
          time_of(changes.kinds[row], own, changes.commit_times[row], last_writes_.change(rows.ids[row]));
      times.values<int64_t>()[row] = time;
      if (time != kNoCommitTime) kept.push_back(row);
    }
    SourceChanges result = changes;
    result.rows.columns.push_back(share(std::move(times)));
    if (kept.size() == rows.size()) return result;
    withhold_timeless(rows, result);
    return take(result, kept);
  }

  /// kNoCommitTime, the least of all times, stands for none.
  int64_t time_of(ChangeKind kind, int64_t own, int64_t committed, LastWrite& last) const {
    if (kind == ChangeKind::Upsert) {
      last = {spec_.time ? own : committed, Status::Live};
      return last.time;
    }
    if (last.status == Status::Live) last.status = Status::Deleted;
    const bool is_timed = committed > kSinceAlways;
    if (is_timed && !spec_.time) return committed;
    if (own == kNoCommitTime && last.status != Status::Unwritten) own = last.time;
    if (!is_timed) return own;
    return std::max(own,
                    truncate_fraction(spec_.zone ? spec_.zone->to_wall(committed) : committed, precision_));
  }

  /// A key is reported while its last change is a row without a time.
  void withhold_timeless(const Rows& rows, const SourceChanges& changes) {
    expr::Failures failures;
    for (uint32_t row = 0; row < rows.size(); ++row) {
      const LastWrite last = last_writes_[rows.ids[row]];
      if (changes.rows[time_column_].at<int64_t>(row) != kNoCommitTime || last.status != Status::Live ||
          last.time != kNoCommitTime)
        continue;
      failures.push_back({row, "a version of " + table_.name +
                                   " has no time (put the WATERMARK on a column that always has one)"});
    }
    withheld_.add(rows, failures);
  }

  /// Blanks the deletes, so that their bytes do not depend on how much of the old row the source sent.
  Batch as_versions(const SourceChanges& changes) const {
    Batch rows = changes.rows;
    Column deleted(Physical::Int64, rows.rows);
    Selection filled = row_range(0, rows.rows);
    bool has_deletes = false;
    for (size_t row = 0; row < rows.rows; ++row) {
      if (changes.kinds[row] != ChangeKind::Delete) continue;
      deleted.values<int64_t>()[row] = 1;
      filled[row] = kNoRow;
      has_deletes = true;
    }
    for (size_t c = 0; has_deletes && c < time_column_; ++c) {
      if (std::ranges::find(table_.key, c) == table_.key.end())
        rows.columns[c] = share(take(rows[c], filled));
    }
    rows.columns.push_back(share(std::move(deleted)));
    return rows;
  }

  const plan::Versions& spec_;
  const plan::Source& source_;
  const SourceTable& table_;
  size_t time_column_;
  int precision_;
  Upserts versions_;
  KeyedRows keys_;
  DurableArray<LastWrite> last_writes_;
  Withheld withheld_;
  std::optional<OrderFilter> order_;
};

}  // namespace

std::unique_ptr<Table> make_operator(const Setup& setup, const plan::Versions& versions) {
  return std::make_unique<Versions>(setup, versions);
}

}  // namespace widen
