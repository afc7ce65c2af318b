#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/options.h"

namespace widen {

/// Turns numbers and times, as people and spreadsheets write them, into their SQL spelling. The methods
/// return nothing for text that is no such spelling, and throw Malformed for text with two meanings.
class Spellings {
 public:
  Spellings() = default;
  /// From the options 'date-order' and 'decimal-separator'.
  Spellings(const Options& options, const std::string& prefix);

  /// If so, even "1.234" is not the SQL number that it looks like.
  bool has_decimal_comma() const { return decimal_separator_ == ','; }

  /// "1,234.50", "1 234,5", "12,5", "(17.25)", "17.25-".
  std::optional<std::string> number(std::string_view text) const;
  /// "31/01/2024", "31.1.2024 14:05", "Jan 31, 2024 2:05 PM", "2024年1月31日", "20240131".
  std::optional<std::string> timestamp(std::string_view text) const;
  /// "2:05 PM".
  static std::optional<std::string> time(std::string_view text);

 private:
  bool month_comes_first(std::string_view text, int first, int second, bool dotted) const;

  std::string prefix_;
  std::optional<bool> month_first_;
  char decimal_separator_ = 0;
};

}  // namespace widen
