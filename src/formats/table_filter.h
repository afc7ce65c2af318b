#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "formats/format.h"

namespace re2 {
class RE2;
}

namespace widen {

/// Which tables of a changelog are read, by 'database.include' and 'table.include'.
class TableFilter {
 public:
  explicit TableFilter(const Format& format);

  bool includes(std::string_view database, std::string_view table) const;
  /// Whether it is meant to take several tables as one.
  bool has_patterns() const { return has_patterns_; }

 private:
  std::shared_ptr<const re2::RE2> databases_;
  std::shared_ptr<const re2::RE2> tables_;
  bool has_patterns_;
};

/// If it is named like a table that gh-ost or pt-osc makes during a migration: the table that is migrated.
std::optional<std::string> migrated_table(std::string_view table);

}  // namespace widen
