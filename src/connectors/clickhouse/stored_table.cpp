#include "connectors/clickhouse/stored_table.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "connectors/clickhouse/syntax.h"

namespace widen::clickhouse {
namespace {

constexpr const char* kLetWidenCreate = "Or choose a new name, and widen creates the table.";

std::vector<std::string> unquoted_items(const std::string& list) {
  std::vector<std::string> items = split_list(list).value_or(std::vector<std::string>{});
  for (std::string& item : items) item = unquote(item);
  return items;
}

void read_engine_arguments(StoredTable& table) {
  // The replicated engines have two strings first.
  static const RE2 kEngine(R"(\w*ReplacingMergeTree\((?:'[^']*', )*(.*?)\)(?: [A-Z]{3}.*)?)");
  std::string arguments;
  if (!RE2::FullMatch(table.full_engine, kEngine, &arguments)) return;
  const std::vector<std::string> names = unquoted_items(arguments);
  if (names.size() != 2) return;
  table.version_column = names[0];
  table.deleted_column = names[1];
}

std::optional<StoredTable> describe_table(Client& client, const std::string& database,
                                          const std::string& name) {
  const std::string where =
      fmt::format("database = {} AND table = {}", quote_text(database), quote_text(name));
  const auto tables =
      client.query("SELECT engine, comment, sorting_key, engine_full FROM system.tables WHERE " + where);
  if (tables.empty()) return std::nullopt;
  StoredTable table{.name = name, .engine = tables[0].at(0), .comment = tables[0].at(1)};
  table.sorting_key = unquoted_items(tables[0].at(2));
  table.full_engine = tables[0].at(3);
  read_engine_arguments(table);
  for (const auto& row : client.query(
           fmt::format("SELECT name, type, default_kind NOT IN ('', 'DEFAULT'), is_in_sorting_key OR "
                       "is_in_partition_key FROM system.columns WHERE {} ORDER BY position",
                       where))) {
    table.columns.push_back({row.at(0), row.at(1), row.at(2) == "1", row.at(3) == "1"});
  }
  return table;
}

void read_shards(Client& client, StoredTable& table) {
  static const RE2 kEngine(R"(Distributed(\(.*?\))(?: SETTINGS .*)?)");
  std::string list;
  if (!RE2::FullMatch(table.full_engine, kEngine, &list)) return;
  std::vector<std::string> items = split_list(list).value_or(std::vector<std::string>{});
  items.resize(4);
  table.shards = {unquote(items[0]), unquote(items[1]), unquote(items[2]), items[3]};
  const std::optional<StoredTable> local =
      describe_table(client, table.shards->database, table.shards->table);
  if (!local) return;
  table.sorting_key = local->sorting_key;
  table.version_column = local->version_column;
  table.deleted_column = local->deleted_column;
  for (const StoredColumn& column : local->columns) {
    if (!column.places_rows) continue;
    const auto own = std::ranges::find(table.columns, column.name, &StoredColumn::name);
    (own != table.columns.end() ? *own : table.columns.emplace_back(column)).places_rows = true;
  }
}

NativeColumn match_column(const TargetTable& target, const Field& field, const StoredTable& stored,
                          const Calendar& calendar) {
  const StoredColumn* column = stored.find(field.name);
  if (column == nullptr || column->is_computed) {
    refuse_table(target, fmt::format("the table has no column {} to write", excerpt(field.name)),
                 fmt::format("Add the column, or leave it out of the query. {}", kLetWidenCreate));
  }
  const auto type = parse_type(column->type, calendar);
  if (!type || !holds(*type, field.type)) {
    refuse_table(target,
                 fmt::format("its column {} is {}, which cannot hold {} values exactly", excerpt(field.name),
                             column->type, field.type.name()),
                 fmt::format("Make the column {}, or CAST the value.", type_for(field.type, target.zone)));
  }
  return {field.name, field.type, *type};
}

void require_replacing_by_key(const TargetTable& target, const StoredTable& stored) {
  const StoredColumn* version = stored.find(stored.version_column);
  const auto is_written = [&](const std::string& name) {
    return std::ranges::count(target.columns, name, &Field::name) != 0;
  };
  if (version == nullptr || (version->type != "UInt64" && version->type != "Int64") ||
      is_written(stored.version_column) || is_written(stored.deleted_column)) {
    refuse_table(
        target, fmt::format("this {} cannot replace and delete rows by version", stored.engine),
        fmt::format("It needs ENGINE = ReplacingMergeTree(version, is_deleted), with a UInt64 version,\n"
                    "and with both columns left to widen. {}",
                    kLetWidenCreate));
  }
  for (const size_t column : target.key) {
    const std::string& name = target.columns[column].name;
    if (std::ranges::count(stored.sorting_key, name) != 0) continue;
    if (target.hidden_key) {
      refuse_table(target, "the query has no key, so the table would merge different rows",
                   fmt::format("Declare a PRIMARY KEY. {}", kLetWidenCreate));
    }
    refuse_table(
        target,
        fmt::format("its ORDER BY lacks the key column {}, so it would merge different rows", excerpt(name)),
        fmt::format("Add the column to the table's ORDER BY. {}", kLetWidenCreate));
  }
}

}  // namespace

const StoredColumn* StoredTable::find(const std::string& column) const {
  const auto found = std::ranges::find(columns, column, &StoredColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

std::optional<StoredTable> inspect(Client& client, const std::string& database, const std::string& name) {
  std::optional<StoredTable> table = describe_table(client, database, name);
  if (table) read_shards(client, *table);
  return table;
}

std::vector<std::pair<std::string, std::string>> describe_query(Client& client, const std::string& query) {
  std::vector<std::pair<std::string, std::string>> columns;
  for (const auto& row : client.query(fmt::format("DESCRIBE ({})", query)))
    columns.emplace_back(row.at(0), row.at(1));
  return columns;
}

Calendar ask_calendar(Client& client) {
  const auto rows = client.query(
      "SELECT timezone(), toYear(toDate32('1970-01-01') + 2932896) = 9999 AND "
      "toYear(toDateTime64('9999-12-31 00:00:00', 0, 'UTC')) = 9999");
  if (rows.size() != 1 || rows[0].size() != 2) throw RunError("the server at 'url' is not ClickHouse");
  return {rows[0][0], rows[0][1] == "1"};
}

Layout lay_out(const TargetTable& target, const StoredTable& stored, const Calendar& calendar) {
  require_replacing_by_key(target, stored);
  Schema fields = target.columns;
  fields.push_back({stored.version_column, Type::of(TypeId::BigInt)});
  fields.push_back({stored.deleted_column, Type::of(TypeId::Boolean)});
  Layout layout;
  for (const Field& field : fields) layout.columns.push_back(match_column(target, field, stored, calendar));
  for (const StoredColumn& column : stored.columns) {
    if (!column.places_rows) continue;
    const auto field = std::ranges::find(target.columns, column.name, &Field::name);
    if (field == target.columns.end()) {
      refuse_table(
          target,
          fmt::format("it is sorted or partitioned by {}, which the query does not give, so widen "
                      "could not find a row again",
                      excerpt(column.name)),
          fmt::format("Sort and partition by expressions over the query's columns. {}", kLetWidenCreate));
    }
    const size_t number = field - target.columns.begin();
    if (std::ranges::count(target.key, number) == 0) layout.placing_columns.push_back(number);
  }
  return layout;
}

void refuse_table(const ExternalTable& target, const std::string& cause, const std::string& fix) {
  throw UsageError(target.place, fmt::format("cannot write {}: {}", target.name, cause), fix);
}

}  // namespace widen::clickhouse
