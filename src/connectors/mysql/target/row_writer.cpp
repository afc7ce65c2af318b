#include "connectors/mysql/target/row_writer.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <mysqld_error.h>

#include <algorithm>
#include <unordered_map>

#include "connectors/relational/database.h"
#include "connectors/relational/names.h"
#include "data/collation.h"

namespace widen::mysql {
namespace {

using relational::StoredColumn;

std::string names_of(const std::vector<StoredColumn>& columns) {
  return absl::StrJoin(columns, ", ",
                       [](std::string* out, const StoredColumn& column) { *out += quote_name(column.name); });
}

/// A condition that the rows with these values meet, in a form that uses an index.
std::string any_of(const std::vector<StoredColumn>& columns,
                   const std::vector<std::vector<std::string>>& tuples) {
  std::vector<std::string> alternatives;
  std::vector<std::string> listed;
  for (const auto& tuple : tuples) {
    if (tuple.size() == 1 && tuple[0] != "NULL") {
      listed.push_back(tuple[0]);
      continue;
    }
    std::string& all = alternatives.emplace_back();
    for (size_t i = 0; i < tuple.size(); ++i) {
      all += fmt::format("{}{} {} {}", i == 0 ? "" : " AND ", quote_name(columns[i].name),
                         tuple[i] == "NULL" ? "IS" : "=", tuple[i]);
    }
  }
  if (!listed.empty())
    alternatives.push_back(fmt::format("{} IN ({})", names_of(columns), absl::StrJoin(listed, ",")));
  return '(' + absl::StrJoin(alternatives, " OR ") + ')';
}

bool compares_exactly(const StoredColumn& column) {
  return column.collation.empty() || column.collation.ends_with("nopad_bin") ||
         column.collation.ends_with("0900_bin");
}

/// The session stays in the server's zone, as other writers' do. To write an instant it needs a fixed
/// offset, since the server's zone may repeat an hour.
Zone set_session_zone(Connection& connection, const TargetTable& target, const relational::Layout& layout) {
  connection.execute("SET time_zone = @@global.time_zone");
  for (size_t i = 0; i < layout.columns.size(); ++i) {
    if (target.columns[i].type.id != TypeId::TimestampLtz || !holds_instants(layout.columns[i])) continue;
    const int minutes = std::stoi(connection.value("SELECT TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), NOW())"));
    const std::string offset =
        fmt::format("{}{:02}:{:02}", minutes < 0 ? '-' : '+', std::abs(minutes) / 60, std::abs(minutes) % 60);
    connection.execute(fmt::format("SET time_zone = '{}'", offset));
    return Zone::named(offset).value();
  }
  return {};
}

}  // namespace

RowWriter::RowWriter(Connection& connection, const TargetTable& target, relational::Layout layout)
    : connection_(connection),
      target_(target),
      layout_(std::move(layout)),
      table_(quote_name(relational::stored_name(target))),
      largest_statement_(std::stoull(connection.value("SELECT @@max_allowed_packet - 1024"))) {
  const Zone zone = set_session_zone(connection, target, layout_);
  for (size_t i = 0; i < layout_.columns.size(); ++i)
    literals_.emplace_back(target, i, layout_.columns[i], zone);
  if (layout_.key.empty()) return;
  for (const size_t column : layout_.key) key_.push_back(layout_.columns[column]);
  choose_primary_key();
  needs_resolving_ = layout_.table.unique_keys.size() > 1 || !std::ranges::all_of(key_, compares_exactly);
  if (!needs_resolving_) primary_key_ = key_;
  on_duplicate_ =
      " ON DUPLICATE KEY UPDATE " +
      absl::StrJoin(layout_.values.empty() ? layout_.key : layout_.values, ", ",
                    [&](std::string* out, size_t column) {
                      *out += fmt::format("{0} = VALUES({0})", quote_name(layout_.columns[column].name));
                    });
}

/// Without a declared one, InnoDB takes a unique index that has no NULLs.
void RowWriter::choose_primary_key() {
  if (std::ranges::count(key_, "float", &StoredColumn::type) != 0) {
    relational::refuse_table(target_, "MySQL cannot find a FLOAT key again", "Make the column DOUBLE.");
  }
  for (const std::vector<std::string>& names : layout_.table.unique_keys) {
    primary_key_.clear();
    for (const std::string& name : names) {
      const auto column = std::ranges::find(layout_.table.columns, name, &StoredColumn::name);
      if (column != layout_.table.columns.end() && !column->nullable) primary_key_.push_back(*column);
    }
    if (primary_key_.size() != names.size()) continue;
    for (size_t i = 0; i < names.size(); ++i) {
      if (std::ranges::count(key_, names[i], &StoredColumn::name) != 0) continue;
      if (std::ranges::count(layout_.columns, names[i], &StoredColumn::name) != 0) {
        relational::refuse_table(target_,
                                 fmt::format("an update could change its primary key, {}", excerpt(names[i])),
                                 "Declare the PRIMARY KEY that the table has, or leave that column out.");
      }
      unwritten_.push_back(i);
    }
    return;
  }
  relational::refuse_table(target_, "the table has no primary key",
                           "Add one, such as an AUTO_INCREMENT column.");
}

void RowWriter::erase(const Batch& rows) {
  std::vector<Tuple> primary_keys;
  if (needs_resolving_) {
    primary_keys = resolve(rows);
    std::erase(primary_keys, Tuple{});
  } else {
    for (size_t row = 0; row < rows.rows; ++row) primary_keys.push_back(tuple(rows, row, layout_.key));
  }
  if (primary_keys.empty()) return;
  const std::string condition = any_of(primary_key_, primary_keys);
  execute(fmt::format("DELETE FROM {} WHERE {} AND {}", table_, condition, layout_.abandoned));
  if (!layout_.reset.empty())
    execute(fmt::format("UPDATE {} SET {} WHERE {}", table_, layout_.reset, condition));
}

void RowWriter::upsert(const Batch& rows) {
  if (!needs_resolving_) return insert(rows, row_range(0, rows.rows), {}, on_duplicate_);
  const std::vector<Tuple> primary_keys = resolve(rows);
  Selection stored;
  Selection absent;
  for (uint32_t row = 0; row < rows.rows; ++row) (primary_keys[row].empty() ? absent : stored).push_back(row);
  insert(rows, stored, primary_keys, on_duplicate_);
  insert(rows, absent, {}, "");
}

void RowWriter::insert(const Batch& rows) { insert(rows, row_range(0, rows.rows), {}, ""); }

void RowWriter::erase_equal(const Batch& rows) {
  for (size_t row = 0; row < rows.rows; ++row) {
    const Tuple values = tuple(rows, row, layout_.values);
    std::vector<std::string> conditions;
    for (size_t i = 0; i < values.size(); ++i) {
      const StoredColumn& column = layout_.columns[i];
      const std::string name = quote_name(column.name);
      if (column.type == "json") {
        conditions.push_back(fmt::format("{} <=> CAST({} AS JSON)", name, values[i]));
      } else if (compares_exactly(column)) {
        conditions.push_back(fmt::format("{} <=> {}", name, values[i]));
      } else {
        conditions.push_back(
            fmt::format("CAST(CONVERT({} USING utf8mb4) AS BINARY) <=> {}", name, values[i]));
      }
    }
    execute(fmt::format("DELETE FROM {} WHERE {} LIMIT 1", table_, absl::StrJoin(conditions, " AND ")));
  }
}

void RowWriter::read(RowCollector& rows) {
  std::vector<std::string> columns;
  for (const StoredColumn& column : layout_.columns) columns.push_back(exact_reading(column));
  connection_.execute("SET net_write_timeout = 86400");  // the reader may be throttled
  connection_.stream(fmt::format("SELECT {} FROM {}", absl::StrJoin(columns, ", "), table_),
                     [&](Connection::RowView values) {
                       for (size_t i = 0; i < values.size(); ++i)
                         rows.add_text(i, values[i], literals_[i].zone());
                       rows.end_row();
                     });
}

RowWriter::Tuple RowWriter::tuple(const Batch& rows, size_t row, const std::vector<size_t>& columns) const {
  Tuple values;
  for (const size_t column : columns) literals_[column].append(rows[column], row, values.emplace_back());
  return values;
}

std::vector<RowWriter::Tuple> RowWriter::resolve(const Batch& rows) {
  std::vector<Tuple> keys;
  for (size_t row = 0; row < rows.rows; ++row) keys.push_back(tuple(rows, row, layout_.key));
  std::vector<Column> found_keys = empty_columns(target_.columns);
  std::vector<Tuple> found;
  const std::string query = fmt::format("SELECT {}, {} FROM {} WHERE {} FOR UPDATE", names_of(key_),
                                        names_of(primary_key_), table_, any_of(key_, keys));
  connection_.stream(query, [&](Connection::RowView values) {
    for (size_t i = 0; i < key_.size(); ++i) {
      if (literals_[layout_.key[i]].parse(values[i], found_keys[layout_.key[i]])) continue;
      throw RunError(fmt::format("cannot write {}: its column {} gave back {} for a key", target_.name,
                                 excerpt(key_[i].name), excerpt(values[i])));
    }
    Tuple& primary_key = found.emplace_back();
    for (size_t i = 0; i < primary_key_.size(); ++i) {
      primary_key.push_back(literal_of_result(values[key_.size() + i], primary_key_[i]));
    }
  });

  // The column's collation may take another key for this one. That row must not be overwritten.
  std::unordered_map<std::string, size_t> found_at;
  size_t number = 0;
  for (std::string& identity : identities(make_batch(std::move(found_keys), found.size()))) {
    found_at.emplace(std::move(identity), number++);
  }
  std::vector<Tuple> primary_keys;
  for (const std::string& identity : identities(rows)) {
    const auto match = found_at.find(identity);
    primary_keys.push_back(match == found_at.end() ? Tuple{} : found[match->second]);
  }
  return primary_keys;
}

/// For each row, text that is equal where widen takes the keys for equal.
std::vector<std::string> RowWriter::identities(const Batch& keys) const {
  std::vector<std::string> texts(keys.rows);
  for (const size_t column : layout_.key) {
    const Collation collation = target_.columns[column].type.collation;
    const ColumnPtr values =
        collation == Collation{} ? keys.columns[column] : share(collation_keys(keys[column], collation));
    for (size_t row = 0; row < keys.rows; ++row) literals_[column].append(*values, row, texts[row] += ',');
  }
  return texts;
}

void RowWriter::insert(const Batch& rows, SelectionView selected, const std::vector<Tuple>& primary_keys,
                       std::string_view ending) {
  constexpr size_t kStatementBytes = 512 << 10;
  const std::vector<size_t> added = primary_keys.empty() ? std::vector<size_t>{} : unwritten_;
  std::string beginning = fmt::format("INSERT INTO {} ({}", table_, names_of(layout_.columns));
  for (const size_t i : added) beginning += ", " + quote_name(primary_key_[i].name);
  beginning += ") VALUES ";

  std::string statement;
  for (const uint32_t row : selected) {
    statement += statement.empty() ? std::string_view(beginning) : ",";
    for (size_t i = 0; i < literals_.size(); ++i)
      literals_[i].append(rows[i], row, statement += i == 0 ? '(' : ',');
    for (const size_t i : added) statement += ',' + primary_keys[row][i];
    statement += ')';
    if (statement.size() < kStatementBytes && row != selected.back()) continue;
    execute(statement += ending);
    statement.clear();
  }
}

void RowWriter::execute(const std::string& statement) {
  if (statement.size() > largest_statement_) {  // the server would hang up, which looks like an outage
    throw RunError(
        fmt::format("cannot write {}: a row needs a statement of {} bytes.\n  Raise the server's "
                    "max_allowed_packet and run again.",
                    target_.name, statement.size()));
  }
  try {
    connection_.execute(statement);
  } catch (const LastingError& error) {
    if (error.code != ER_DUP_ENTRY) throw;
    throw relational::UniqueViolation(fmt::format(
        "cannot write {}: {}\n  Two rows are one to that index. Drop it, or give its text columns a binary "
        "collation.",
        target_.name, error.what()));
  }
}

}  // namespace widen::mysql
