#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/connection.h"
#include "data/type.h"

namespace widen::mysql {

struct TableName {
  std::string database;
  std::string table;

  auto operator<=>(const TableName&) const = default;
  /// For messages.
  std::string text() const { return database + "." + table; }
  /// For statements.
  std::string quoted() const { return quote_name(database) + "." + quote_name(table); }
};

/// Column types whose values are read in the same way.
enum class ValueKind : uint8_t {
  Integer,
  Year,
  Float,
  Double,
  Decimal,
  /// Of more digits than widen's decimals hold, so it is read as text.
  WideDecimal,
  Bit,
  Date,
  Time,
  DateTime,
  Timestamp,
  Text,
  Bytes,
  Enum,
  Set,
  Json,
  Uuid,
  Inet4,
  Inet6,
  Unsupported,
};

struct ColumnDefinition {
  std::string name;
  /// Such as "int unsigned" or "enum('a','b')", spelt alike on every server.
  std::string sql_type;
  /// Empty unless it holds text.
  std::string charset;
  std::string collation;
  bool nullable = true;
  /// Of a generated column.
  std::string expression;
  ValueKind kind = ValueKind::Unsupported;
  /// What its values are read as.
  Type type;
  /// The bytes of an integer, or of a value that is padded with zeros, such as a BINARY(n).
  size_t width = 0;

  /// All that the meaning of its values depends on, as in a CREATE TABLE.
  std::string signature() const;
};

/// The primary key, or a unique key of NOT NULL columns.
struct UniqueKey {
  struct Part {
    size_t column;
    bool descending;
  };
  std::string name;
  std::vector<Part> parts;
};

struct TableDefinition {
  TableName name;
  std::vector<ColumnDefinition> columns;
  /// The primary key comes first.
  std::vector<UniqueKey> keys;
  /// For a column that states none.
  std::string collation;
  uint64_t estimated_rows = 0;

  /// Ignores case, as MySQL does.
  std::optional<size_t> find(std::string_view column) const;
  std::vector<std::string> signatures() const;
};

struct ListedTable {
  TableName name;
  /// "BASE TABLE", "VIEW", ...
  std::string type;
};

/// The tables that the user may see in one database, or in all.
std::vector<ListedTable> list_tables(Connection& connection, const std::optional<std::string>& database);

/// The table as it is now. It has no columns if it is gone.
TableDefinition load_table(Connection& connection, const TableName& name);

}  // namespace widen::mysql
