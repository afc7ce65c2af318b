#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace widen::clickhouse {

/// What widen records in the comment of a table that it writes.
struct Mark {
  std::string state_id;
  bool throwaway = false;
  /// The table has come this far, though no row may show it.
  uint64_t least_version = 0;
  /// Stands for the last change of its columns, which must not be made twice.
  std::string last_change;
};

std::optional<Mark> read_mark(const std::string& comment);
/// `comment` with `mark` in place of the one that it has, or at its end.
std::string with_mark(std::string comment, const Mark& mark);

}  // namespace widen::clickhouse
