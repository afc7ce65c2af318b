#include "connectors/mysql/source/mapping.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

namespace widen::mysql {

struct TablePattern::Expressions {
  explicit Expressions(const TableName& name)
      : database(name.database, RE2::Quiet), table(name.table, RE2::Quiet) {}

  RE2 database;
  RE2 table;
};

namespace {

using Origin = ColumnMapping::Origin;

[[noreturn]] void refuse_missing(Server& server, const ExternalTable& table, const TableName& name,
                                 const std::vector<ListedTable>& listed) {
  std::vector<std::string> names;
  for (const ListedTable& other : listed) names.push_back(other.name.table);
  const std::string nearest = suggest(name.table, names);
  throw UsageError(table.place, fmt::format("{} shows no table {}", server.connection().name(), name.text()),
                   nearest.empty() ? "If it exists, run " + server.grant("SELECT", name.quoted()) : nearest);
}

std::string key_text(const TableDefinition& definition, const UniqueKey& key) {
  std::vector<std::string> names;
  for (const UniqueKey::Part& part : key.parts) {
    const ColumnDefinition& column = definition.columns[part.column];
    names.push_back(column.name + " " + column.type.name());
  }
  return absl::StrJoin(names, ", ");
}

std::pair<Origin, Type> metadata_named(const std::string& key, const ExternalTable& table) {
  const Type text = Type::of(TypeId::String);
  if (key == "database_name") return {Origin::DatabaseName, text};
  if (key == "table_name") return {Origin::TableName, text};
  if (key == "row_kind") return {Origin::RowKind, text};
  if (key == "op_ts") return {Origin::CommitTime, Type::of(TypeId::TimestampLtz, kMaxFractionDigits)};
  throw UsageError(table.place, fmt::format("a MySQL table has no metadata {}", excerpt(key)),
                   "It has 'database_name', 'table_name', 'op_ts' and 'row_kind'.");
}

ColumnMapping map_column(const ExternalTable& table, Field& field, const TableMapping& mapping) {
  const TableDefinition& definition = mapping.definition;
  const std::optional<size_t> number = definition.find(field.name);
  if (!number) {
    std::vector<std::string> names;
    for (const ColumnDefinition& column : definition.columns) names.push_back(column.name);
    throw UsageError(table.place, fmt::format("{} has no column {}", definition.name.text(), field.name),
                     suggest(field.name, names));
  }
  const ColumnDefinition& column = definition.columns[*number];
  if (column.kind == ValueKind::Unsupported) {
    throw UsageError(table.place,
                     fmt::format("cannot read {}.{}, of the type {}", definition.name.text(), column.name,
                                 column.sql_type),
                     "Declare the table with CREATE TABLE, and leave this column out.");
  }
  expr::Context context{table.place, table.zone};
  if (column.type.is_timestamp() && field.type.is_timestamp() && column.type.id != field.type.id) {
    if (!mapping.server_zone) {
      throw UsageError(table.place,
                       fmt::format("reading the {} column {} as {} needs the server's time zone",
                                   column.sql_type, column.name, field.type.name()),
                       fmt::format("Add 'server-time-zone', such as 'Asia/Shanghai', or declare it as {}.",
                                   column.type.name()));
    }
    context.zone = *mapping.server_zone;
  }
  if (field.type.id == TypeId::String) field.type.collation = column.type.collation;
  return {Origin::Column, *number, expr::cast(expr::column(0, column.type), field.type, context)};
}

/// The declared columns that hold the parts of `key`, if all are there.
std::optional<std::vector<size_t>> declared_columns(const UniqueKey& key, const TableMapping& mapping) {
  std::vector<size_t> numbers;
  for (const UniqueKey::Part& part : key.parts) {
    const std::optional<size_t> number =
        mapping.declared_column(mapping.definition.columns[part.column].name);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

UniqueKey choose_key(ExternalTable& table, const TableMapping& mapping) {
  const auto in_key = [&](size_t column) { return std::ranges::count(table.key, column) != 0; };
  for (const size_t column : table.key) {
    if (const Origin origin = mapping.columns[column].origin;
        origin == Origin::CommitTime || origin == Origin::RowKind) {
      throw UsageError(table.place,
                       fmt::format("{} differs from change to change, so it cannot be in the key",
                                   table.columns[column].name));
    }
  }
  for (const UniqueKey& key : mapping.definition.keys) {
    const std::optional<std::vector<size_t>> columns = declared_columns(key, mapping);
    if (columns && table.key.empty()) table.key = *columns;
    if (columns && std::ranges::all_of(*columns, in_key)) return key;
  }
  const TableDefinition& definition = mapping.definition;
  throw UsageError(table.place,
                   fmt::format("the key of {} could be the same for several rows of {}", table.name,
                               definition.name.text()),
                   fmt::format("Declare these columns, and make them the PRIMARY KEY: {}.",
                               key_text(definition, definition.keys[0])));
}

}  // namespace

TablePattern::TablePattern(const ExternalTable& table, const Settings& settings)
    : name_{settings.database, settings.table} {
  if (table.in_catalog || (name_.database + name_.table).find_first_of("\\.[]()|*+?{}^") == std::string::npos)
    return;
  expressions_ = std::make_shared<const Expressions>(name_);
  const bool in_database = !expressions_->database.ok();
  if (in_database || !expressions_->table.ok()) {
    throw UsageError(
        table.options.place(in_database ? "database-name" : "table-name"),
        "wrong regular expression: " + (in_database ? expressions_->database : expressions_->table).error());
  }
}

bool TablePattern::matches(const TableName& name) const {
  if (is_exact()) return name == name_;
  return RE2::FullMatch(name.database, expressions_->database) &&
         RE2::FullMatch(name.table, expressions_->table);
}

std::optional<size_t> TableMapping::declared_column(std::string_view name) const {
  const std::optional<size_t> stored = definition.find(name);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].origin == Origin::Column && columns[i].column == stored &&
        expr::cast_is_injective(definition.columns[*stored].type, columns[i].conversion->type)) {
      return i;
    }
  }
  return std::nullopt;
}

TableDefinition find_table(Server& server, const ExternalTable& table, const Settings& settings) {
  const TablePattern pattern(table, settings);
  const TableName wanted{settings.database, settings.table};
  const std::vector<ListedTable> listed =
      list_tables(server.connection(), pattern.is_exact() ? std::optional(wanted.database) : std::nullopt);
  std::vector<ListedTable> found;
  std::ranges::copy_if(listed, std::back_inserter(found), [&](const ListedTable& other) {
    return pattern.is_exact() ? server.folded(other.name) == server.folded(wanted)
                              : pattern.matches(other.name);
  });
  if (found.empty()) refuse_missing(server, table, wanted, listed);
  const TableName& name = found[0].name;
  if (found.size() > 1) {
    throw UsageError(table.options.place("table-name"),
                     fmt::format("the pattern matches several tables, such as {} and {}", name.text(),
                                 found[1].name.text()),
                     "Declare a table for each, and combine them with UNION ALL.");
  }
  if (found[0].type != "BASE TABLE") {
    throw UsageError(table.place,
                     fmt::format("{} is of the kind {}, whose changes the binlog does not show as such",
                                 name.text(), found[0].type),
                     "Read plain tables. In place of a view, use CREATE VIEW in this file.");
  }
  TableDefinition definition = load_table(server.connection(), name);
  if (definition.keys.empty()) {
    throw UsageError(
        table.place, fmt::format("{} has no primary key, and no unique key of NOT NULL columns", name.text()),
        fmt::format("Add one, such as: ALTER TABLE {} ADD COLUMN row_id BIGINT AUTO_INCREMENT PRIMARY KEY;",
                    name.quoted()));
  }
  return definition;
}

TableMapping map_table(ExternalTable& table, Settings settings, TableDefinition definition,
                       std::optional<Zone> server_zone) {
  TablePattern pattern(table, settings);
  TableMapping mapping{std::move(settings), std::move(pattern), std::move(definition)};
  mapping.server_zone = mapping.settings.server_zone ? mapping.settings.server_zone : std::move(server_zone);
  for (size_t i = 0; i < table.columns.size(); ++i) {
    if (table.metadata_keys[i].empty()) {
      mapping.columns.push_back(map_column(table, table.columns[i], mapping));
    } else {
      const auto [origin, type] = metadata_named(table.metadata_keys[i], table);
      mapping.columns.push_back(
          {origin, 0, expr::cast(expr::column(0, type), table.columns[i].type, {table.place, table.zone})});
    }
  }
  mapping.key = choose_key(table, mapping);
  for (const size_t column : table.key) table.columns[column].type.nullable = false;
  return mapping;
}

}  // namespace widen::mysql
