// LIKE, SIMILAR TO and regular expressions.
#include <absl/strings/ascii.h>

#include "expr/prepared.h"
#include "expr/regex.h"
#include "expr/registry.h"
#include "expr/utf8.h"

namespace widen::expr {
namespace {

/// Stand for LIKE's wildcards once its escapes are resolved. UTF-8 never has these bytes.
constexpr char kAnyText = '\xFF';
constexpr char kAnyCharacter = '\xFE';

void resolve_escapes(Text pattern, Text escape, std::string& out) {
  while (!pattern.empty()) {
    const Text character = pop_character(pattern);
    // Without ESCAPE, Flink still takes a backslash before an underscore as one.
    const bool escapes =
        character == escape || (escape.empty() && character == "\\" && pattern.starts_with('_'));
    if (!escapes) {
      character == "%" ? out += kAnyText : character == "_" ? out += kAnyCharacter : out += character;
      continue;
    }
    const Text escaped = pop_character(pattern);
    if (escaped != "%" && escaped != "_" && escaped != escape)
      throw Fault("in LIKE, the escape must precede %, _ or itself");
    out += escaped;
  }
}

/// After a mismatch, only the latest kAnyText needs to take more.
bool matches(Text text, Text pattern) {
  std::optional<Text> retry_pattern;
  Text retry_text;
  while (!text.empty()) {
    if (pattern.starts_with(kAnyText)) {
      pattern.remove_prefix(1);
      if (pattern.empty()) return true;
      const size_t found =
          find(text, pattern.substr(0, std::min(pattern.find(kAnyText), pattern.find(kAnyCharacter))));
      if (found == Text::npos) return false;
      text.remove_prefix(found);
      retry_pattern = Text(pattern.data() - 1, pattern.size() + 1);
      retry_text = skip_characters(text, 1);
    } else if (pattern.starts_with(kAnyCharacter) || pattern.starts_with(text[0])) {
      text = pattern[0] == kAnyCharacter ? skip_characters(text, 1) : text.substr(1);
      pattern.remove_prefix(1);
    } else if (retry_pattern) {
      pattern = *retry_pattern;
      text = retry_text;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of(kAnyText) == Text::npos;
}

void like_pattern(std::string& out, Text pattern, Text escape) {
  if (count_characters(escape) > 1) throw Fault("an ESCAPE must be one character");
  resolve_escapes(pattern, escape, out);
}

void similar_pattern(std::string& out, Text pattern, Text escape) {
  out = "(?s)\\A(?:";
  bool in_class = false;
  while (!pattern.empty()) {
    Text character = pop_character(pattern);
    const bool is_escaped = character == escape && !pattern.empty();
    if (is_escaped) character = pop_character(pattern);
    if (is_escaped || character == "\\" || character == "." || character == "$") {
      out += absl::ascii_ispunct(character[0]) ? "\\" : "";
    } else if (!in_class && (character == "%" || character == "_")) {
      character = character == "%" ? ".*" : ".";
    } else if (character == "[" || character == "]") {
      in_class = character == "[";
    }
    out += character;
  }
  out += ")\\z";
}

/// Replaces a pattern and its escape by one argument, which is folded if they are constant.
template <typename Translate>
void translate_pattern(Call& call, const Type& result, Translate translate) {
  const Call pattern{call.name + " PATTERN", {call.arguments[1], call.arguments[2]}, call.context};
  call.arguments = {call.arguments[0], pattern.lift(result, translate)};
}

ExprPtr bind_search(Call& call) {
  return call.lift(kBooleanType, [regex = Prepared<Regex>(call, 1)](Text text, Text pattern) mutable {
    return regex(pattern).find(text).has_value();
  });
}

ExprPtr bind_like(Call& call) {
  translate_pattern(call, kBytesType,
                    [](std::string& out, Text pattern, Text escape) { like_pattern(out, pattern, escape); });
  return call.lift(kBooleanType, [](Text text, Text pattern) { return matches(text, pattern); });
}

ExprPtr bind_similar(Call& call) {
  translate_pattern(call, kStringType, [](std::string& out, Text pattern, Text escape) {
    similar_pattern(out, pattern, escape);
  });
  return bind_search(call);
}

ExprPtr bind_extract(Call& call) {
  return call.lift(kStringType,
                   [regex = Prepared<Regex>(call, 1)](Text text, Text pattern, int64_t group) mutable {
                     return regex(pattern).find(text, 0, group);
                   });
}

/// As in Flink, `$1` in the replacement is plain text.
ExprPtr bind_replace(Call& call) {
  return call.lift(kStringType, [regex = Prepared<Regex>(call, 1)](std::string& out, Text text, Text pattern,
                                                                   Text replacement) mutable {
    const char* copied = text.begin();
    regex(pattern).for_each_match(text, [&](Text match) {
      out.append(copied, match.begin()).append(replacement);
      check_string_size(out.size());
      copied = match.end();
    });
    out.append(copied, text.end());
  });
}

ExprPtr bind_count(Call& call) {
  return call.lift(kIntType, [regex = Prepared<Regex>(call, 1)](Text text, Text pattern) mutable {
    int64_t count = 0;
    regex(pattern).for_each_match(text, [&](Text /*match*/) { ++count; });
    return count;
  });
}

ExprPtr bind_position(Call& call) {
  return call.lift(kIntType, [regex = Prepared<Regex>(call, 1)](Text text, Text pattern) mutable {
    const std::optional<Text> match = regex(pattern).find(text);
    return match ? count_characters({text.begin(), match->begin()}) + 1 : 0;
  });
}

}  // namespace

void add_patterns(Registry& registry) {
  registry.add({"LIKE"}, {kText, kText, kText.or_else("")}, bind_like);
  registry.add({"SIMILAR TO"}, {kText, kText, kText.or_else("")}, bind_similar);
  registry.add({"REGEXP"}, {kText, kText}, bind_search);
  registry.add({"REGEXP_EXTRACT", "REGEXP_SUBSTR"}, {kText, kText, kInteger.or_else("0")}, bind_extract);
  registry.add({"REGEXP_REPLACE"}, {kText, kText, kText}, bind_replace);
  registry.add({"REGEXP_COUNT"}, {kText, kText}, bind_count);
  registry.add({"REGEXP_INSTR"}, {kText, kText}, bind_position);
}

}  // namespace widen::expr
