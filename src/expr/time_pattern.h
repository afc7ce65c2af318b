#pragma once

#include <optional>
#include <string>
#include <vector>

#include "expr/lift.h"

namespace widen::expr {

/// One of Java's date patterns, such as "yyyy-MM-dd HH:mm:ss.SSS", with the names and weeks of en-US.
class TimePattern {
 public:
  static constexpr const char* kAdvice =
      "Use the letters y Y Q M w D d E a H h m s S X Z, and put other text in single quotes.";

  explicit TimePattern(Text pattern);

  /// `offset` is how far `wall` is ahead of UTC.
  void format(int64_t wall, int64_t offset, std::string& out) const;

  /// Flink has two parsers. The lenient one takes fewer digits than the pattern has, reads S as
  /// milliseconds, carries over (day 32) and ignores what follows the match.
  enum class Parsing { Strict, Lenient };
  std::optional<ParsedTimestamp> parse(Text text, Parsing parsing) const;

  /// A run of one letter, or text between such runs.
  struct Piece {
    char letter = '\0';
    size_t width = 0;
    std::string text;
  };

 private:
  void add_text(Text text);

  std::vector<Piece> pieces_;
};

}  // namespace widen::expr
