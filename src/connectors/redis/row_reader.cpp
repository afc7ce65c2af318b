#include "connectors/redis/row_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "connectors/redis/layout.h"
#include "expr/utf8.h"

namespace widen::redis {

RowReader::RowReader(const SourceTable& table, const Batch& keys) : table_(table), keys_(keys) {
  for (size_t c = 0; c < table.columns.size(); ++c) {
    const Type& type = table.columns[c].type;
    if (table.needed[c] && std::ranges::count(table.key, c) == 0)
      inputs_.push_back({c, text_parser(type), Column(type.physical())});
  }
}

void RowReader::add(uint32_t key_row, int64_t time, std::string_view hash, std::span<const Reply> fields) {
  const std::string_view deleted = match_fields(fields).value_or("0");
  if (deleted != "0" && deleted != "1")
    return refuse(hash, fields, kDeletedField, fmt::format("{} is neither 1 nor 0", excerpt(deleted)));
  const bool is_delete = deleted == "1";
  for (Input& input : inputs_) {
    if (is_delete) {
      input.values.append_null();
    } else if (std::optional<std::string> fault = append(input)) {
      return refuse(hash, fields, table_.columns[input.column].name, std::move(*fault));
    }
  }
  fetched_.key_rows.push_back(key_row);
  fetched_.changes.kinds.push_back(is_delete ? ChangeKind::Delete : ChangeKind::Upsert);
  fetched_.changes.commit_times.push_back(time);
}

/// Gives each input its text, and returns that of the delete marker.
std::optional<std::string_view> RowReader::match_fields(std::span<const Reply> fields) {
  for (Input& input : inputs_) input.text.reset();
  std::optional<std::string_view> deleted;
  size_t next = 0;  // fields are mostly in the order of the columns
  for (size_t f = 0; f + 1 < fields.size(); f += 2) {
    if (fields[f].text == kDeletedField) deleted = fields[f + 1].text;
    for (size_t tried = 0; tried < inputs_.size(); ++tried) {
      Input& input = inputs_[next];
      next = next + 1 < inputs_.size() ? next + 1 : 0;
      if (table_.columns[input.column].name != fields[f].text) continue;
      input.text = fields[f + 1].text;
      break;
    }
  }
  return deleted;
}

std::optional<std::string> RowReader::append(Input& input) const {
  const Type& type = table_.columns[input.column].type;
  if (!input.text) {
    if (!type.nullable) return "the field is missing, but the column is NOT NULL";
    input.values.append_null();
    return std::nullopt;
  }
  if ((type.id == TypeId::String || type.id == TypeId::Row) && !expr::is_utf8(*input.text))
    return "the field is not UTF-8; to read it, declare it as BYTES";
  if (input.parser(*input.text, type, table_.zone, input.values)) return std::nullopt;
  return fmt::format("cannot read {} as {}", excerpt(*input.text), type.name());
}

void RowReader::refuse(std::string_view hash, std::span<const Reply> fields, std::string_view column,
                       std::string cause) {
  for (Input& input : inputs_) input.values.truncate(fetched_.key_rows.size());
  std::string record;
  for (size_t f = 0; f + 1 < fields.size(); f += 2)
    record += fmt::format("{}{} = {}", f > 0 ? ", " : "", fields[f].text, fields[f + 1].text);
  add_bad({.position = fmt::format("the hash {}", hash),
           .column = std::string(column),
           .cause = std::move(cause),
           .record = std::move(record)});
}

// The key's columns come from the key that was asked for, so a hash need not repeat them.
Fetched RowReader::finish() {
  Batch& rows = fetched_.changes.rows;
  rows = {std::vector<ColumnPtr>(table_.columns.size()), fetched_.key_rows.size()};
  for (Input& input : inputs_) rows.columns[input.column] = share(std::move(input.values));
  Selection key_rows = fetched_.key_rows;
  for (size_t row = 0; row < rows.rows; ++row) {
    if (fetched_.changes.kinds[row] == ChangeKind::Delete) key_rows[row] = kNoRow;
  }
  for (size_t part = 0; part < table_.key.size(); ++part)
    rows.columns[table_.key[part]] = share(take(keys_[part], key_rows));
  return std::move(fetched_);
}

}  // namespace widen::redis
