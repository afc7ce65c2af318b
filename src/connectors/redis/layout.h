#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/redis/settings.h"
#include "data/batch.h"
#include "data/text.h"
#include "plan/table.h"

// The names and texts of a table in Redis. Other programs rely on them: see docs/connectors/redis.md.
namespace widen::redis {

inline constexpr std::string_view kDeletedField = "_deleted";

class Layout {
 public:
  Layout(const ExternalTable& table, const Settings& settings);

  const std::string& set_prefix() const { return set_prefix_; }
  const std::string& hash_prefix() const { return hash_prefix_; }

  // The four texts below last until the next call of the same method.

  /// The sorted set of a key's versions.
  std::string_view set_name(std::string_view key);
  std::string_view member(std::string_view key, int64_t score);
  /// The hash of one version.
  std::string_view hash_name(std::string_view member);
  /// Of a value that is not NULL, of the table's column `column`.
  std::string_view text(size_t column, const Column& values, size_t row);

  /// The `<key>` of each row. `keys` has the key's columns.
  Column key_texts(const Batch& keys);
  /// The `<ts>` of a set's entry, or nothing if the entry is not a member of `key` with its own score.
  std::optional<int64_t> checked_score(std::string_view key, std::string_view name, std::string_view score);

 private:
  Schema columns_;
  std::vector<size_t> key_;
  std::vector<TextPrinter> printers_;
  std::string set_prefix_;
  std::string hash_prefix_;
  std::string set_name_;
  std::string member_;
  std::string hash_name_;
  std::string text_;
};

/// The text of each column in a `<key>`; nothing for NULL.
std::vector<std::optional<std::string>> key_parts(std::string_view key);

/// The `<ts>` of a version's time.
int64_t score_of(int64_t time);

/// The `<ts>` in a member.
inline std::string_view score_text(std::string_view member) { return member.substr(member.rfind(':') + 1); }

}  // namespace widen::redis
