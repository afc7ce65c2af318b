#include "promise/history.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include <stdexcept>

namespace widen::test {
namespace {

using Choices = std::vector<Cell>;

Choices numbers(int count, bool with_null = false) {
  Choices choices(with_null ? 1 : 0);
  for (int number = 0; number < count; ++number) choices.emplace_back(std::to_string(number));
  return choices;
}

/// Few and coarse, so that ties and bounds are hit. They span the end of a month.
Choices times(bool with_null = false) {
  Choices choices(with_null ? 1 : 0);
  for (const char* day : {"01-31", "02-01"}) {
    for (int hour = 0; hour < 24; hour += 3)
      choices.emplace_back(fmt::format("2024-{} {:02}:00:00", day, hour));
  }
  return choices;
}

struct Spec {
  std::string name;
  std::string type;
  Choices choices;
};

const Choices kMoney = {"0.05", "9.90", "20.00", "20.01", "-3.50", "499.99"};

const std::vector<Spec> kFactColumns = {
    {"id", "BIGINT", numbers(40)},        {"customer", "BIGINT", numbers(7, true)},
    {"product", "INT", numbers(5, true)}, {"quantity", "INT", {"1", "2", "3", std::nullopt}},
    {"amount", "DECIMAL(10, 2)", kMoney}, {"weight", "DOUBLE", {"0.1", "-2.5", "1000.3", std::nullopt}},
    {"at", "TIMESTAMP(3)", times(true)}};

std::string literal(const Cell& cell) {
  std::string text = "'";
  for (const char letter : cell.value_or("")) text.append(letter == '\'' ? 2 : 1, letter);
  return cell ? text + "'" : "NULL";
}

std::string literals(const Row& row) {
  return absl::StrJoin(row, ", ", [](std::string* out, const Cell& cell) { *out += literal(cell); });
}

}  // namespace

struct History::Table {
  std::string name;
  std::vector<Spec> columns;
  /// How many of the first columns are the key.
  size_t key_size;
  /// More of its CREATE TABLE.
  std::string watermark = {};
  std::string options = {};
  /// The prefix of its history in SQLite, if it has one.
  std::string history = {};

  std::string names(size_t count) const {
    return absl::StrJoin(columns.begin(), columns.begin() + count, ", ",
                         [](std::string* out, const Spec& spec) { *out += spec.name; });
  }

  static const std::vector<Table>& all() {
    static const std::vector<Table> kTables = {
        {"orders", kFactColumns, 1},
        {"clicks", kFactColumns, 0},
        {"customers",
         {{"id", "BIGINT", numbers(6)},
          {"name", "STRING", {"Zoë", "王芳", "O'Neil", "", std::string(300, 'x'), std::nullopt}},
          {"tier", "STRING", {"gold", "GOLD", "basic", "Silver"}},
          {"region", "INT", numbers(4, true)}},
         1},
        {"regions",
         {{"id", "INT", numbers(3)},
          {"name", "STRING", {"north", "south", "a name that is too long to be a short key"}}},
         1},
        {"tiers", {{"name", "STRING", {"Gold", "silver"}}, {"discount", "INT", numbers(3)}}, 1},
        {"products",
         {{"id", "BIGINT", numbers(4)},
          {"category", "STRING", {"toys", "food"}},
          {"price", "DECIMAL(22, 2)", kMoney},
          {"at", "TIMESTAMP(3)", times()}},
         1,
         ", WATERMARK FOR at AS at",
         "",
         "product"},
        {"rates",
         {{"id", "INT", numbers(4)}, {"rate", "DECIMAL(10, 2)", kMoney}},
         1,
         "",
         ", 'versions.before-first' = 'first'",
         "rate"},
        {"zipper",
         {{"product", "INT", numbers(3)},
          {"starts", "TIMESTAMP(3)", times()},
          {"ends", "TIMESTAMP(3)", times(true)},
          {"price", "DECIMAL(10, 2)", kMoney}},
         2},
        {"daily",
         {{"product", "INT", numbers(4)},
          {"dt", "DATE", {"2024-01-31", "2024-02-01"}},
          {"price", "DECIMAL(10, 2)", kMoney}},
         2},
        {"shuffled",
         {{"id", "BIGINT", numbers(5)}, {"version", "INT", numbers(50)}},
         1,
         "",
         ", 'order-column' = 'version'"}};
    return kTables;
  }
};

History::History(std::mt19937& random) : random_(random), batch_(nullptr, sqlite3_close) {
  sqlite3* database = nullptr;
  sqlite3_open(":memory:", &database);
  batch_.reset(database);
  answer("CREATE TABLE shuffled_log (id INT, version INT)");
  answer(
      "CREATE TABLE hours AS WITH RECURSIVE n(hour) AS (SELECT -24 UNION ALL SELECT hour + 1 FROM n WHERE "
      "hour < 72) "
      "SELECT hour, datetime('2024-01-31', hour || ' hours') AS at FROM n");
  for (const Table& table : Table::all()) {
    std::string columns;
    for (const Spec& spec : table.columns) {
      const bool is_text = spec.type == "STRING" || spec.type == "DATE" || spec.type == "TIMESTAMP(3)";
      columns += spec.name + (is_text ? " TEXT, " : " NUMERIC, ");
    }
    const std::string key = table.key_size > 0 ? ", PRIMARY KEY (" + table.names(table.key_size) + ")" : "";
    answer(fmt::format("CREATE TABLE {} ({}seq{})", table.name, columns, key));
    if (table.history.empty()) continue;
    answer(fmt::format("CREATE TABLE {}_entries ({}valid_from, deleted, PRIMARY KEY (id, valid_from))",
                       table.history, columns));
    answer(
        fmt::format("CREATE VIEW {0}_versions AS SELECT * FROM (SELECT *, lead(valid_from) OVER (PARTITION "
                    "BY id ORDER BY valid_from) "
                    "AS valid_to FROM {0}_entries) WHERE NOT deleted",
                    table.history));
  }
}

std::string History::declarations() {
  std::string text = "SET 'table.local-time-zone' = 'UTC';\n";
  for (const Table& table : Table::all()) {
    const std::string columns = absl::StrJoin(
        table.columns, ", ", [](std::string* out, const Spec& spec) { *out += spec.name + " " + spec.type; });
    const std::string key =
        table.key_size > 0 ? ", PRIMARY KEY (" + table.names(table.key_size) + ") NOT ENFORCED" : "";
    text += fmt::format("CREATE TABLE {} ({}{}{}) WITH ('connector' = 'test'{});\n", table.name, columns, key,
                        table.watermark, table.options);
  }
  return text;
}

void History::grow() {
  for (const Table& table : Table::all()) {
    const size_t most = std::vector<size_t>{1, 3, 10, 50}[below(4)];
    for (size_t count = below(most); count > 0; --count) change(table);
  }
}

void History::change(const Table& table) {
  Change change{{}, ChangeKind::Upsert};
  for (const Spec& spec : table.columns) change.row.push_back(spec.choices[below(spec.choices.size())]);
  const Row key(change.row.begin(), change.row.begin() + table.key_size);
  const std::string committed = times()[below(times().size())].value_or("");
  change.commit_time = parse_timestamp(committed).value().wall;
  std::map<Row, Row>& live = rows_[table.name];
  const bool can_delete = table.key_size > 0 && table.name != "shuffled";

  if (can_delete && below(60) == 0) {
    change.truncates = true;
    for (const auto& entry : std::exchange(live, {})) add_version(table, entry.second, true, committed);
    answer("DELETE FROM " + table.name);
  } else if (can_delete && live.contains(key) && below(4) == 0) {
    change.kind = ChangeKind::Delete;
    change.row = live.extract(key).mapped();
    add_version(table, change.row, true, committed);
    answer(fmt::format("DELETE FROM {} WHERE ({}) = ({})", table.name, table.names(table.key_size),
                       literals(key)));
    if (below(2) == 0) std::fill(change.row.begin() + table.key_size, change.row.end(), std::nullopt);
  } else {
    live[key] = change.row;
    add_version(table, change.row, false, committed);
    answer(fmt::format("REPLACE INTO {} VALUES ({}, {})", table.name, literals(change.row), ++sequence_));
    if (table.name == "shuffled")
      answer(fmt::format("INSERT INTO shuffled_log VALUES ({})", literals(change.row)));
  }
  const bool comes_twice = table.key_size > 0 && below(8) == 0;
  changes_[table.name].insert(changes_[table.name].end(), comes_twice ? 2 : 1, change);
}

void History::add_version(const Table& table, const Row& row, bool is_delete,
                          const std::string& commit_time) {
  if (table.history.empty()) return;
  // A delete is at its commit time, but never earlier than the row's own time, if it has one.
  const std::string own = table.watermark.empty() ? commit_time : row.back().value_or("");
  const std::string& time = is_delete ? std::max(own, commit_time) : own;
  answer(fmt::format("REPLACE INTO {}_entries VALUES ({}, '{}', {:d})", table.history, literals(row), time,
                     is_delete));
}

std::vector<Row> History::answer(const std::string& query) {
  std::vector<Row> rows;
  const auto collect = [](void* out, int count, char** values, char** /*names*/) {
    Row& row = static_cast<std::vector<Row>*>(out)->emplace_back(count);
    for (int i = 0; i < count; ++i) {
      if (values[i] != nullptr) row[i] = values[i];
    }
    return 0;
  };
  if (sqlite3_exec(batch_.get(), query.c_str(), collect, &rows, nullptr) != SQLITE_OK) {
    throw std::runtime_error(query + ": " + sqlite3_errmsg(batch_.get()));
  }
  return rows;
}

SourceTraits TestResolver::check_source(ExternalTable& table) {
  for (Field& field : table.columns) {
    field.type.collation.ignores_case =
        field.name == "tier" || (table.name == "tiers" && field.name == "name");
  }
  return {.has_deletes = !table.key.empty(), .has_commit_times = true};
}

}  // namespace widen::test
