#pragma once

#include <string>
#include <string_view>

#include "connectors/relational/layout.h"
#include "data/column.h"
#include "data/text.h"

namespace widen::mysql {

/// For a session whose sql_mode lets backslashes escape.
void append_quoted(std::string_view text, std::string& out);

/// A literal for a value that the server gave as text, from the given column.
std::string literal_of_result(std::string_view text, const relational::StoredColumn& column);

/// Whether the column is a TIMESTAMP, which the server reads in the session's zone.
bool holds_instants(const relational::StoredColumn& column);

/// Whether the column takes every value of `type`, for which a new column would be `new_type`.
bool can_hold(const relational::StoredColumn& column, const Type& type, const std::string& new_type);

/// SQL that reads the column as text that loses nothing.
std::string exact_reading(const relational::StoredColumn& column);

/// Writes one column's values as SQL. Strict mode refuses a value that is too large, but rounds a
/// fraction silently, so that is checked here.
class LiteralWriter {
 public:
  /// Throws if the stored column would alter values of this type.
  LiteralWriter(const TargetTable& table, size_t column, const relational::StoredColumn& stored,
                const Zone& session_zone);

  void append(const Column& column, size_t row, std::string& out) const;
  /// Appends the value that the server returned for such a literal, or returns false.
  bool parse(std::string_view text, Column& out) const;
  /// Of the times that the column is given, and returns.
  const Zone& zone() const { return zone_; }

 private:
  enum class Form { Number, Floating, Printed, Text, Bytes };

  [[noreturn]] void refuse(const Column& column, size_t row) const;

  std::string description_;
  Type type_;
  Zone zone_;
  TextPrinter printer_;
  Form form_ = Form::Printed;
  /// Values must be multiples of this, or the column would round them.
  Int128 unit_ = 1;
};

}  // namespace widen::mysql
