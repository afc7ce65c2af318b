#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <charconv>

#include "expr/regex.h"
#include "expr/registry.h"
#include "expr/utf8.h"

namespace widen::expr {
namespace {

/// As HTML forms do it, with + for a space.
void url_encode(std::string& out, Text text) {
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || Text(".-*_ ").find(c) != Text::npos) {
      out += c == ' ' ? '+' : c;
    } else {
      fmt::format_to(std::back_inserter(out), "%{:02X}", static_cast<uint8_t>(c));
    }
  }
}

std::optional<Text> url_decode(std::string& out, Text text) {
  for (const char* at = text.begin(); at < text.end(); ++at) {
    auto byte = static_cast<uint8_t>(*at == '+' ? ' ' : *at);
    if (*at == '%') {
      if (text.end() - at < 3 || std::from_chars(at + 1, at + 3, byte, 16).ptr != at + 3) return std::nullopt;
      at += 2;
    }
    out += static_cast<char>(byte);
  }
  if (!is_utf8(out)) {  // this puts U+FFFD for the bad bytes
    const auto units = icu::UnicodeString::fromUTF8(out);
    units.toUTF8String(out.erase());
  }
  return out;
}

std::optional<Text> url_part(Text url, Text part) {
  static const Regex kUrl(
      R"(^\s*((?i)https?|ftp|file)://((?:([^/?#@]*)@)?(\[[^\]]*\]|[^/?#:]*)(?::\d*)?)(?=[/?#]|$))"
      R"((([^?#]*)(?:\?([^#]*))?)(?:#(.*))?)");
  constexpr Text kGroups[] = {"PROTOCOL", "AUTHORITY", "USERINFO", "HOST", "FILE", "PATH", "QUERY", "REF"};
  const auto* found = std::ranges::find(kGroups, part);
  return found == std::end(kGroups) ? std::nullopt : kUrl.find(url, 0, found - kGroups + 1);
}

std::optional<Text> query_parameter(Text url, Text part, Text key) {
  if (part != "QUERY") return std::nullopt;
  for (Text query = url_part(url, part).value_or(""); !query.empty();) {
    const Text pair = query.substr(0, query.find('&'));
    if (pair.starts_with(key) && pair.substr(key.size()).starts_with('=')) return pair.substr(key.size() + 1);
    query.remove_prefix(std::min(pair.size() + 1, query.size()));
  }
  return std::nullopt;
}

}  // namespace

void add_urls(Registry& registry) {
  registry.add<url_encode>({"URL_ENCODE"}, {kData}, kStringType);
  registry.add<url_decode>({"URL_DECODE"}, {kText}, kStringType);
  registry.add<url_part>({"PARSE_URL"}, {kText, kText}, kStringType);
  registry.add<query_parameter>({"PARSE_URL"}, {kText, kText, kText}, kStringType);
}

}  // namespace widen::expr
