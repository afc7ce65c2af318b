#include "formats/spellings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <unicode/utf8.h>

#include <array>

#include "formats/raw_value.h"

namespace widen {
namespace {

/// 1 to 12 for an English name or its first letters, else 0.
int month_named(const std::string& name) {
  constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                        "may",       "june",     "july",     "august",
                                                        "september", "october",  "november", "december"};
  for (size_t i = 0; i < kMonths.size(); ++i) {
    if (kMonths[i].starts_with(absl::AsciiStrToLower(name))) return static_cast<int>(i) + 1;
  }
  return 0;
}

/// East Asian keyboards type a full-width form of each ASCII character.
std::string in_half_width(std::string_view text) {
  constexpr UChar32 kFirst = 0xff01;
  constexpr UChar32 kLast = 0xff5e;
  std::string result;
  for (size_t at = 0; at < text.size();) {
    const size_t start = at;
    UChar32 c = 0;
    U8_NEXT(text.data(), at, text.size(), c);
    if (c >= kFirst && c <= kLast) {
      result += static_cast<char>(c - kFirst + '!');
    } else {
      result += text.substr(start, at - start);
    }
  }
  return result;
}

/// The number, if `text` is one with this decimal separator and, perhaps, groups of three digits.
std::optional<std::string> number_with(char separator, std::string_view text) {
  static const RE2 kWithPoint(
      R"(\s*([-+−]?(?:\d+|[1-9]\d{0,2}(?:[, '’\x{a0}\x{202f}]\d{3})+))(?:\.(\d+))?([eE][-+]?\d+)?\s*)");
  static const RE2 kWithComma(
      R"(\s*([-+−]?(?:\d+|[1-9]\d{0,2}(?:[. '’\x{a0}\x{202f}]\d{3})+))(?:,(\d+))?([eE][-+]?\d+)?\s*)");
  std::string whole;
  std::string fraction;
  std::string exponent;
  if (!RE2::FullMatch(text, separator == '.' ? kWithPoint : kWithComma, &whole, &fraction, &exponent)) {
    return std::nullopt;
  }
  whole = absl::StrReplaceAll(whole, {{"−", "-"}});
  std::erase_if(whole, [](char c) { return c != '-' && !absl::ascii_isdigit(c); });
  return whole + (fraction.empty() ? "" : ".") + fraction + exponent;
}

}  // namespace

Spellings::Spellings(const Options& options, const std::string& prefix) : prefix_(prefix) {
  if (options.has(prefix + "date-order")) {
    month_first_ = options.choice(prefix + "date-order", {"dmy", "mdy"}) == "mdy";
  }
  if (options.has(prefix + "decimal-separator")) {
    decimal_separator_ = options.choice(prefix + "decimal-separator", {".", ","})[0];
  }
}

std::optional<std::string> Spellings::number(std::string_view text) const {
  static const RE2 kAccountantsNegative(R"(^\s*(?:\((\d.*)\)|(\d.*)-)\s*$)");
  std::string plain = in_half_width(text);
  RE2::Replace(&plain, kAccountantsNegative, R"(-\1\2)");
  if (decimal_separator_ != 0) return number_with(decimal_separator_, plain);
  const auto with_point = number_with('.', plain);
  const auto with_comma = number_with(',', plain);
  if (with_point && with_comma && with_point != with_comma) {
    throw Malformed(fmt::format("{} may be {} or {}. Set '{}decimal-separator' to '.' or ','", excerpt(text),
                                *with_point, *with_comma, prefix_));
  }
  return with_point ? with_point : with_comma;
}

bool Spellings::month_comes_first(std::string_view text, int first, int second, bool dotted) const {
  if (month_first_) return *month_first_;
  if (dotted || first > 12 || first == second) return false;
  if (second > 12) return true;
  throw Malformed(fmt::format("{} may have the day or the month first. Set '{}date-order' to 'dmy' or 'mdy'",
                              excerpt(text), prefix_));
}

std::optional<std::string> Spellings::timestamp(std::string_view text) const {
  static const RE2 kYearFirst(R"(\s*(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?)");
  static const RE2 kCompact(R"(\s*(\d{4})(\d\d)(\d\d)\b)");
  static const RE2 kYearLast(R"(\s*(\d\d?)([-/.])(\d\d?)[-/.](\d{4}))");
  static const RE2 kDayThenName(
      R"(\s*(?:[A-Za-z]+,? )?(\d\d?)(?:st|nd|rd|th|\.)?[- ]([A-Za-z]{3,9})[.,]?[- ](\d{4}))");
  static const RE2 kNameThenDay(
      R"(\s*(?:[A-Za-z]+,? )?([A-Za-z]{3,9})\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{4}))");
  static const RE2 kTimeOfDay(R"((?:T|,?\s+)(\d.*))");
  re2::StringPiece rest(text);
  int year = 0;
  int month = 0;
  int day = 0;
  std::string word;
  if (RE2::Consume(&rest, kYearLast, &day, &word, &month, &year)) {
    if (month_comes_first(text, day, month, word == ".")) std::swap(day, month);
  } else if (RE2::Consume(&rest, kDayThenName, &day, &word, &year) ||
             RE2::Consume(&rest, kNameThenDay, &word, &day, &year)) {
    month = month_named(word);
  } else if (!RE2::Consume(&rest, kYearFirst, &year, &month, &day) &&
             !RE2::Consume(&rest, kCompact, &year, &month, &day)) {
    return std::nullopt;
  }
  std::string date = fmt::format("{:04}-{:02}-{:02}", year, month, day);
  if (RE2::FullMatch(rest, kTimeOfDay, &word)) return date + " " + time(word).value_or(word);
  if (std::string_view(rest).find_first_not_of(" \t") != std::string_view::npos) return std::nullopt;
  return date;
}

std::optional<std::string> Spellings::time(std::string_view text) {
  static const RE2 kTwelveHours(R"((?i)\s*(0?[1-9]|1[0-2])(:[\d:.]+)[ \x{202f}]?([ap])\.?m\.?\s*)");
  static const RE2 kInUtc(R"((.*\d) (?:UTC|GMT)\s*)");
  int hour = 0;
  std::string rest;
  std::string half;
  if (RE2::FullMatch(text, kInUtc, &rest)) return rest + "Z";
  if (!RE2::FullMatch(text, kTwelveHours, &hour, &rest, &half)) return std::nullopt;
  return fmt::format("{}{}", hour % 12 + (half == "p" || half == "P" ? 12 : 0), rest);
}

}  // namespace widen
