#include "expr/time_pattern.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "data/decimal.h"
#include "expr/calendar.h"

namespace widen::expr {
namespace {

using Piece = TimePattern::Piece;

constexpr Text kLetters = "yuYQMLwDdEaHkKhmsSXxZ";
constexpr size_t kMaxWidth = 9;
constexpr Text kMonths[] = {"January", "February", "March",     "April",   "May",      "June",
                            "July",    "August",   "September", "October", "November", "December"};
constexpr Text kDays[] = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
constexpr Text kHalves[] = {"AM", "PM"};

bool is_offset(const Piece& piece) {
  return piece.letter == 'X' || piece.letter == 'x' || piece.letter == 'Z';
}
bool is_year(const Piece& piece) { return piece.letter == 'y' || piece.letter == 'Y'; }

/// The words that the piece chooses from, if it is not a number.
std::span<const Text> words(const Piece& piece) {
  if (piece.letter == 'E') return kDays;
  if (piece.letter == 'a') return kHalves;
  return piece.letter == 'M' && piece.width > 2 ? kMonths : std::span<const Text>();
}

Text shortened(Text word, const Piece& piece) {
  return piece.width == 4 ? word : word.substr(0, piece.width > 4 ? 1 : 3);
}

bool is_number(const Piece& piece) {
  return piece.letter != '\0' && !is_offset(piece) && words(piece).empty();
}

void append_number(int64_t value, size_t width, std::string& out) {
  std::array<char, 20> digits{};
  const size_t size = std::to_chars(digits.begin(), digits.end(), value).ptr - digits.data();
  if (size < width) out.append(width - size, '0');
  out.append(digits.data(), size);
}

void append_offset(const Piece& piece, int64_t offset, std::string& out) {
  const int64_t minutes = std::abs(offset) / kMicrosPerMinute;
  if (piece.letter == 'X' && minutes == 0) return out.push_back('Z');
  append_number(minutes / 60, 2, out += offset < 0 ? '-' : '+');
  if (piece.letter != 'Z' && piece.width == 1 && minutes % 60 == 0) return;
  if (piece.letter != 'Z' && piece.width == 3) out += ':';
  append_number(minutes % 60, 2, out);
}

/// A number, or the index of a word.
int64_t value_of(const Piece& piece, int64_t day, const CivilDate& date, int64_t time) {
  const int64_t hour = time / kMicrosPerHour;
  switch (piece.letter) {
    case 'y':
      return date.year;
    case 'Y':
      return american_week(day).year;
    case 'Q':
      return (date.month + 2) / 3;
    case 'M':
      return date.month - (piece.width > 2 ? 1 : 0);
    case 'w':
      return american_week(day).week;
    case 'D':
      return day_of_year(day);
    case 'd':
      return date.day;
    case 'E':
      return day_of_week(day);
    case 'u':
      return day_of_week(day - 1) + 1;
    case 'a':
      return hour / 12;
    case 'H':
      return hour;
    case 'k':
      return (hour + 23) % 24 + 1;
    case 'K':
      return hour % 12;
    case 'h':
      return (hour + 11) % 12 + 1;
    case 'm':
      return time / kMicrosPerMinute % 60;
    case 's':
      return time / kMicrosPerSecond % 60;
    default:
      return time % kMicrosPerSecond * 1000 / static_cast<int64_t>(kPowersOfTen[kMaxWidth - piece.width]);
  }
}

/// Reads a text from left to right, piece by piece.
class Reading {
 public:
  Reading(Text text, bool is_lenient) : text_(text), is_lenient_(is_lenient) {}

  /// `reserved` digits belong to the numbers that follow without a separator.
  bool read(const Piece& piece, size_t reserved) {
    if (piece.letter == '\0') return skip(piece.text);
    if (is_offset(piece)) return read_offset();
    return is_number(piece) ? read_number(piece, reserved) : read_word(piece);
  }

  std::optional<ParsedTimestamp> finish() const {
    const bool in_range = month_ >= 1 && month_ <= 12 && day_ >= 1 && day_ <= (day_is_of_year_ ? 366 : 31) &&
                          (hour_ < 24 || (hour_ == 24 && minute_ + second_ == 0)) && minute_ < 60 &&
                          second_ < 60;
    if (year_ > 9999 || month_ > 99 || (!is_lenient_ && (!in_range || !text_.empty()))) return std::nullopt;
    const int64_t month = year_ * 12 + month_ - 1;
    int64_t day = first_day_of_month(month) + day_ - 1;
    if (!is_lenient_ && !day_is_of_year_) day = std::min(day, first_day_of_month(month + 1) - 1);
    const int64_t seconds = ((day * 24 + hour_ + afternoon_ * 12) * 60 + minute_) * 60 + second_;
    if (!is_valid_time(Int128{seconds} * kMicrosPerSecond + micros_)) return std::nullopt;
    return ParsedTimestamp{seconds * kMicrosPerSecond + micros_, offset_};
  }

 private:
  bool skip(Text wanted) {
    if (!absl::StartsWithIgnoreCase({text_.data(), text_.size()}, {wanted.data(), wanted.size()}))
      return false;
    text_.remove_prefix(wanted.size());
    return true;
  }

  size_t digits_ahead() const { return std::ranges::find_if_not(text_, absl::ascii_isdigit) - text_.begin(); }

  int64_t take_digits(size_t count) {
    int64_t value = 0;
    std::from_chars(text_.data(), text_.data() + count, value);
    text_.remove_prefix(count);
    return value;
  }

  bool read_number(const Piece& piece, size_t reserved) {
    const size_t ahead = digits_ahead();
    size_t count = is_lenient_ && reserved == 0 ? ahead : std::min(ahead, piece.width);
    if (!is_lenient_ && piece.width == 1 && piece.letter != 'S' && ahead > reserved) count = ahead - reserved;
    if (count < (is_lenient_ ? 1 : piece.width) || count > kMaxWidth) return false;
    int64_t value = take_digits(count);
    if (is_year(piece) && piece.width == 2 && count == 2) value += 2000;
    if (piece.letter == 'S')
      value =
          is_lenient_ ? value * 1000 : value * static_cast<int64_t>(kPowersOfTen[kMaxWidth - count]) / 1000;
    set(piece.letter, value);
    return true;
  }

  bool read_word(const Piece& piece) {
    const std::span<const Text> choices = words(piece);
    const auto found =
        std::ranges::find_if(choices, [&](Text word) { return skip(word) || skip(word.substr(0, 3)); });
    set(piece.letter, found - choices.begin() + (piece.letter == 'M' ? 1 : 0));
    return found != choices.end();
  }

  bool read_offset() {
    offset_ = 0;
    if (skip("Z")) return true;
    const int64_t sign = skip("-") ? -1 : 1;
    if ((sign > 0 && !skip("+")) || digits_ahead() < 2) return false;
    const int64_t hours = take_digits(2);
    skip(":");
    offset_ = sign * (hours * 60 + (digits_ahead() >= 2 ? take_digits(2) : 0)) * kMicrosPerMinute;
    return true;
  }

  void set(char letter, int64_t value) {
    if (letter == 'y' || letter == 'Y') year_ = value;
    if (letter == 'M') month_ = value;
    if (letter == 'd' || letter == 'D') day_ = value;
    if (letter == 'D') day_is_of_year_ = true;
    if (letter == 'a') afternoon_ = value;
    if (letter == 'H' || letter == 'K') hour_ = value;
    if (letter == 'h' || letter == 'k') hour_ = value == (letter == 'h' ? 12 : 24) ? 0 : value;
    if (letter == 'H' || letter == 'k') has_whole_hour_ = true;
    if (has_whole_hour_) afternoon_ = 0;
    if (letter == 'm') minute_ = value;
    if (letter == 's') second_ = value;
    if (letter == 'S') micros_ = value;
  }

  Text text_;
  bool is_lenient_;
  int64_t year_ = 1970;
  int64_t month_ = 1;
  int64_t day_ = 1;
  bool day_is_of_year_ = false;
  int64_t afternoon_ = 0;
  int64_t hour_ = 0;
  bool has_whole_hour_ = false;
  int64_t minute_ = 0;
  int64_t second_ = 0;
  int64_t micros_ = 0;
  std::optional<int64_t> offset_;
};

}  // namespace

TimePattern::TimePattern(Text pattern, bool is_old) : is_old_(is_old) {
  const auto fail = [pattern](const std::string& cause) {
    throw Fault("the date pattern " + excerpt(pattern) + " " + cause);
  };
  if (pattern.find("%Y") != Text::npos || pattern.find("%d") != Text::npos ||
      pattern.find("%H") != Text::npos) {
    fail("is MySQL's, but Java's is needed, such as 'yyyy-MM-dd HH:mm:ss'");
  }
  bool is_quoted = false;
  while (!pattern.empty()) {
    const char first = pattern[0];
    size_t length = pattern.starts_with("''") ? 2 : 1;
    if (first == '\'' && length == 1) {
      is_quoted = !is_quoted;
    } else if (is_quoted || (!absl::ascii_isalpha(first) && first != '[')) {
      add_text(pattern.substr(0, 1));
    } else {
      length = std::min(pattern.find_first_not_of(first), pattern.size());
      const size_t widest = first == 'Q' ? 2 : is_offset({first}) ? 3 : kMaxWidth;
      if (kLetters.find(first) == Text::npos || length > widest)
        fail("has " + excerpt(pattern.substr(0, length)) + ", which is not supported");
      pieces_.push_back({first == 'u' && !is_old ? 'y' : first == 'L' ? 'M' : first, length});
    }
    pattern.remove_prefix(length);
  }
  if (is_quoted) fail("has a quote that is never closed");
}

void TimePattern::add_text(Text text) {
  if (pieces_.empty() || pieces_.back().letter != '\0') pieces_.emplace_back();
  pieces_.back().text += text;
}

void TimePattern::format(int64_t wall, int64_t offset, std::string& out) const {
  const int64_t day = floor_div(wall, kMicrosPerDay);
  const CivilDate date = civil_from_days(day);
  for (const Piece& piece : pieces_) {
    if (piece.letter == '\0') {
      out += piece.text;
    } else if (is_offset(piece)) {
      append_offset(piece, offset, out);
    } else if (const int64_t value = value_of(piece, day, date, wall - day * kMicrosPerDay);
               is_number(piece)) {
      append_number(is_year(piece) && piece.width == 2 ? value % 100 : value, piece.width, out);
    } else {
      out += shortened(words(piece)[value], piece);
    }
  }
}

std::optional<ParsedTimestamp> TimePattern::parse(Text text) const {
  Reading reading(text, is_old_);
  for (auto piece = pieces_.begin(); piece != pieces_.end(); ++piece) {
    size_t reserved = 0;
    for (auto next = piece + 1; next != pieces_.end() && is_number(*next); ++next) reserved += next->width;
    if (!reading.read(*piece, reserved)) return std::nullopt;
  }
  return reading.finish();
}

}  // namespace widen::expr
