#include "connectors/mysql/source/table_reader.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "connectors/mysql/binlog/json.h"
#include "connectors/mysql/binlog/json_differences.h"
#include "connectors/mysql/source/conversion.h"
#include "data/decimal.h"
#include "formats/mysql/column_values.h"

namespace widen::mysql {
namespace {

using Origin = ColumnMapping::Origin;

/// The first chunk is small, in case the rows are large. Later ones aim at a size.
constexpr size_t kFirstChunkRows = 1024;
constexpr size_t kChunkBytes = 4 << 20;
constexpr size_t kMostChunkBytes = 64 << 20;

std::vector<std::string> key_names(const TableMapping& mapping) {
  std::vector<std::string> names;
  for (const UniqueKey::Part& part : mapping.key.parts) {
    names.push_back(quote_name(mapping.definition.columns[part.column].name) +
                    (part.descending ? " DESC" : ""));
  }
  return names;
}

std::vector<size_t> operands_of(const ColumnDefinition& column, const TableDefinition& table) {
  std::vector<size_t> operands;
  std::vector<const ColumnDefinition*> unread = {&column};
  while (!unread.empty()) {
    Tokens tokens(unread.back()->expression);
    unread.pop_back();
    while (!tokens.done()) {
      const std::optional<size_t> operand = table.find(tokens.name());
      if (!operand || std::ranges::count(operands, *operand) != 0) continue;
      operands.push_back(*operand);
      unread.push_back(&table.columns[*operand]);
    }
  }
  return operands;
}

ColumnPtr repeated(const Column& value, size_t count) { return share(take(value, Selection(count, 0))); }

ColumnPtr repeated(std::string_view text, size_t count) {
  Column value(Physical::String);
  value.append_text(text);
  return repeated(value, count);
}

}  // namespace

TableReader::TableReader(size_t number, const MappedTable& mapped, FollowedTable& followed, Shard& shard,
                         Server& server)
    : number_(number),
      table_(mapped.table),
      mapping_(mapped.map_shard(followed.shape, shard.definition)),
      followed_(followed),
      shard_(shard),
      server_(server),
      chunk_rows_(std::min(kFirstChunkRows, mapping_.settings.most_chunk_rows)) {
  const TableDefinition& definition = mapping_.definition;
  SnapshotProgress& snapshot = shard.snapshot;
  if (is_followed() && !mapping_.settings.reads_snapshot) snapshot.complete = true;
  const std::vector<std::string> order = order_of(mapping_.key, definition);
  if (std::exchange(snapshot.order, order) != order && !snapshot.complete && !snapshot.cursor.empty()) {
    snapshot.cursor.clear();
    mark_stale("its key changed during its snapshot");
  }

  for (size_t i = 0; i < mapping_.columns.size(); ++i) {
    const size_t stored = mapping_.columns[i].column;
    if (mapping_.columns[i].origin != Origin::Column || !table_.needed[i]) continue;
    const ColumnDefinition& column = definition.columns[stored];
    inputs_.push_back({i, stored, ColumnDecoder(server, definition.name, column),
                       Column(column.type.physical()), default_of(column)});
    if (server.connection().is_mariadb()) inputs_.back().computed_from = operands_of(column, definition);
    if (std::ranges::count(table_.key, i) != 0) key_columns_.push_back(stored);
  }
}

void TableReader::mark_stale(std::string_view cause) {
  if (shard_.has_rows() || next_progress_) followed_.stale_cause = cause;
}

const TableReader::Input& TableReader::key_input(size_t part) const {
  return *std::ranges::find(inputs_, mapping_.key.parts[part].column, &Input::stored);
}

std::string TableReader::chunk_query(std::vector<size_t>& key_positions) const {
  std::vector<std::string> selected;
  for (const Input& input : inputs_) selected.push_back(input.decoder.expression());
  // The server compares the keys, since only it knows their collations. It finds a range in
  // "a > 1 OR a = 1 AND b > 2", which it does not always do in "(a, b) > (1, 2)".
  std::vector<std::string> alternatives;
  std::string equal_so_far;
  for (size_t i = 0; i < mapping_.key.parts.size(); ++i) {
    const std::string sorted = key_input(i).decoder.sort_expression();
    key_positions.push_back(std::ranges::find(selected, sorted) - selected.begin());
    if (key_positions.back() == selected.size()) selected.push_back(sorted);
    if (progress().cursor.empty()) continue;
    const std::string name = quote_name(mapping_.definition.columns[key_input(i).stored].name);
    const char beyond = mapping_.key.parts[i].descending ? '<' : '>';
    alternatives.push_back(fmt::format("{}{} {} {}", equal_so_far, name, beyond, progress().cursor[i]));
    equal_so_far += fmt::format("{} = {} AND ", name, progress().cursor[i]);
  }
  return fmt::format("SELECT {} FROM {} FORCE INDEX ({}) WHERE {} AND ({}) ORDER BY {} LIMIT {}",
                     absl::StrJoin(selected, ", "), mapping_.definition.name.quoted(),
                     quote_name(mapping_.key.name), limit_,
                     alternatives.empty() ? "TRUE" : absl::StrJoin(alternatives, " OR "),
                     absl::StrJoin(key_names(mapping_), ", "), chunk_rows_);
}

void TableReader::read_chunk() {
  std::vector<size_t> key_positions;
  const std::string query = chunk_query(key_positions);
  SnapshotProgress next = progress();
  next.complete = true;
  size_t rows = 0;
  size_t bytes = 1;
  for (Input& input : inputs_) input.values.reserve(chunk_rows_);
  server_.connection().stream(query, [&](Connection::RowView row) {
    if (!next.complete) return;
    for (size_t i = 0; Input & input : inputs_) {
      bytes += row[i].size();
      input.decoder.append_text(row[i++], input.values);
    }
    if (++rows < chunk_rows_ && bytes < kMostChunkBytes) return;
    next.complete = false;
    next.cursor.clear();
    for (size_t i = 0; i < key_positions.size(); ++i)
      next.cursor.push_back(key_input(i).decoder.literal(row[key_positions[i]]));
  });
  kinds_.resize(rows, RowKind::Snapshot);
  commit_times_.resize(rows, kSinceAlways);
  places_.resize(rows, 0);
  next.rows += rows;
  next_progress_ = std::move(next);
  chunk_rows_ = std::clamp<size_t>(rows * kChunkBytes / bytes, 1, mapping_.settings.most_chunk_rows);
}

bool TableReader::can_read(const TableMap& layout) const {
  const std::vector<ColumnDefinition>& columns = mapping_.definition.columns;
  return layout.columns.size() >= columns.size() &&
         std::equal(columns.begin(), columns.end(), layout.columns.begin(), fits);
}

void TableReader::add(const TableMap& layout, const RowChange& row, int64_t commit_time, uint32_t place) {
  if (!is_followed()) return;
  const auto is_missing = [&](size_t column) { return row.before[column].state == Cell::State::Missing; };
  const auto changes = [&](size_t column) { return row.before[column] != row.after[column]; };
  if (row.before.empty()) {
    append(layout, row, RowKind::Insert);
  } else if (std::ranges::any_of(key_columns_, is_missing)) {
    mark_stale("a change lacks its declared key, as it does under binlog_row_image = MINIMAL");
  } else {
    const bool leaves_key = row.after.empty() || std::ranges::any_of(key_columns_, changes);
    if (leaves_key) append(layout, row, RowKind::Delete);
    if (!row.after.empty()) append(layout, row, leaves_key ? RowKind::Insert : RowKind::Update);
  }
  commit_times_.grow_to(rows(), commit_time);
  places_.grow_to(rows(), place);
}

void TableReader::append(const TableMap& layout, const RowChange& row, RowKind kind) {
  const bool deletes = kind == RowKind::Delete;
  const std::span<const Cell> cells = deletes ? row.before : row.after;
  for (Input& input : inputs_) {
    const Cell& cell = cells[input.stored];
    // A delete needs only its key.
    if (deletes && input.decoder.may_ask_server() && std::ranges::count(key_columns_, input.stored) == 0) {
      input.values.append_null();
    } else if (cell.state < Cell::State::Missing || deletes) [[likely]] {
      input.decoder.append_cell(cell, layout.columns[input.stored], input.values);
    } else if (!append_left_out(input, row, kind)) {
      keep_first(rows());
      return mark_stale(fmt::format("a change lacks the value of {}, which only the server can tell",
                                    table_.columns[input.declared].name));
    }
  }
  kinds_.push_back(kind);
}

bool TableReader::append_left_out(Input& input, const RowChange& row, RowKind kind) {
  if (row.before.empty()) {
    if (input.default_value) input.values.append_rows(*input.default_value, 0, 1);
    return input.default_value != nullptr;
  }
  const Cell& before = row.before[input.stored];
  const Cell& after = row.after[input.stored];
  if (after.state == Cell::State::Difference && before.state == Cell::State::Value) {
    std::string text;
    format_json(before.bytes, /*marks_whole_doubles=*/true, text);
    const std::optional<std::string> edited = apply_json_differences(text, after.bytes);
    if (edited) input.values.append_text(*edited);
    return edited.has_value();
  }
  // A REPLACE states its key, where an update mostly shares the bytes of the one before.
  const size_t key = key_columns_[0];
  if (row.may_replace && row.after[key].bytes.data() != row.before[key].bytes.data()) return false;
  const auto changes = [&](size_t column) { return row.before[column] != row.after[column]; };
  if (std::ranges::any_of(input.computed_from, changes)) return false;
  if (!after.bytes.empty() && table_.columns[input.declared].type.id != TypeId::String) return false;
  input.values.append_null();
  while (input.marks.size() < rows()) input.marks.append_null();
  input.marks.append_text(after.bytes);
  const bool has_all_rows = progress().complete && mapping_.settings.reads_snapshot;
  bases_.grow_to(rows() + 1, Gaps::Basis::None);
  bases_.back() = kind == RowKind::Insert ? Gaps::Basis::OldKey
                  : has_all_rows          ? Gaps::Basis::SameKey
                                          : Gaps::Basis::SameKeyIfRead;
  return true;
}

ColumnPtr TableReader::read_as(size_t column, const Cell& cell, const CellFormat& format) {
  Input& input = *std::ranges::find(inputs_, column, &Input::declared);
  if (cell.state >= Cell::State::Missing || !fits(mapping_.definition.columns[input.stored], format))
    return nullptr;
  Column value(input.values.physical());
  input.decoder.append_cell(cell, format, value);
  expr::Failures failures;
  const ColumnPtr converted =
      expr::evaluate(*mapping_.columns[column].conversion, {{share(std::move(value))}, 1}, failures);
  return failures.empty() ? converted : nullptr;
}

void TableReader::keep_first(size_t rows) {
  for (Input& input : inputs_) {
    input.values.truncate(rows);
    input.marks.truncate(std::min(rows, input.marks.size()));
  }
  kinds_.resize(rows);
  commit_times_.resize(std::min(rows, commit_times_.size()));
  places_.resize(commit_times_.size());
  bases_.resize(std::min(rows, bases_.size()));
}

// A change to a row that the snapshot has yet to reach is dropped where that is easy to tell, so that the
// row's history begins with its snapshot.
std::optional<Int128> TableReader::last_key(const SnapshotProgress& progress) const {
  const UniqueKey::Part& first = mapping_.key.parts[0];
  if (progress.complete || first.descending ||
      mapping_.definition.columns[first.column].kind != ValueKind::Integer)
    return std::nullopt;
  return parse_decimal(progress.cursor[0], kMaxDecimalDigits, 0);
}

void TableReader::limit_to(const SnapshotProgress& other) {
  if (!other.complete && other.cursor.empty()) {
    limit_ = "FALSE";
  } else if (last_key(other)) {
    limit_ = fmt::format("{} <= {}", key_names(mapping_)[0], other.cursor[0]);
  }
}

Selection TableReader::rows_to_pass() const {
  if (!has_begun()) return {};
  const Input& first = key_input(0);
  const std::optional<Int128> last_read = last_key(next_progress_ ? *next_progress_ : progress());
  Selection passed;
  passed.reserve(rows());
  for (size_t row = 0; row < rows(); ++row) {
    const bool passes = kinds_[row] == RowKind::Snapshot ? next_progress_.has_value()
                                                         : !last_read || first.values.wide(row) <= *last_read;
    if (passes) passed.push_back(row);
  }
  return passed;
}

Gaps TableReader::take_gaps() {
  if (bases_.empty()) return {};
  Gaps gaps{std::exchange(bases_, {}), {std::vector<ColumnPtr>(table_.columns.size()), rows()}};
  gaps.bases.grow_to(rows(), Gaps::Basis::None);
  for (size_t row = 0; row < rows() && kinds_[row] == RowKind::Snapshot; ++row)
    gaps.bases[row] = Gaps::Basis::Chunk;
  for (Input& input : inputs_) {
    if (input.marks.size() == 0) continue;
    while (input.marks.size() < rows()) input.marks.append_null();
    gaps.marks.columns[input.declared] = share(std::exchange(input.marks, Column(Physical::String)));
  }
  return gaps;
}

ColumnPtr TableReader::metadata(const ColumnMapping& column, SelectionView rows) const {
  if (column.origin == Origin::Constant) return repeated(*column.constant, rows.size());
  if (column.origin == Origin::TableName) return repeated(name().table, rows.size());
  if (column.origin == Origin::DatabaseName) return repeated(name().database, rows.size());
  Column values(column.origin == Origin::CommitTime ? Physical::Int64 : Physical::String);
  for (const uint32_t row : rows) {
    const RowKind kind = kinds_[row];
    if (column.origin == Origin::CommitTime) {
      values.append<int64_t>(kind == RowKind::Snapshot ? 0 : commit_times_[row]);
    } else {
      values.append_text(kind == RowKind::Delete ? "-D" : kind == RowKind::Update ? "+U" : "+I");
    }
  }
  return share(std::move(values));
}

Collected TableReader::flush(SourceBatch& batch, Selection& passed) {
  passed = rows() == 0 ? Selection() : rows_to_pass();
  if (next_progress_) shard_.snapshot = *std::exchange(next_progress_, std::nullopt);
  if (passed.empty()) {
    if (rows() != 0) keep_first(0);
    return {};
  }

  Collected result{{{std::vector<ColumnPtr>(table_.columns.size()), passed.size()}},
                   take(take_gaps(), passed)};
  SourceChanges& changes = result.changes;
  for (Input& input : inputs_) {
    Column values = std::exchange(input.values, Column(input.values.physical()));
    changes.rows.columns[input.declared] =
        share(passed.size() == rows() ? std::move(values) : take(values, passed));
    if (const uint64_t count = input.decoder.take_zero_dates())
      batch.counts["zero dates read as NULL"] += count;
  }
  for (size_t i = 0; i < mapping_.columns.size(); ++i) {
    const ColumnMapping& column = mapping_.columns[i];
    if (column.origin != Origin::Column && table_.needed[i])
      changes.rows.columns[i] = metadata(column, passed);
  }
  for (const uint32_t row : passed) {
    changes.kinds.push_back(kinds_[row] == RowKind::Delete ? ChangeKind::Delete : ChangeKind::Upsert);
    changes.commit_times.push_back(commit_times_[row]);
  }

  Selection kept = convert(changes, result.gaps, table_, mapping_, number_, batch.bad_records);
  if (kept.size() < passed.size()) result.gaps = take(result.gaps, kept);
  for (uint32_t& row : kept) row = passed[row];
  passed = std::move(kept);
  for (size_t i = 0; i < result.gaps.bases.size(); ++i) {
    Gaps::Basis& basis = result.gaps.bases[i];
    if (basis == Gaps::Basis::OldKey && (i == 0 || passed[i - 1] + 1 != passed[i])) basis = Gaps::Basis::Lost;
  }
  if (!mapping_.pattern.is_exact()) {
    changes.shards = repeated(name().text(), passed.size());
    for (const uint32_t row : passed) result.numbers.push_back(places_[row]);
  }
  keep_first(0);
  return result;
}

void add_progress(const FollowedTable& table, Progress& progress) {
  for (const Shard& shard : table.shards) {
    const uint64_t estimate = shard.definition.estimated_rows;
    const uint64_t done =
        shard.snapshot.complete && shard.snapshot.rows == 0 ? estimate : shard.snapshot.rows;
    progress.done += done;
    progress.total += shard.snapshot.complete ? done : std::max(done + 1, estimate);
  }
}

}  // namespace widen::mysql
