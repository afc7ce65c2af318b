#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/binlog/rows.h"
#include "connectors/mysql/schema/labels.h"
#include "connectors/mysql/source/server.h"
#include "data/column.h"

namespace widen::mysql {

/// Whether the binlog would store such a column in this format.
bool fits(const ColumnDefinition& column, const CellFormat& format);

/// Reads one column's values from the snapshot's text and from the binlog's cells. Both give the same.
class ColumnDecoder {
 public:
  /// `server` and `column` must outlive it.
  ColumnDecoder(Server& server, const TableName& table, const ColumnDefinition& column);

  /// What to select for append_text().
  std::string expression() const;
  /// What to select for literal(), which gives SQL that compares with the column as its index sorts.
  std::string sort_expression() const;
  std::string literal(std::string_view sort_value) const;

  /// A NULL is a view whose data() is null.
  void append_text(std::string_view text, Column& out);
  /// A missing cell is appended as NULL. The format must fit the column.
  void append_cell(const Cell& cell, const CellFormat& format, Column& out);

  /// Whether append_cell() may have to find a row with the same value on the server.
  bool may_ask_server() const { return labels_ && labels_->has_unsure(); }

  /// How many there were since the last call.
  uint64_t take_zero_dates() { return std::exchange(zero_dates_, 0); }

 private:
  bool sorts_by_number() const;
  void append_date(std::optional<int64_t> value, Column& out);
  void append_bytes(std::string_view bytes, Column& out) const;
  std::string_view cell_text(std::string_view bytes, const CellFormat& format);

  const ColumnDefinition& column_;
  const ValueKind kind_;
  const bool is_unsigned_;
  const Charset& charset_;
  bool before_mysql_8_;
  std::optional<Labels> labels_;
  std::string scratch_;
  std::string unpacked_;
  uint64_t zero_dates_ = 0;
};

}  // namespace widen::mysql
