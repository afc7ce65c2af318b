#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "data/batch.h"
#include "data/text.h"
#include "plan/table.h"

namespace widen {

using BatchVisitor = std::function<void(const Batch&)>;

/// Turns the values that a target gives back into batches of the target's columns. A value that the
/// column's type cannot hold exactly becomes NULL. Its arguments must outlive it.
class RowCollector {
 public:
  RowCollector(const TargetTable& target, const BatchVisitor& visit);

  /// A view whose data() is null is NULL. An instant without an offset is in `zone`.
  void add_text(size_t column, std::string_view text, const Zone& zone);
  void add_integer(size_t column, int64_t value);
  void add_double(size_t column, double value);
  /// To append a value to, as it is.
  Column& column(size_t number) { return columns_[number]; }
  /// Columns that got no value are NULL.
  void end_row();
  /// Visits the rows that are left.
  void flush();

 private:
  const TargetTable& target_;
  const BatchVisitor& visit_;
  std::vector<TextParser> parsers_;
  std::vector<Column> columns_;
  size_t rows_ = 0;
};

}  // namespace widen
