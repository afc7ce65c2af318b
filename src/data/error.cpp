#include "data/error.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace widen {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

size_t count_characters(std::string_view text) { return std::ranges::count_if(text, starts_character); }

/// Overwrites secrets byte for byte, so that offsets still hold. The file may not even parse, and an
/// option's name may be misspelt, so the patterns are generous.
std::string mask_secrets(const std::string& text) {
  static const std::string kName =
      R"((?:pa?s+w?o?r?d|passw|pwd|secret|token|jaas|key\.pem|keystore\.key|user.info|credential|access.key))"
      R"([\w.-]*)";
  static const std::array<RE2, 5> kSecrets = {
      // An option's value, in which a quote may not be doubled, up to what looks like the next option.
      RE2("(?is)" + kName + R"(['"`](?:\s*[=:]\s*['"]?|\s+['"])((?:''|.)*?))" +
              R"((?:'\s*(?:\)|--|,\s*(?:'[\w.-]+'|--|/\*)|\s'[\w.-]+'\s*=)|\z))",
          RE2::Latin1),
      RE2("(?i)" + kName + R"(\s*[=:]\s*['"]((?:[^'\n]|'[^\s,;)])*))", RE2::Latin1),
      RE2(R"((?i)(?:password|passwd|pwd)\s*[=:]\s*([^'\s](?:[^'\n]|'')*))", RE2::Latin1),
      // A login before a host, with and without a scheme.
      RE2(R"(://(?:[^/:@'\s]*:)?((?:[^'\n]|'')*)@)", RE2::Latin1),
      RE2(R"('[\w.-]+:([^/'\n](?:[^'\n]|'')*)@)", RE2::Latin1)};
  static const RE2 kVariable(R"(\$\{\w+\})");
  std::string masked = text;
  for (const RE2& pattern : kSecrets) {
    re2::StringPiece rest(text);
    for (re2::StringPiece secret; RE2::PartialMatch(rest, pattern, &secret);
         rest.remove_prefix(secret.end() - rest.begin())) {
      if (RE2::FullMatch(secret, kVariable)) continue;
      const auto place = masked.begin() + (secret.data() - text.data());
      std::replace_if(
          place, place + std::ssize(secret), [](char byte) { return byte != '\n' && byte != '\r'; }, '*');
    }
  }
  return masked;
}

std::string render(const Place& place, const std::string& cause, const std::string& fix) {
  const std::string advice = fix.empty() ? "" : "\n  " + absl::StrReplaceAll(fix, {{"\n", "\n  "}});
  if (!place.file) return cause + advice;

  const std::string masked = mask_secrets(place.file->text);
  const std::string_view before = std::string_view(masked).substr(0, place.offset);
  const size_t line = 1 + std::ranges::count(before, '\n');
  size_t begin = before.rfind('\n') + 1;
  size_t end = std::min(masked.find_first_of("\r\n", before.size()), masked.size());
  const size_t column = 1 + count_characters(before.substr(begin));

  constexpr size_t kShownEachSide = 120;
  begin = std::max(begin, before.size() - std::min(before.size(), kShownEachSide));
  end = std::min(end, before.size() + kShownEachSide);
  while (begin < before.size() && !starts_character(masked[begin])) ++begin;
  while (end < masked.size() && !starts_character(masked[end])) ++end;
  std::string shown = masked.substr(begin, end - begin);
  std::ranges::replace(shown, '\t', ' ');

  const std::string number = std::to_string(line);
  return fmt::format("{}:{}:{}: {}\n  {} | {}\n  {} | {}^{}", place.file->name, line, column, cause, number,
                     shown, std::string(number.size(), ' '),
                     std::string(count_characters(before.substr(begin)), ' '), advice);
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace =
          diagonal + (absl::ascii_tolower(letter) == absl::ascii_tolower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

UsageError::UsageError(const Place& place, const std::string& cause, const std::string& fix)
    : std::runtime_error(render(place, cause, fix)) {}

std::string suggest(std::string_view name, std::span<const std::string> candidates) {
  const std::string* best = nullptr;
  size_t least = std::max<size_t>(2, name.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const size_t distance = edit_distance(name, candidate);
    if (distance < least && distance < name.size()) {
      least = distance;
      best = &candidate;
    }
  }
  return best != nullptr ? fmt::format("Did you mean '{}'?", *best) : "";
}

std::string excerpt(std::string_view value) {
  size_t shown = std::min<size_t>(value.size(), 80);
  for (int i = 0; i < 3 && shown < value.size() && !starts_character(value[shown]); ++i) --shown;
  const std::string escaped = absl::Utf8SafeCHexEscape(std::string(value.substr(0, shown)));
  return fmt::format("'{}{}'", absl::StrReplaceAll(escaped, {{"\\\"", "\""}, {"\\'", "'"}}),
                     shown < value.size() ? "..." : "");
}

}  // namespace widen
