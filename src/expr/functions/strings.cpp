#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/uchar.h>

#include <algorithm>

#include "expr/registry.h"
#include "expr/utf8.h"

namespace widen::expr {
namespace {

constexpr const char* kAll = "2147483647";

template <bool kToUpper>
void change_case(std::string& out, Text text) {
  if (std::ranges::all_of(text, absl::ascii_isascii)) {
    out = text;
    return kToUpper ? absl::AsciiStrToUpper(&out) : absl::AsciiStrToLower(&out);
  }
  icu::StringByteSink<std::string> sink(&out);
  const icu::StringPiece piece(text.data(), static_cast<int32_t>(text.size()));
  UErrorCode status = U_ZERO_ERROR;
  kToUpper ? icu::CaseMap::utf8ToUpper("", 0, piece, sink, nullptr, status)
           : icu::CaseMap::utf8ToLower("", 0, piece, sink, nullptr, status);
  if (U_FAILURE(status) != 0) throw Fault(u_errorName(status));
}

void capitalise(std::string& out, Text text) {
  bool in_word = false;
  for (const char c : text) {
    out += in_word ? absl::ascii_tolower(c) : absl::ascii_toupper(c);
    in_word = absl::ascii_isalnum(c);
  }
}

/// Counts from 1, or from the end if `start` is negative.
std::optional<Text> substring(Text text, int64_t start, int64_t length) {
  if (length < 0) return std::nullopt;
  const int64_t skipped = start < 0 ? count_characters(text) + start : std::max<int64_t>(start - 1, 0);
  return skipped < 0 ? Text() : first_characters(skip_characters(text, skipped), length);
}

/// CAST(id AS VARCHAR(20)) arrives as LEFT. Where that cuts nothing, the plain cast keeps a key a key.
ExprPtr bind_left(Call& call) {
  const Expr& text = *call.arguments[0];
  if (text.kind == Expr::Kind::Call && text.name == "CAST" && call.is_constant(1)) {
    const Type& from = text.arguments[0]->type;
    if (from.is_integer() && as_decimal(from).precision < call.constant_integer(1)) return call.arguments[0];
  }
  return call.lift(kStringType, [](Text whole, int64_t count) { return first_characters(whole, count); });
}

Text last_characters(Text text, int64_t count) {
  return count <= 0 ? Text() : skip_characters(text, count_characters(text) - count);
}

void overlay(std::string& out, Text text, Text replacement, int64_t start, int64_t length) {
  out = text;
  if (start <= 0 || start > count_characters(text)) return;
  out.resize(first_characters(text, start - 1).size());
  const Text tail = text.substr(out.size());
  out += replacement;
  if (length > 0) out += skip_characters(tail, length);
}

Text trim_start(Text text, Text characters) {
  for (Text rest = text; !rest.empty() && characters.find(pop_character(rest)) != Text::npos;) text = rest;
  return text;
}

Text trim_end(Text text, Text characters) {
  for (size_t last = text.size(); last-- > 0;) {
    if (!starts_character(text[last])) continue;
    if (characters.find(text.substr(last)) == Text::npos) break;
    text = text.substr(0, last);
  }
  return text;
}

Text trim(Text side, Text characters, Text text) {
  if (side != "TRAILING") text = trim_start(text, characters);
  return side == "LEADING" ? text : trim_end(text, characters);
}

void repeat(std::string& out, Text text, int64_t count) {
  check_string_size(Int128{count} * text.size());
  for (int64_t i = 0; i < count && !text.empty(); ++i) out += text;
}

template <bool kAtStart>
std::optional<Text> pad(std::string& out, Text text, int64_t length, Text padding) {
  if (length < 0 || padding.empty()) return std::nullopt;
  const int64_t missing = length - count_characters(text);
  if (missing <= 0) return first_characters(text, length);
  const int64_t step = count_characters(padding);
  repeat(out, padding, missing / step);
  out += first_characters(padding, missing % step);
  return out.insert(kAtStart ? out.size() : 0, text);
}

/// The position from 1 of the first `part` at or after `start`, or 0.
int64_t locate(Text part, Text text, int64_t start) {
  if (part.empty()) return 1;
  const size_t found = find(text, part, start > 1 ? first_characters(text, start - 1).size() : 0);
  return found == Text::npos ? 0 : count_characters(text.substr(0, found)) + 1;
}

/// Of the `nth` occurrence, searching backwards if `start` is negative.
int64_t instr(Text text, Text part, int64_t start, int64_t nth) {
  if (nth <= 0) throw Fault("INSTR counts occurrences from 1");
  if (start == 0 || part.empty()) return start == 0 ? 0 : 1;
  const bool forwards = start > 0;
  Text range = forwards ? skip_characters(text, start - 1)
                        : first_characters(text, count_characters(text) + start + 1);
  for (;; --nth) {
    const size_t found = forwards ? find(range, part) : range.rfind(part);
    if (found == Text::npos) return 0;
    if (nth == 1) return count_characters({text.data(), range.data() + found}) + 1;
    range = forwards ? range.substr(found + 1) : range.substr(0, found + part.size() - 1);
  }
}

void replace(std::string& out, Text text, Text from, Text to) {
  if (from.empty()) {
    check_string_size(Int128{count_characters(text)} * to.size());
    for (out = to; !text.empty(); out += to) out += pop_character(text);
    return;
  }
  for (size_t found = find(text, from); found != Text::npos; found = find(text, from)) {
    out.append(text.substr(0, found)).append(to);
    check_string_size(out.size());
    text.remove_prefix(found + from.size());
  }
  out += text;
}

std::optional<Text> translate(std::string& out, RestOrNull arguments) {
  if (arguments.is_null(0)) return std::nullopt;
  const Text from = arguments.at<Text>(1);
  for (Text text = arguments.at<Text>(0); !text.empty();) {
    const Text character = pop_character(text);
    const size_t found = from.find(character);
    out += found == Text::npos
               ? character
               : first_characters(
                     skip_characters(arguments.at<Text>(2), count_characters(from.substr(0, found))), 1);
  }
  return out;
}

std::optional<Text> split_index(Text text, Text separator, int64_t index) {
  if (index < 0 || text.empty()) return std::nullopt;
  const auto next = [&] {
    return separator.empty() ? text.find_first_of(" \t\n\r\f\v") : find(text, separator);
  };
  for (; index > 0; --index) {
    const size_t found = next();
    if (found == Text::npos) return std::nullopt;
    text.remove_prefix(found + std::max<size_t>(separator.size(), 1));
  }
  return text.substr(0, next());
}

void append_latin1(std::string& out, int64_t code) {
  if ((code & 0x80) != 0) out += static_cast<char>(0xC0 | (code >> 6 & 3));
  out += static_cast<char>((code & 0x80) != 0 ? code & 0xBF : code & 0x7F);
}

void concat(std::string& out, Rest parts) {
  for (size_t i = 0; i < parts.size(); ++i) out += parts.at<Text>(i);
}

void concat_separated(std::string& out, Text separator, RestOrNull parts) {
  Text before;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!parts.is_null(i)) out.append(std::exchange(before, separator)).append(parts.at<Text>(i));
  }
}

void reverse(std::string& out, Text text) {
  out.resize(text.size());
  while (!text.empty()) {
    const Text character = pop_character(text);
    character.copy(&out[text.size()], character.size());
  }
}

bool is_decimal(Text text) {
  double ignored = 0;
  return absl::SimpleAtod({text.data(), text.size()}, &ignored) && text.find_first_of("in") == Text::npos;
}

/// These are FALSE for NULL.
template <bool (*kHolds)(UChar32)>
bool all_characters(RestOrNull argument) {
  const Text text = argument.at<Text>(0);
  for (size_t at = 0; at < text.size();) {
    UChar32 character = 0;
    U8_NEXT_UNSAFE(text, at, character);
    if (!kHolds(character)) return false;
  }
  return !text.empty();
}
bool is_letter(UChar32 character) { return u_isalpha(character) != 0; }
bool is_digit(UChar32 character) { return u_isdigit(character) != 0; }

void add_cutting(Registry& registry) {
  registry.add<substring>({"SUBSTRING", "SUBSTR"}, {kText, kInteger, kInteger.or_else(kAll)}, kStringType);
  registry.add({"LEFT"}, {kText, kInteger}, bind_left);
  registry.add<last_characters>({"RIGHT"}, {kText, kInteger}, kStringType);
  registry.add<trim>({"TRIM"}, {kText, kText, kText}, kStringType);
  registry.add<trim_start>({"LTRIM"}, {kText, kText.or_else(" ")}, kStringType);
  registry.add<trim_end>({"RTRIM"}, {kText, kText.or_else(" ")}, kStringType);
  registry.add({"BTRIM"}, {kText, kText.or_else(" ")}, kStringType,
               [](Text text, Text characters) { return trim("BOTH", characters, text); });
  registry.add<split_index>({"SPLIT_INDEX"}, {kText, kText, kInteger}, kStringType);
  registry.add({"SPLIT_INDEX"}, {kText, kInteger, kInteger}, kStringType,
               [](std::string& separator, Text text, int64_t code, int64_t index) {
                 append_latin1(separator, code);
                 return code < 1 || code > UINT8_MAX ? std::nullopt : split_index(text, separator, index);
               });
  registry.add({"LEFT"}, {kBytes, kInteger}, kBytesType,
               [](Text bytes, int64_t count) { return bytes.substr(0, std::max<int64_t>(count, 0)); });
}

void add_building(Registry& registry) {
  registry.add<concat>({"||", "CONCAT"}, {kText, kText.repeated()}, kStringType);
  registry.add<concat>({"||", "CONCAT"}, {kBytes, kBytes.repeated()}, kBytesType);
  registry.add<concat_separated>({"CONCAT_WS"}, {kText, kText.repeated()}, kStringType);
  registry.add<change_case<true>>({"UPPER"}, {kText}, kStringType);
  registry.add<change_case<false>>({"LOWER"}, {kText}, kStringType);
  registry.add<capitalise>({"INITCAP"}, {kText}, kStringType);
  registry.add<replace>({"REPLACE"}, {kText, kText, kText}, kStringType);
  registry.add<translate>({"TRANSLATE"}, {kText, kText, kText}, kStringType);
  registry.add<overlay>({"OVERLAY"}, {kText, kText, kInteger, kInteger}, kStringType);
  registry.add({"OVERLAY"}, {kText, kText, kInteger}, kStringType,
               [](std::string& out, Text text, Text replacement, int64_t start) {
                 overlay(out, text, replacement, start, count_characters(replacement));
               });
  registry.add<repeat>({"REPEAT"}, {kText, kInteger}, kStringType);
  registry.add<reverse>({"REVERSE"}, {kText}, kStringType);
  registry.add<pad<true>>({"LPAD"}, {kText, kInteger, kText}, kStringType);
  registry.add<pad<false>>({"RPAD"}, {kText, kInteger, kText}, kStringType);
  registry.add({"RPAD"}, {kBytes, kInteger, kBytes}, kBytesType,
               [](std::string& out, Text bytes, int64_t length, Text padding) {
                 check_string_size(length);
                 for (out = bytes; std::ssize(out) < length && !padding.empty();) out += padding;
                 return Text(out).substr(0, std::max<int64_t>(length, 0));
               });
  registry.add({"CHR"}, {kInteger}, kStringType, [](std::string& out, int64_t code) {
    if (code >= 0) append_latin1(out, code);
  });
  registry.add({"ELT"}, {kInteger, kText, kText.repeated()}, kStringType,
               [](int64_t position, RestOrNull choices) {
                 const bool exists =
                     position >= 1 && position <= std::ssize(choices) && !choices.is_null(position - 1);
                 return exists ? std::optional(choices.at<Text>(position - 1)) : std::nullopt;
               });
}

void add_searching(Registry& registry) {
  registry.add<count_characters>({"CHAR_LENGTH", "CHARACTER_LENGTH"}, {kText}, kIntType);
  registry.add<locate>({"POSITION", "LOCATE"}, {kText, kText, kInteger.or_else("1")}, kIntType);
  registry.add<instr>({"INSTR"}, {kText, kText, kInteger.or_else("1"), kInteger.or_else("1")}, kIntType);
  registry.add({"STARTSWITH"}, {kData, kData}, kBooleanType,
               [](Text text, Text part) { return text.starts_with(part); });
  registry.add({"ENDSWITH"}, {kData, kData}, kBooleanType,
               [](Text text, Text part) { return text.ends_with(part); });
  registry.add({"ASCII"}, {kText}, kIntType,
               [](Text text) { return text.empty() ? int8_t{0} : static_cast<int8_t>(text[0]); });
  registry.add<all_characters<is_letter>>({"IS_ALPHA"}, {kText}, kBooleanType);
  registry.add<all_characters<is_digit>>({"IS_DIGIT"}, {kText}, kBooleanType);
  registry.add({"IS_DECIMAL"}, {kText}, kBooleanType,
               [](RestOrNull text) { return is_decimal(text.at<Text>(0)); });
}

}  // namespace

void add_strings(Registry& registry) {
  add_cutting(registry);
  add_building(registry);
  add_searching(registry);
}

}  // namespace widen::expr
