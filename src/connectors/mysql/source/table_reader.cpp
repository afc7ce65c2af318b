#include "connectors/mysql/source/table_reader.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "connectors/mysql/source/conversion.h"
#include "data/decimal.h"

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

void expect_same(const TableName& table, const std::vector<std::string>& known,
                 const std::vector<std::string>& now) {
  const auto [was, is] = std::ranges::mismatch(known, now);
  if (was == known.end() && is == now.end()) return;
  throw RunError(fmt::format("{} has been altered: where it had {}, it now has {}.\n  {}", table.text(),
                             was == known.end() ? "no column" : *was, is == now.end() ? "no column" : *is,
                             kLoadAgain));
}

}  // namespace

TableReader::TableReader(size_t number, const MappedTable& mapped, TableProgress& progress, Server& server)
    : number_(number),
      name_(server.folded(mapped.mapping.definition.name)),
      table_(mapped.table),
      mapping_(mapped.mapping),
      progress_(progress),
      server_(server),
      chunk_rows_(std::min(kFirstChunkRows, mapping_.settings.most_chunk_rows)) {
  const TableDefinition& definition = mapping_.definition;
  if (progress_.columns.empty()) {
    progress_ = {definition.name, definition.signatures(), key_names(mapping_)};
    progress_.complete = !mapping_.settings.reads_snapshot;
  }
  if (progress_.source != definition.name) {
    throw RunError(fmt::format("{} was read from {}, and cannot go on with {}.\n  {}", table_.name,
                               progress_.source.text(), definition.name.text(), kLoadAgain));
  }
  expect_same(definition.name, progress_.columns, definition.signatures());
  expect_same(definition.name, progress_.key, key_names(mapping_));
  check_unchanged();
  // A grant of only some columns would hide the others from the catalog, but not from the binlog.
  server.read(definition.name, fmt::format("SELECT * FROM {} LIMIT 0", definition.name.quoted()));

  for (size_t i = 0; i < mapping_.columns.size(); ++i) {
    const size_t stored = mapping_.columns[i].column;
    if (mapping_.columns[i].origin != Origin::Column || !table_.needed[i]) continue;
    const ColumnDefinition& column = definition.columns[stored];
    inputs_.push_back(
        {i, stored, ColumnDecoder(server, definition.name, column), Column(column.type.physical())});
    if (std::ranges::count(table_.key, i) != 0) key_columns_.push_back(stored);
  }
}

void TableReader::check_unchanged() const {
  expect_same(progress_.source, progress_.columns,
              load_table(server_.connection(), progress_.source).signatures());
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
    if (progress_.cursor.empty()) continue;
    const std::string name = quote_name(mapping_.definition.columns[key_input(i).stored].name);
    const char beyond = mapping_.key.parts[i].descending ? '<' : '>';
    alternatives.push_back(fmt::format("{}{} {} {}", equal_so_far, name, beyond, progress_.cursor[i]));
    equal_so_far += fmt::format("{} = {} AND ", name, progress_.cursor[i]);
  }
  return fmt::format("SELECT {} FROM {} FORCE INDEX ({}) WHERE {} ORDER BY {} LIMIT {}",
                     absl::StrJoin(selected, ", "), progress_.source.quoted(), quote_name(mapping_.key.name),
                     alternatives.empty() ? "TRUE" : absl::StrJoin(alternatives, " OR "),
                     absl::StrJoin(progress_.key, ", "), chunk_rows_);
}

void TableReader::read_chunk() {
  std::vector<size_t> key_positions;
  const std::string query = chunk_query(key_positions);
  TableProgress next = progress_;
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
  next.rows += rows;
  next_progress_ = std::move(next);
  chunk_rows_ = std::clamp<size_t>(rows * kChunkBytes / bytes, 1, mapping_.settings.most_chunk_rows);
}

void TableReader::check_layout(const TableMap& layout) {
  const std::vector<ColumnDefinition>& columns = mapping_.definition.columns;
  // Some indexes add hidden columns at the end, and so does an ALTER TABLE that was not logged.
  if (layout.columns.size() > columns.size()) check_unchanged();
  for (size_t i = 0; i < columns.size(); ++i) {
    if (i < layout.columns.size() && fits(columns[i], layout.columns[i])) continue;
    throw RunError(fmt::format("rows of {} do not have the column {}, though no ALTER TABLE was logged.",
                               layout.name.text(), columns[i].signature()));
  }
}

void TableReader::add(const TableMap& layout, const RowChange& row, int64_t commit_time) {
  if (row.before.empty()) return append(layout, row.after, RowKind::Insert, commit_time);
  const auto changes = [&](size_t column) { return row.before[column] != row.after[column]; };
  const bool leaves_key = row.after.empty() || std::ranges::any_of(key_columns_, changes);
  if (leaves_key) append(layout, row.before, RowKind::Delete, commit_time);
  if (!row.after.empty())
    append(layout, row.after, leaves_key ? RowKind::Insert : RowKind::Update, commit_time);
}

void TableReader::append(const TableMap& layout, std::span<const Cell> cells, RowKind kind,
                         int64_t commit_time) {
  for (Input& input : inputs_) {
    // A delete needs only its key.
    const bool is_optional = kind == RowKind::Delete && std::ranges::count(key_columns_, input.stored) == 0;
    const Cell cell = is_optional && input.decoder.may_ask_server() ? Cell() : cells[input.stored];
    if (cell.state == Cell::State::Missing && !is_optional) {
      throw RunError(
          fmt::format("a change to {} lacks the value of {}. Its session must have binlog_row_image = FULL "
                      "and binlog_row_value_options = ''.",
                      layout.name.text(), table_.columns[input.declared].name));
    }
    input.decoder.append_cell(cell, layout.columns[input.stored], input.values);
  }
  kinds_.push_back(kind);
  commit_times_.push_back(commit_time);
}

ColumnPtr TableReader::read_as(size_t column, const Cell& cell, const CellFormat& format) {
  Input& input = *std::ranges::find(inputs_, column, &Input::declared);
  Column value(input.values.physical());
  std::string fault = "the binlog lacks it, or has it in another type";
  if (cell.state != Cell::State::Missing && fits(mapping_.definition.columns[input.stored], format)) {
    input.decoder.append_cell(cell, format, value);
    expr::Failures failures;
    ColumnPtr converted =
        expr::evaluate(*mapping_.columns[column].conversion, {{share(std::move(value))}, 1}, failures);
    if (failures.empty()) return converted;
    fault = failures[0].cause;
  }
  throw RunError(fmt::format("cannot read the value that a foreign key cascades to {}.{}: {}.", table_.name,
                             table_.columns[column].name, fault));
}

void TableReader::keep_first(size_t rows) {
  for (Input& input : inputs_) input.values.truncate(rows);
  kinds_.resize(rows);
  commit_times_.resize(rows);
}

// A change to a row that the snapshot has yet to reach is dropped where that is easy to tell, so that the
// row's history begins with its snapshot.
Selection TableReader::rows_to_pass() const {
  if (!has_begun()) return {};
  const TableProgress& progress = next_progress_ ? *next_progress_ : progress_;
  const Input& first = key_input(0);
  std::optional<Int128> last_read;
  if (!progress.complete && !mapping_.key.parts[0].descending &&
      mapping_.definition.columns[first.stored].kind == ValueKind::Integer) {
    last_read = parse_decimal(progress.cursor[0], kMaxDecimalDigits, 0);
  }
  Selection passed;
  passed.reserve(rows());
  for (size_t row = 0; row < rows(); ++row) {
    const bool passes = kinds_[row] == RowKind::Snapshot ? next_progress_.has_value()
                                                         : !last_read || first.values.wide(row) <= *last_read;
    if (passes) passed.push_back(row);
  }
  return passed;
}

ColumnPtr TableReader::metadata(Origin origin, SelectionView rows) const {
  Column values(origin == Origin::CommitTime ? Physical::Int64 : Physical::String);
  for (const uint32_t row : rows) {
    const RowKind kind = kinds_[row];
    if (origin == Origin::CommitTime) {
      values.append<int64_t>(kind == RowKind::Snapshot ? 0 : commit_times_[row]);
    } else if (origin == Origin::RowKind) {
      values.append_text(kind == RowKind::Delete ? "-D" : kind == RowKind::Update ? "+U" : "+I");
    } else {
      values.append_text(origin == Origin::TableName ? progress_.source.table : progress_.source.database);
    }
  }
  return share(std::move(values));
}

Selection TableReader::flush(SourceBatch& batch) {
  const Selection passed = rows_to_pass();
  if (next_progress_) progress_ = *std::exchange(next_progress_, std::nullopt);
  if (passed.empty()) {
    keep_first(0);
    return {};
  }

  SourceChanges changes{{std::vector<ColumnPtr>(table_.columns.size()), passed.size()}};
  for (Input& input : inputs_) {
    Column values = std::exchange(input.values, Column(input.values.physical()));
    changes.rows.columns[input.declared] =
        share(passed.size() == rows() ? std::move(values) : take(values, passed));
    if (const uint64_t count = input.decoder.take_zero_dates())
      batch.counts["zero dates read as NULL"] += count;
  }
  for (size_t i = 0; i < mapping_.columns.size(); ++i) {
    const Origin origin = mapping_.columns[i].origin;
    if (origin != Origin::Column && table_.needed[i]) changes.rows.columns[i] = metadata(origin, passed);
  }
  for (const uint32_t row : passed) {
    changes.kinds.push_back(kinds_[row] == RowKind::Delete ? ChangeKind::Delete : ChangeKind::Upsert);
    changes.commit_times.push_back(commit_times_[row]);
  }
  keep_first(0);
  Selection kept = convert(changes, table_, mapping_, number_, batch.bad_records);
  batch.tables.push_back({.table = number_, .changes = std::move(changes)});
  for (uint32_t& row : kept) row = passed[row];
  return kept;
}

}  // namespace widen::mysql
