#pragma once

#include <string>
#include <vector>

#include "data/type.h"

namespace widen::mysql {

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

struct Default {
  /// `None` is NULL where the column may be. `Unknown` is any expression, and a generated or counted value.
  enum class Kind : uint8_t { None, Number, String, Unknown };

  Kind kind = Kind::None;
  std::string text;

  bool operator==(const Default&) const = default;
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
  Default default_value;
  /// See ColumnOrigin::id. Empty until the column is followed.
  std::string id;

  // classify() sets these.
  ValueKind kind = ValueKind::Unsupported;
  /// What its values are read as.
  Type type;
  /// The bytes of an integer, or of a value that is padded with zeros, such as a BINARY(n).
  size_t width = 0;

  /// All that the meaning of its values depends on, as in a CREATE TABLE.
  std::string signature() const;
  bool is_unsigned() const { return !has_labels() && sql_type.find(" unsigned") != std::string::npos; }
  bool has_labels() const { return kind == ValueKind::Enum || kind == ValueKind::Set; }
  std::vector<std::string> labels() const;
};

/// Sets the kind, type and width from `column.sql_type`, which is spelt as in the server's catalog.
void classify(ColumnDefinition& column);

/// Of the name of a character set or a collation: "utf8" is "utf8mb3".
std::string newest_spelling(const std::string& name);
std::string charset_of(const std::string& collation);

}  // namespace widen::mysql
