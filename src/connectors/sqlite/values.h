#pragma once

#include <string>

#include "connectors/relational/layout.h"
#include "data/column.h"
#include "data/text.h"

struct sqlite3_stmt;

namespace widen::sqlite {

/// The declared type for a new column.
std::string column_type(const Type& type);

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
