#include "connectors/mysql/source/cascade_replay.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "data/collation.h"
#include "operators/tables/table.h"
#include "state/row_codec.h"

namespace widen::mysql {
namespace {

using Columns = std::vector<size_t>;

/// The rows of one table that a batch touches, as they change in the course of the batch. Any other row is
/// as it is stored, and is loaded when a cascade asks for it.
class WorkingSet {
 public:
  WorkingSet(const SourceTable& table, size_t number, SourceChanges logged, Gaps gaps, const ScanRows& scan,
             const FindRows& find)
      : table_(table),
        number_(number),
        scan_(scan),
        find_(find),
        logged_(std::move(logged)),
        gaps_(std::move(gaps)) {}

  const Batch& logged_rows() const { return logged_.rows; }

  /// Takes in the binlog's own changes, up to the first `count`.
  void advance(size_t count) {
    if (count <= advanced_) return;
    const Selection rows = row_range(advanced_, count - advanced_);
    FilledChanges filled = fill_gaps(take(logged_, rows), take(gaps_, rows), table_,
                                     [this](const Batch& keys) { return current_rows(keys); });
    is_stale_ = is_stale_ || filled.is_stale;
    apply(std::move(filled.changes), std::move(filled.inherited));
    advanced_ = count;
  }

  void apply(SourceChanges changes, std::vector<bool> inherited) {
    inherited.resize(changes.rows.rows * table_.columns.size());
    inherited_.insert(inherited_.end(), inherited.begin(), inherited.end());
    remember(changes.rows, changes.kinds);
    applied_.push_back(std::move(changes));
  }

  /// Loads the stored rows whose `columns` equal a row of `values`, and returns those that are new.
  Batch load(const Columns& columns, const Batch& values) {
    Index& index = index_on(columns);
    std::unordered_set<std::string_view> wanted;
    const Column keys = comparable(columns, values);
    for (size_t row = 0; row < values.rows; ++row) {
      if (!has_null(values, row) && index.loaded.emplace(keys.text(row)).second)
        wanted.insert(keys.text(row));
    }
    if (wanted.empty()) return {};
    std::vector<Batch> found;
    scan_(number_, [&](const Batch& rows) {
      const Column references = comparable(columns, select_columns(rows, columns));
      Selection matches;
      for (uint32_t row = 0; row < rows.rows; ++row) {
        if (wanted.contains(references.text(row))) matches.push_back(row);
      }
      if (!matches.empty()) found.push_back(unknown_rows(take(keep_columns(rows, table_.needed), matches)));
    });
    const Batch loaded = concat(found);
    remember(loaded, Buffer<ChangeKind>(loaded.rows, ChangeKind::Upsert));
    return loaded;
  }

  /// The rows whose `columns` now equal a row of `values`, and in `causes`, which row.
  Batch find(const Columns& columns, const Batch& values, Selection& causes) {
    load(columns, values);
    Index& index = index_on(columns);
    const Column keys = comparable(columns, values);
    std::vector<Place> places;
    for (uint32_t row = 0; row < values.rows; ++row) {
      if (has_null(values, row)) continue;
      // The caller changes them all, and their new versions are indexed then.
      for (const Place place : std::exchange(index.places[std::string(keys.text(row))], {})) {
        if (!pieces_[place.piece].is_current[place.row]) continue;
        places.push_back(place);
        causes.push_back(row);
      }
    }
    return gather(places);
  }

  /// All of the table's changes, in order.
  FilledChanges finish() {
    advance(logged_.rows.rows);
    SourceChanges all;
    std::vector<Batch> rows;
    for (const SourceChanges& changes : applied_) {
      rows.push_back(changes.rows);
      all.kinds.append(changes.kinds);
      all.commit_times.append(changes.commit_times);
    }
    all.rows = concat(rows);
    return {std::move(all), is_stale_, std::move(inherited_)};
  }

 private:
  struct Place {
    size_t piece;
    size_t row;
  };
  struct Piece {
    Batch rows;
    std::vector<bool> is_current;
  };
  struct Index {
    absl::flat_hash_map<std::string, std::vector<Place>> places;
    size_t indexed_pieces = 0;
    /// The values whose stored rows are loaded.
    std::unordered_set<std::string> loaded;
  };

  static bool has_null(const Batch& values, size_t row) {
    return std::ranges::any_of(values.columns, [&](const ColumnPtr& column) { return column->is_null(row); });
  }

  /// Bytes that are equal where MySQL finds the values equal.
  Column comparable(const Columns& columns, Batch values) const {
    for (size_t i = 0; i < columns.size() && values.rows > 0; ++i) {
      const Collation collation = table_.columns[columns[i]].type.collation;
      if (collation != Collation{}) values.columns[i] = share(collation_keys(values[i], collation));
    }
    return encode_rows(values);
  }

  Batch current_rows(const Batch& keys) const {
    const Column encoded = encode_rows(keys);
    Selection rows = row_range(0, keys.rows);
    std::vector<Place> places;
    for (uint32_t& row : rows) {
      const auto known = last_places_.find(std::string(encoded.text(row)));
      if (known == last_places_.end()) continue;
      const Place place = known->second;
      row = pieces_[place.piece].is_current[place.row] ? keys.rows + places.size() : kNoRow;
      places.push_back(place);
    }
    return take(concat(std::vector{find_(number_, keys), gather(places)}), rows);
  }

  Batch unknown_rows(const Batch& rows) const {
    const Column keys = encode_rows(select_columns(rows, table_.key));
    Selection unknown;
    for (uint32_t row = 0; row < rows.rows; ++row) {
      if (!last_places_.contains(std::string(keys.text(row)))) unknown.push_back(row);
    }
    return take(rows, unknown);
  }

  void remember(const Batch& rows, std::span<const ChangeKind> kinds) {
    if (rows.rows == 0) return;
    pieces_.push_back({rows, std::vector<bool>(rows.rows)});
    const Column keys = encode_rows(select_columns(rows, table_.key));
    for (size_t row = 0; row < rows.rows; ++row) {
      const Place place{pieces_.size() - 1, row};
      Place& last = last_places_.try_emplace(std::string(keys.text(row)), place).first->second;
      pieces_[last.piece].is_current[last.row] = false;
      pieces_.back().is_current[row] = kinds[row] == ChangeKind::Upsert;
      last = place;
    }
  }

  Index& index_on(const Columns& columns) {
    Index& index = indexes_[columns];
    for (size_t& piece = index.indexed_pieces; piece < pieces_.size(); ++piece) {
      const Column references = comparable(columns, select_columns(pieces_[piece].rows, columns));
      for (size_t row = 0; row < references.size(); ++row)
        index.places[std::string(references.text(row))].push_back({piece, row});
    }
    return index;
  }

  Batch gather(const std::vector<Place>& places) const {
    Batch rows{std::vector<ColumnPtr>(table_.columns.size()), places.size()};
    for (size_t c = 0; c < rows.columns.size() && !places.empty(); ++c) {
      if (!table_.needed[c]) continue;
      Column column(table_.columns[c].type.physical());
      for (const Place place : places) column.append_rows(pieces_[place.piece].rows[c], place.row, 1);
      rows.columns[c] = share(std::move(column));
    }
    return rows;
  }

  const SourceTable& table_;
  size_t number_;
  const ScanRows& scan_;
  const FindRows& find_;
  SourceChanges logged_;
  Gaps gaps_;
  bool is_stale_ = false;
  size_t advanced_ = 0;
  std::vector<SourceChanges> applied_;
  std::vector<bool> inherited_;

  std::vector<Piece> pieces_;
  /// By key, deleted ones included.
  absl::flat_hash_map<std::string, Place> last_places_;
  std::map<Columns, Index> indexes_;
};

class Replay {
 public:
  Replay(const Completion& completion, std::vector<TableChanges>& entries, const ScanRows& scan,
         const FindRows& find)
      : tables_(completion.tables), gaps_(completion.gaps), entries_(entries), scan_(scan), find_(find) {}

  /// Loads for many cascades at once what each would load by itself.
  void prepare(const CascadeSteps& steps, const CascadeStep& step, const Batch& from) {
    WorkingSet& rows = working_set(step.table);
    std::vector<Batch> parents = {rows.load(step.columns, from)};
    if (step.kind != CascadeStep::Kind::Delete) return;
    if (prepared_.insert(&step).second) parents.push_back(rows.logged_rows());
    const Batch all = concat(parents);
    for (const CascadeStep::Next& next : step.next) {
      if (all.rows > 0) prepare(steps, steps[next.step], select_columns(all, next.referenced));
    }
  }

  void run(const Cascade& cascade, const CascadeStep& step, const Batch& from, const Batch& to) {
    WorkingSet& rows = working_set(step.table);
    rows.advance(cascade.changes_before[step.reader]);
    Selection causes;
    const Batch before = rows.find(step.columns, from, causes);
    if (before.rows == 0) return;
    const auto apply = [&](const Batch& changed, ChangeKind kind) {
      const size_t width = tables_[step.table]->columns.size();
      std::vector<bool> inherited(changed.rows * width, kind == ChangeKind::Upsert);
      for (size_t row = 0; row < changed.rows; ++row) {
        for (const size_t column : step.columns) inherited[row * width + column] = false;
      }
      rows.apply({changed, {changed.rows, kind}, {changed.rows, cascade.commit_time}}, std::move(inherited));
    };

    const Columns& key = tables_[step.table]->key;
    const bool deletes = step.kind == CascadeStep::Kind::Delete;
    if (deletes || std::ranges::find_first_of(key, step.columns) != key.end())
      apply(before, ChangeKind::Delete);
    Batch after = before;
    for (size_t i = 0; i < step.columns.size() && !deletes; ++i) {
      after.columns[step.columns[i]] =
          share(step.kind == CascadeStep::Kind::Update ? take(to[i], causes)
                                                       : Column::all_null(from[i].physical(), after.rows));
    }
    if (!deletes) apply(after, ChangeKind::Upsert);
    for (const CascadeStep::Next& next : step.next) {
      const Batch old_values = select_columns(before, next.referenced);
      const Batch new_values = select_columns(after, next.referenced);
      const Selection changed = deletes ? row_range(0, before.rows) : different_rows(old_values, new_values);
      run(cascade, (*cascade.steps)[next.step], take(old_values, changed), take(new_values, changed));
    }
  }

  void finish() {
    for (const auto& entry : gaps_) {
      const size_t table = entry.first;
      if (working_sets_.contains(table)) continue;
      put(table, fill_gaps(take_logged(table), entry.second, *tables_[table],
                           [&](const Batch& keys) { return find_(table, keys); }));
    }
    for (auto& [table, rows] : working_sets_) put(table, rows.finish());
  }

 private:
  static Selection different_rows(const Batch& a, const Batch& b) {
    const Column a_bytes = encode_rows(a);
    const Column b_bytes = encode_rows(b);
    Selection rows;
    for (uint32_t row = 0; row < a.rows; ++row) {
      if (a_bytes.text(row) != b_bytes.text(row)) rows.push_back(row);
    }
    return rows;
  }

  WorkingSet& working_set(size_t table) {
    if (const auto known = working_sets_.find(table); known != working_sets_.end()) return known->second;
    const auto gaps = gaps_.find(table);
    return working_sets_
        .try_emplace(table, *tables_[table], table, take_logged(table),
                     gaps == gaps_.end() ? Gaps() : gaps->second, scan_, find_)
        .first->second;
  }

  SourceChanges take_logged(size_t table) {
    const auto entry = std::ranges::find(entries_, table, &TableChanges::table);
    return entry == entries_.end() ? SourceChanges() : std::exchange(entry->changes, {});
  }

  /// The tables keep their order, in which dimensions come before their facts.
  void put(size_t table, FilledChanges filled) {
    auto entry = std::ranges::find(entries_, table, &TableChanges::table);
    if (entry == entries_.end()) entry = entries_.insert(entries_.begin(), {.table = table});
    entry->changes = std::move(filled.changes);
    entry->inherited = std::move(filled.inherited);
    if (filled.is_stale) entries_.push_back({.table = table, .is_stale = true});
  }

  const std::vector<const SourceTable*>& tables_;
  const std::map<size_t, Gaps>& gaps_;
  std::vector<TableChanges>& entries_;
  const ScanRows& scan_;
  const FindRows& find_;
  std::map<size_t, WorkingSet> working_sets_;
  std::set<const CascadeStep*> prepared_;
};

}  // namespace

void Completion::operator()(std::vector<TableChanges>& entries, const ScanRows& scan,
                            const FindRows& find) const {
  Replay replay(*this, entries, scan, find);
  std::map<std::pair<const CascadeSteps*, size_t>, std::vector<Batch>> values;
  for (const Cascade& cascade : cascades)
    values[{cascade.steps.get(), cascade.first_step}].push_back(cascade.from);
  for (const auto& [start, from] : values)
    replay.prepare(*start.first, (*start.first)[start.second], concat(from));
  for (const Cascade& cascade : cascades)
    replay.run(cascade, (*cascade.steps)[cascade.first_step], cascade.from, cascade.to);
  replay.finish();
}

}  // namespace widen::mysql
