#include "connectors/mysql/dimension/key_query.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "data/text.h"

namespace widen::mysql {
namespace {

/// The server's parser needs stack for each key, and max_allowed_packet may be 4 MB.
constexpr size_t kMostKeys = 1000;
constexpr size_t kMostBytes = 1 << 20;

std::string listed_name(size_t part) { return fmt::format("_widen_key{}", part); }

std::string condition(const ColumnDefinition& column, const std::string& listed) {
  const std::string name = quote_name(column.name);
  if (column.charset.empty() || column.charset == "binary") return fmt::format("{} = {}", name, listed);
  // A character that the column's set lacks turns into "?", and must not meet a stored "?".
  const std::string converted = fmt::format("CONVERT({} USING {})", listed, column.charset);
  return fmt::format("{0} = {1} COLLATE {2} AND HEX(CONVERT({1} USING utf8mb4)) = HEX({3})", name, converted,
                     column.collation, listed);
}

void append_literal(const Column& values, size_t row, const Type& type, std::string& out) {
  if (values.physical() == Physical::String) {
    const std::string_view text = values.text(row);
    out += type.id == TypeId::Bytes ? "x'" : "_utf8mb4 x'";
    out += absl::BytesToHexString({text.data(), text.size()}) + '\'';
    return;
  }
  const std::string_view quote = type.is_numeric() ? "" : "'";
  out.append(quote).append(value_text(values, row, type)).append(quote);
}

}  // namespace

// The server would compare the others as floats, or has no index for them.
bool KeyQuery::can_search(const ColumnDefinition& column) {
  using enum ValueKind;
  return !column.type.is_floating() && column.kind != WideDecimal && column.kind != Bit &&
         column.kind != Json;
}

KeyQuery::KeyQuery(const TableName& table, std::vector<ColumnDefinition> key,
                   const std::vector<std::string>& selected)
    : key_(std::move(key)),
      head_(fmt::format("SELECT _widen_row, {} FROM (", absl::StrJoin(selected, ", "))) {
  std::vector<std::string> conditions;
  for (size_t part = 0; part < key_.size(); ++part)
    conditions.push_back(condition(key_[part], listed_name(part)));
  tail_ =
      fmt::format(") _widen_keys STRAIGHT_JOIN {} ON {}", table.quoted(), absl::StrJoin(conditions, " AND "));
}

std::string KeyQuery::next(const Batch& keys, SelectionView& rows) const {
  std::string statement = head_;
  size_t count = 0;
  for (; count < std::min(rows.size(), kMostKeys) && statement.size() < kMostBytes; ++count) {
    const bool is_first = count == 0;
    statement += is_first ? "SELECT " : " UNION ALL SELECT ";
    statement += std::to_string(rows[count]);
    if (is_first) statement += " _widen_row";
    for (size_t part = 0; part < key_.size(); ++part) {
      append_literal(keys[part], rows[count], key_[part].type, statement += ',');
      if (is_first) statement += " " + listed_name(part);
    }
  }
  rows = rows.subspan(count);
  return statement + tail_;
}

}  // namespace widen::mysql
