#pragma once

#include <string>

#include "connectors/relational/layout.h"
#include "data/column.h"
#include "data/text.h"
#include "formats/row_collector.h"

struct sqlite3_stmt;

namespace widen::sqlite {

/// The declared type for a new column.
std::string column_type(const Type& type);

/// Whether the column stores values of this type as a new column would.
bool can_hold(const relational::StoredColumn& stored, const Type& type);

/// Adds the row that a statement has just found, whose columns are the target's first ones.
void collect_row(sqlite3_stmt* statement, const Zone& zone, RowCollector& rows);

/// Binds one column's values to a statement, in a form that the stored column will not alter.
class Binder {
 public:
  /// Throws if the stored column would alter values of this type.
  Binder(const TargetTable& table, size_t column, const relational::StoredColumn& stored);

  /// What is bound stays valid until the next call.
  void bind(sqlite3_stmt* statement, int parameter, const Column& column, size_t row);

 private:
  enum class Form { Integer, Float, Double, Decimal, Text, Blob, Printed, InstantKey };

  void bind_decimal(sqlite3_stmt* statement, int parameter, const Column& column, size_t row);
  void print(const Column& column, size_t row);

  std::string description_;
  Type type_;
  Zone zone_;
  TextPrinter printer_;
  Form form_;
  /// The column turns text that looks like a number into a number, and integers into doubles.
  bool converts_text_;
  bool converts_integers_;
  std::string text_;
};

}  // namespace widen::sqlite
