#include "connectors/mysql/source/mapping.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "formats/mysql/column_values.h"

namespace widen::mysql {

namespace {

using Origin = ColumnMapping::Origin;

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

size_t column_named(const std::string& name, const TableDefinition& definition, const ExternalTable& table) {
  if (const std::optional<size_t> number = definition.find(name)) return *number;
  std::string fix = suggest(name, definition.names());
  if (const std::optional<size_t> renamed = definition.find_id(name)) {
    fix = fmt::format("It was renamed to {}. Write that name here and in the queries.",
                      definition.columns[*renamed].name);
  } else if (fix.empty() && !table.position.empty()) {
    fix =
        "If it was dropped or renamed, do the same here and in the queries. If it was just added, let a run "
        "catch up first.";
  }
  throw UsageError(table.place, fmt::format("{} has no column {}", definition.name.text(), name), fix);
}

expr::ExprPtr conversion_of(const ColumnDefinition& column, const Field& field, const ExternalTable& table,
                            const TableMapping& mapping) {
  const TableDefinition& definition = mapping.definition;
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
  return expr::cast(expr::column(0, column.type), field.type, context);
}

ColumnMapping map_column(const ExternalTable& table, Field& field, const TableMapping& mapping) {
  const size_t number = column_named(field.name, mapping.definition, table);
  const ColumnDefinition& column = mapping.definition.columns[number];
  if (field.type.id == TypeId::String) field.type.collation = column.type.collation;
  return {Origin::Column, number, conversion_of(column, field, table, mapping)};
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

/// An empty `declared_key` is filled in.
UniqueKey choose_key(const ExternalTable& table, std::vector<size_t>& declared_key,
                     const TableMapping& mapping) {
  const auto in_key = [&](size_t column) { return std::ranges::count(declared_key, column) != 0; };
  for (const size_t column : declared_key) {
    if (const Origin origin = mapping.columns[column].origin;
        origin == Origin::CommitTime || origin == Origin::RowKind) {
      throw UsageError(table.place,
                       fmt::format("{} differs from change to change, so it cannot be in the key",
                                   table.columns[column].name));
    }
  }
  for (const UniqueKey& key : mapping.definition.keys) {
    const std::optional<std::vector<size_t>> columns = declared_columns(key, mapping);
    if (columns && declared_key.empty()) declared_key = *columns;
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
  mapping.key = choose_key(table, table.key, mapping);
  for (const size_t column : table.key) table.columns[column].type.nullable = false;
  return mapping;
}

ReadColumns MappedTable::read_columns() const {
  ReadColumns read;
  for (size_t i = 0; i < mapping.columns.size(); ++i) {
    if (table.needed[i] && mapping.columns[i].origin == Origin::Column)
      read[mapping.definition.columns[mapping.columns[i].column].id] = table.columns[i].type;
  }
  return read;
}

TableMapping MappedTable::map_shard(const TableDefinition& shape, TableDefinition shard) const {
  TableMapping result{mapping.settings, mapping.pattern,    std::move(shard), {},
                      mapping.columns,  mapping.server_zone};
  for (size_t i = 0; i < result.columns.size(); ++i) {
    ColumnMapping& column = result.columns[i];
    if (column.origin != Origin::Column) continue;
    const ColumnDefinition& merged = shape.columns[column.column];
    if (const std::optional<size_t> own = result.definition.find_id(merged.id)) {
      column = {Origin::Column, *own,
                conversion_of(result.definition.columns[*own], table.columns[i], table, result)};
    } else {
      column.origin = Origin::Constant;
      column.constant = default_of(merged);
      if (!column.constant) column.constant = share(Column::all_null(merged.type.physical(), 1));
    }
  }
  std::vector<size_t> key = table.key;
  result.key = choose_key(table, key, result);
  return result;
}

std::vector<TableName> shard_names(const std::vector<MappedTable>& tables) {
  std::vector<TableName> names;
  for (const MappedTable& mapped : tables) {
    for (const Shard& shard : mapped.followed.shards) names.push_back(shard.definition.name);
  }
  return names;
}

std::string first_name(const std::vector<MappedTable>& tables) {
  return std::ranges::min_element(tables, {}, [](const MappedTable& mapped) { return mapped.table.name; })
      ->table.name;
}

}  // namespace widen::mysql
