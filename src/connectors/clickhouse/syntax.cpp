#include "connectors/clickhouse/syntax.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <xxhash.h>

namespace widen::clickhouse {
namespace {

constexpr const char* kQuoted = R"('(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`|"(?:[^"\\]|\\.)*")";

}  // namespace

std::string quote_name(std::string_view name) {
  return '`' + absl::StrReplaceAll(std::string(name), {{"\\", "\\\\"}, {"`", "\\`"}}) + '`';
}

std::string quote_text(std::string_view text) {
  return '\'' + absl::StrReplaceAll(std::string(text), {{"\\", "\\\\"}, {"'", "\\'"}}) + '\'';
}

std::string digest(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

std::optional<std::vector<std::string>> split_list(std::string_view text) {
  static const RE2 kToken(fmt::format(R"((?s)(--|/\*|{}|[^'`";#$]))", kQuoted));
  std::vector<std::string> items(1);
  int depth = 0;
  int tokens_outside_brackets = 0;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string token; RE2::Consume(&rest, kToken, &token);) {
    if (token == "--" || token == "/*") return std::nullopt;
    if (depth == 0 && !absl::ascii_isspace(token.front())) ++tokens_outside_brackets;
    if (token == "(" || token == "[") ++depth;
    if ((token == ")" || token == "]") && --depth < 0) return std::nullopt;
    if (token == "," && depth == 0) {
      items.emplace_back();
    } else {
      items.back() += token;
    }
  }
  if (!rest.empty() || depth != 0) return std::nullopt;
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  if (tokens_outside_brackets == 0) return std::vector<std::string>{};
  if (tokens_outside_brackets == 1 && items.front().starts_with('(')) {
    return split_list(items.front().substr(1, items.front().size() - 2));
  }
  return items;
}

std::string unquote(std::string_view expression) {
  static const RE2 kWhole(kQuoted);
  std::string text(expression);
  if (!RE2::FullMatch(text, kWhole)) return text;
  const std::string inside =
      absl::StrReplaceAll(text.substr(1, text.size() - 2), {{"\\\\", "\\\\"}, {"\\`", "`"}});
  return absl::CUnescape(inside, &text) ? text : inside;
}

}  // namespace widen::clickhouse
