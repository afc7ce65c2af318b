#include "connectors/mysql/target/table_schema.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <mysqld_error.h>
#include <re2/re2.h>

#include <algorithm>

#include "connectors/mysql/connection.h"
#include "connectors/relational/names.h"

namespace widen::mysql {
namespace {

using relational::StoredColumn;
using relational::StoredTable;

StoredColumn read_column(const std::vector<std::optional<std::string>>& row) {
  static const RE2 kDisplayWidth(R"(^(\w*int)\(\d+\))");
  // MySQL flags an expression in EXTRA. MariaDB quotes constants, and shows an expression as it is.
  static const RE2 kAutomatic("(?i)auto_increment|default_generated|on update");
  static const RE2 kExpression(R"((?i)current_timestamp.*|[\w`]*\(.*\))");
  const auto& default_value = row[4];
  const std::string extra = row[5].value_or("");
  StoredColumn column{
      .name = *row[0], .type = *row[1], .collation = row[2].value_or(""), .nullable = row[3] == "YES"};
  RE2::Replace(&column.type, kDisplayWidth, "\\1");
  column.generated = absl::StrContains(extra, " GENERATED");
  column.automatic =
      RE2::PartialMatch(extra, kAutomatic) || RE2::FullMatch(default_value.value_or(""), kExpression);
  if (!column.automatic && !column.generated && (default_value || column.nullable)) {
    column.constant_default = fmt::format("DEFAULT({})", quote_name(column.name));
  }
  return column;
}

/// InnoDB takes keys of 3072 bytes, and a character may need 4.
size_t characters_of_key_string(const TargetTable& target) {
  const size_t strings = std::ranges::count_if(
      target.key, [&](size_t column) { return target.columns[column].type.physical() == Physical::String; });
  constexpr size_t kLongestOtherPart = 20;
  return (3072 - kLongestOtherPart * std::min<size_t>(target.key.size(), 16)) / 4 / strings;
}

std::string with_precision(std::string_view name, int precision) {
  return precision == 0 ? std::string(name) : fmt::format("{}({})", name, precision);
}

bool has_nullable_key(const TargetTable& target) {
  return std::ranges::any_of(target.key, [&](size_t column) { return target.columns[column].type.nullable; });
}

/// What follows the name of a new column, which is `field` and has that number in the target.
std::string definition(const TargetTable& target, const Field& field, size_t column,
                       std::string_view exact_collation) {
  const bool in_key = std::ranges::count(target.key, column) != 0;
  std::string text = column_type(target, field, in_key);
  if (text.starts_with("varchar(")) text += fmt::format(" COLLATE {}", exact_collation);
  return text + (in_key && !has_nullable_key(target) ? " NOT NULL" : " NULL");
}

void copy_indexes(relational::Database& database, const std::string& from, const std::string& to) {
  static const RE2 kIndex(R"(  (UNIQUE |FULLTEXT )?(KEY `((?:[^`]|``)+)` .*?),?)");
  const std::string created = database.run("SHOW CREATE TABLE " + quote_name(from))[0][1].value();
  for (const absl::string_view line : absl::StrSplit(created, '\n')) {
    std::string kind;
    std::string index;
    std::string name;
    if (!RE2::FullMatch(std::string(line), kIndex, &kind, &index, &name)) continue;
    // Such a table has the old query's key as a unique index, which need not hold for the new one.
    if (kind == "UNIQUE " && absl::StrContains(created, "`_widen_id`")) kind.clear();
    try {
      database.run(fmt::format("ALTER TABLE {} ADD {}{}", quote_name(to), kind, index));
    } catch (const LastingError& error) {
      if (error.code != ER_DUP_KEYNAME) relational::report_lost_index(from, name, error);
    }
  }
}

}  // namespace

std::optional<StoredTable> inspect_table(relational::Database& database, const std::string& name,
                                         const TargetTable& target) {
  const std::string where = "table_schema = DATABASE() AND table_name = " + database.quote_text(name);
  const auto tables = database.run(
      "SELECT table_comment, transactions FROM information_schema.tables "
      "LEFT JOIN information_schema.engines USING (engine) WHERE " +
      where);
  if (tables.empty()) return std::nullopt;
  if (tables[0][1] != "YES") {
    relational::refuse_table(target, fmt::format("{} is not a table with transactions", excerpt(name)),
                             "Write to an InnoDB table.");
  }
  StoredTable table{.made_by_widen = tables[0][0] == relational::kMadeByWiden};
  for (const auto& row : database.run(
           fmt::format("SELECT column_name, column_type, collation_name, is_nullable, column_default, extra "
                       "FROM information_schema.columns WHERE {} ORDER BY ordinal_position",
                       where))) {
    table.columns.push_back(read_column(row));
  }
  for (const auto& row : database.run(fmt::format(
           "SELECT seq_in_index, IF(sub_part IS NULL, column_name, '') FROM information_schema.statistics "
           "WHERE {} AND non_unique = 0 ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index",
           where))) {
    if (row[0] == "1") table.unique_keys.emplace_back();
    table.unique_keys.back().push_back(row[1].value_or(""));
  }
  return table;
}

std::string column_type(const TargetTable& target, const Field& column, bool in_key) {
  constexpr int kLargestScale = 30;
  const Type& type = column.type;
  switch (type.id) {
    case TypeId::Null:
    case TypeId::Boolean:
    case TypeId::TinyInt:
      return "tinyint";
    case TypeId::SmallInt:
      return type.from_unsigned ? "tinyint unsigned" : "smallint";
    case TypeId::Int:
      return type.from_unsigned ? "smallint unsigned" : "int";
    case TypeId::BigInt:
      return type.from_unsigned ? "int unsigned" : "bigint";
    case TypeId::IntervalMonths:
    case TypeId::IntervalMicros:
      return "bigint";
    case TypeId::Float:  // MySQL shows only 6 digits of a FLOAT, too few to find a key again
      return in_key ? "double" : "float";
    case TypeId::Double:
      return "double";
    case TypeId::Decimal:
      return type.from_unsigned
                 ? "bigint unsigned"
                 : fmt::format("decimal({},{})", type.precision, std::min(type.scale, kLargestScale));
    case TypeId::Date:
      return "date";
    case TypeId::Time:
      return with_precision("time", type.precision);
    case TypeId::Timestamp:
      return with_precision("datetime", type.precision);
    case TypeId::TimestampLtz:  // TIMESTAMP has a short range, but it keeps apart the hour that clocks repeat
      return with_precision(in_key ? "timestamp" : "datetime", type.precision);
    case TypeId::Bytes:
      return in_key ? fmt::format("varbinary({})", characters_of_key_string(target) * 4) : "longblob";
    case TypeId::String:
    case TypeId::Row:
      break;
  }
  return in_key ? fmt::format("varchar({})", characters_of_key_string(target)) : "longtext";
}

std::string create_statement(const TargetTable& target, const Schema& columns, std::string_view comment,
                             std::string_view exact_collation) {
  constexpr std::string_view kInvisible = " /*!80023 INVISIBLE */ /*M!100303 INVISIBLE */";
  std::vector<std::string> parts;
  std::vector<std::string> key;
  const bool key_is_nullable = has_nullable_key(target);
  for (size_t i = 0; i < columns.size(); ++i) {
    const bool in_key = std::ranges::count(target.key, i) != 0;
    std::string part = quote_name(columns[i].name) + ' ' + definition(target, columns[i], i, exact_collation);
    if (in_key && target.hidden_key) part += fmt::format(" DEFAULT 0{}", kInvisible);
    parts.push_back(part);
  }
  for (const size_t column : target.key) key.push_back(quote_name(columns[column].name));
  if (key_is_nullable)
    parts.push_back(fmt::format("_widen_id bigint AUTO_INCREMENT PRIMARY KEY{}", kInvisible));
  parts.push_back(
      fmt::format("{} KEY ({})", key_is_nullable ? "UNIQUE" : "PRIMARY", absl::StrJoin(key, ", ")));
  return fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = InnoDB CHARSET = utf8mb4 COMMENT = '{}'",
                     quote_name(relational::stored_name(target)), absl::StrJoin(parts, ", "), comment);
}

std::string alter_statement(const TargetTable& target, std::span<const relational::ColumnChange> changes,
                            std::string_view exact_collation) {
  std::vector<std::string> parts;
  for (const relational::ColumnChange& change : changes) {
    const std::string name = quote_name(change.name);
    if (!change.typed_as) {
      parts.push_back(fmt::format("RENAME COLUMN {} TO {}", quote_name(change.from->name), name));
      continue;
    }
    const size_t column = *change.typed_as;
    const std::string type = definition(target, target.columns[column], column, exact_collation);
    parts.push_back(change.from ? fmt::format("CHANGE {} {} {}", quote_name(change.from->name), name, type)
                                : fmt::format("ADD COLUMN {} {}", name, type));
  }
  return fmt::format("ALTER TABLE {} {}", quote_name(relational::stored_name(target)),
                     absl::StrJoin(parts, ", "));
}

void replace_table(relational::Database& database, const TargetTable& target, const std::string& name,
                   const std::string& fresh) {
  std::string renames = fmt::format("{} TO {}", quote_name(fresh), quote_name(name));
  if (database.inspect(name)) {
    copy_indexes(database, name, fresh);
    const std::string old = quote_name(relational::companion_name(target, "old"));
    database.run("DROP TABLE IF EXISTS " + old);
    renames = fmt::format("{} TO {}, {}", quote_name(name), old, renames);
  }
  database.run("RENAME TABLE " + renames);
}

}  // namespace widen::mysql
