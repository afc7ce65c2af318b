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

  explicit TimePattern(Text pattern) : TimePattern(pattern, false) {}

  /// `offset` is how far `wall` is ahead of UTC.
  void format(int64_t wall, int64_t offset, std::string& out) const;
  std::optional<ParsedTimestamp> parse(Text text) const;

  /// A run of one letter, or text between such runs.
  struct Piece {
    char letter = '\0';
    size_t width = 0;
    std::string text;
  };

 protected:
  TimePattern(Text pattern, bool is_old);

 private:
  void add_text(Text text);

  bool is_old_;
  std::vector<Piece> pieces_;
};

/// As Java's older SimpleDateFormat reads it, which some of Flink's functions use: `u` is the day of the
/// week, and parsing takes fewer digits, carries over (day 32) and ignores what follows the match.
class OldTimePattern : public TimePattern {
 public:
  explicit OldTimePattern(Text pattern) : TimePattern(pattern, true) {}
};

}  // namespace widen::expr
