#include "connectors/mysql/schema/labels.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <bit>

namespace widen::mysql {

Labels::Labels(Connection& connection, TableName table, const ColumnDefinition& column)
    : connection_(connection), table_(std::move(table)), column_(column) {
  labels_ = column.labels();
  const std::set<std::string> wide_charsets = {"utf8mb4", "utf16", "utf16le", "utf32", "gb18030"};
  for (size_t i = 0; i < labels_.size() && wide_charsets.contains(column.charset); ++i) {
    if (labels_[i].find('?') != std::string::npos) unsure_.insert(i);
  }
}

const std::string& Labels::at(uint64_t index) {
  if (index >= labels_.size()) {
    throw RunError(
        fmt::format("{}.{} has a new label, though no ALTER TABLE was logged.", table_.text(), column_.name));
  }
  if (unsure_.contains(index)) {
    labels_[index] = ask(index);
    unsure_.erase(index);
  }
  return labels_[index];
}

std::string Labels::ask(uint64_t index) {
  const bool is_set = column_.kind == ValueKind::Set;
  const uint64_t number = is_set ? uint64_t{1} << index : index + 1;
  const std::string name = quote_name(column_.name);
  if (connection_.is_mariadb()) {
    return connection_.value(fmt::format(
        "BEGIN NOT ATOMIC DECLARE v TYPE OF {}.{} DEFAULT {}; SELECT CONVERT(v USING utf8mb4); END",
        table_.quoted(), name, number));
  }
  // MySQL shows the true label only in a row that has it.
  const std::vector<Connection::Row> rows = connection_.query(fmt::format(
      "SELECT CONVERT({0} USING utf8mb4), CAST({0} AS UNSIGNED) FROM {1} WHERE {0} {2} {3} LIMIT 1", name,
      table_.quoted(), is_set ? '&' : '=', number));
  if (rows.empty()) {
    throw RunError(
        fmt::format("the '?' in the label {} of {}.{} may stand for another character, and no row has the "
                    "label now. To go on, add one that has.",
                    excerpt(labels_[index]), table_.text(), column_.name));
  }
  if (!is_set) return rows[0][0];
  const std::vector<std::string> members = absl::StrSplit(rows[0][0], ',');
  return members.at(std::popcount(std::stoull(rows[0][1]) & (number - 1)));
}

}  // namespace widen::mysql
