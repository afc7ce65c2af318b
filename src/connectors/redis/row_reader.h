#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "connectors/redis/connection.h"
#include "data/text.h"
#include "plan/table.h"
#include "runtime/fetcher.h"

namespace widen::redis {

/// Collects the hashes that answer one batch of keys, as rows. Its arguments must outlive it.
class RowReader {
 public:
  RowReader(const SourceTable& table, const Batch& keys);

  /// `hash` is the name of `fields`, which are as HGETALL gives them.
  void add(uint32_t key_row, int64_t time, std::string_view hash, std::span<const Reply> fields);
  void add_bad(BadRecord record) { fetched_.bad_records.push_back(std::move(record)); }
  Fetched finish();

 private:
  /// A needed column outside the key.
  struct Input {
    size_t column;
    TextParser parser;
    Column values;
    /// Of the hash being read.
    std::optional<std::string_view> text;
  };

  std::optional<std::string_view> match_fields(std::span<const Reply> fields);
  /// What is wrong with the value, if it was not appended.
  std::optional<std::string> append(Input& input) const;
  void refuse(std::string_view hash, std::span<const Reply> fields, std::string_view column,
              std::string cause);

  const SourceTable& table_;
  const Batch& keys_;
  std::vector<Input> inputs_;
  Fetched fetched_;
};

}  // namespace widen::redis
