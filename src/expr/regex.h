#pragma once

#include <memory>
#include <optional>

#include "expr/lift.h"

struct pcre2_real_code_8;

namespace widen::expr {

/// A regular expression in Java's syntax. PCRE2 runs it, since jobs use the lookaround that RE2 lacks.
/// A match that backtracks past PCRE2's limit of steps fails the row.
class Regex {
 public:
  static constexpr const char* kAdvice =
      "Correct the regular expression. In Flink SQL a backslash is not doubled.";

  explicit Regex(Text pattern);

  /// The given group of the first match at or after byte `from`. Nothing if there is no match, or the
  /// group took no part in it.
  std::optional<Text> find(Text text, size_t from = 0, size_t group = 0) const;

  /// Calls `visit(match)` for the matches that do not overlap, from left to right.
  template <typename Visit>
  void for_each_match(Text text, Visit visit) const {
    for (size_t from = 0; from <= text.size();) {
      const std::optional<Text> match = find(text, from);
      if (!match) return;
      visit(*match);
      from = after(text, *match);
    }
  }

 private:
  static size_t after(Text text, Text match);

  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace widen::expr
