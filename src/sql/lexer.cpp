#include "sql/lexer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace widen::sql {
namespace {

constexpr size_t kMaxTokens = 2'000'000;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::array<std::string_view, 7> kTwoCharacterSymbols{"<=", ">=", "<>", "!=", "||", "=>", "=="};
/// These only choose how Flink executes a join.
constexpr std::array<std::string_view, 6> kHarmlessHints{"BROADCAST", "SHUFFLE_HASH", "SHUFFLE_MERGE",
                                                         "NEST_LOOP", "MULTI_JOIN",   "LOOKUP"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii(char c) { return (c & 0x80) == 0; }

/// Letters of any script, but not the spaces and punctuation that documents put in pasted SQL.
bool is_letter(UChar32 c) {
  if (c < 0x80) return absl::ascii_isalpha(c) || c == '_' || c == '$';
  return c >= 0xC0 && (c < 0x2000 || c > 0x303F) && (c < 0xFE30 || c > 0xFF20);
}

class Lexer {
 public:
  explicit Lexer(const Input& input) : input_(input), text_(input.text) {}

  std::vector<Token> run() {
    check_encoding();
    if (text_.starts_with(kByteOrderMark)) at_ = kByteOrderMark.size();
    std::vector<Token> tokens;
    for (skip_blanks(); at_ < text_.size(); skip_blanks()) {
      const size_t begin = at_;
      if (tokens.size() == kMaxTokens) {
        fail(begin, fmt::format("the file has more than {} words and symbols", kMaxTokens),
             "Split it, or keep long lists of values in a table.");
      }
      tokens.push_back(token());
      tokens.back().begin = begin;
      tokens.back().end = at_;
    }
    const size_t end = tokens.empty() ? 0 : tokens.back().end;
    tokens.push_back({Token::Kind::End, "", end, end});
    return tokens;
  }

 private:
  [[noreturn]] void fail(size_t offset, const std::string& cause, const std::string& fix) const {
    throw UsageError(input_.place(offset), cause, fix);
  }

  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  std::string_view rest() const { return text_.substr(at_); }

  /// Moves `offset` past one character. Negative if the bytes are not UTF-8.
  UChar32 decode(size_t& offset) const {
    UChar32 character = 0;
    U8_NEXT(text_.data(), offset, text_.size(), character);
    return character;
  }

  void check_encoding() const {
    for (size_t offset = 0; offset < text_.size();) {
      const size_t begin = offset;
      if (decode(offset) <= 0) fail(begin, "the file is not UTF-8 text", "Save it as UTF-8.");
    }
  }

  void skip_blanks() {
    while (at_ < text_.size()) {
      if (absl::ascii_isspace(peek())) {
        ++at_;
      } else if (rest().starts_with("--")) {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else if (rest().starts_with("/*")) {
        const size_t close = text_.find("*/", at_ + 2);
        if (close == std::string_view::npos) fail(at_, "this comment never ends", "Close it with */.");
        if (peek(2) == '+') check_hints(close);
        at_ = close + 2;
      } else {
        return;
      }
    }
  }

  void check_hints(size_t close) {
    int depth = 0;
    for (at_ += 3; at_ < close;) {
      const size_t begin = at_;
      const Token part = token();
      if (part.kind == Token::Kind::Symbol) depth += int{part.text == "("} - int{part.text == ")"};
      if (part.kind == Token::Kind::Word && depth == 0) check_hint(absl::AsciiStrToUpper(part.text), begin);
      if (part.kind == Token::Kind::String && part.text == "retry-predicate") {
        fail(begin, "a missed lookup is not retried",
             "Remove the hint and FOR SYSTEM_TIME: a plain JOIN writes the fact again when its row arrives.");
      }
    }
  }

  void check_hint(const std::string& name, size_t offset) const {
    if (std::ranges::find(kHarmlessHints, name) != kHarmlessHints.end()) return;
    const char* fix = name == "OPTIONS"     ? "Move these options into the WITH clause of the table."
                      : name == "STATE_TTL" ? "Remove it: state is kept on disk, so that late changes count."
                                            : "Remove it.";
    fail(offset, fmt::format("the hint {} is not supported", name), fix);
  }

  Token token() {
    if (peek() == '\'') return {Token::Kind::String, quoted('\'')};
    if (peek() == '`') return quoted_name();
    if (absl::StartsWithIgnoreCase({rest().data(), rest().size()}, "u&'")) return unicode_string();
    if ((peek() == 'x' || peek() == 'X') && peek(1) == '\'') return bytes();
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    if (peek() == '"') {
      fail(at_, "double quotes have no meaning in Flink SQL",
           "Write 'text' for a string and `name` for a name.");
    }
    const size_t begin = at_;
    for (size_t next = at_; at_ < text_.size() && (is_letter(decode(next)) || is_digit(peek()));) at_ = next;
    if (at_ > begin) return {Token::Kind::Word, std::string(text_.substr(begin, at_ - begin))};
    return symbol();
  }

  Token symbol() {
    const size_t begin = at_;
    if (!is_ascii(peek())) {
      fail(begin, fmt::format("unexpected character U+{:04X}", decode(at_)),
           "Type it again as a plain ASCII space, quote, comma or bracket.");
    }
    const bool is_pair = std::ranges::count(kTwoCharacterSymbols, rest().substr(0, 2)) > 0;
    at_ += is_pair ? 2 : 1;
    return {Token::Kind::Symbol, std::string(text_.substr(begin, at_ - begin))};
  }

  /// A doubled quote stands for itself.
  std::string quoted(char quote) {
    const size_t begin = at_;
    std::string value;
    while (true) {
      const size_t close = text_.find(quote, at_ + 1);
      if (close == std::string_view::npos) {
        fail(begin, "this quote is never closed",
             fmt::format("Add the closing {0}. Inside, write {0}{0} for one.", quote));
      }
      value += text_.substr(at_ + 1, close - at_ - 1);
      at_ = close + 1;
      if (peek() != quote) return value;
      value += quote;
    }
  }

  Token quoted_name() {
    const size_t begin = at_;
    std::string name = quoted('`');
    if (name.empty()) fail(begin, "a name cannot be empty", "Write the name between the backticks.");
    return {Token::Kind::QuotedName, std::move(name)};
  }

  Token bytes() {
    const size_t begin = at_++;
    const std::string digits = quoted('\'');
    if (digits.size() % 2 != 0 || !std::ranges::all_of(digits, absl::ascii_isxdigit)) {
      fail(begin, "a binary literal needs two hexadecimal digits for each byte", "Write it like x'0AFF'.");
    }
    return {Token::Kind::Bytes, absl::HexStringToBytes(digits)};
  }

  Token unicode_string() {
    const size_t begin = at_;
    at_ += 2;
    const std::string escaped = quoted('\'');
    std::string value;
    for (std::string_view left = escaped; !left.empty();) {
      if (left[0] != '\\' || left.starts_with("\\\\")) {
        value += left[0];
        left.remove_prefix(left[0] == '\\' ? 2 : 1);
      } else if (!unescape(left, value)) {
        fail(begin, "this Unicode escape is not valid", R"(Write it like U&'\00E9' or U&'\+01F600'.)");
      }
    }
    return {Token::Kind::String, std::move(value)};
  }

  /// Moves `\XXXX` or `\+XXXXXX` from the start of `text` to `out`, as UTF-8.
  static bool unescape(std::string_view& text, std::string& out) {
    const bool is_long = text.starts_with("\\+");
    const size_t length = is_long ? 8 : 5;
    if (text.size() < length) return false;
    uint32_t code = 0;
    const char* end = text.data() + length;
    if (std::from_chars(text.data() + (is_long ? 2 : 1), end, code, 16).ptr != end) return false;
    if (code > 0x10FFFF || U_IS_SURROGATE(code)) return false;
    std::array<char, U8_MAX_LENGTH> encoded{};
    size_t size = 0;
    U8_APPEND_UNSAFE(encoded, size, code);
    out.append(encoded.data(), size);
    text.remove_prefix(length);
    return true;
  }

  Token number() {
    const size_t begin = at_;
    skip_digits();
    if (peek() == '.') {
      ++at_;
      skip_digits();
    }
    const size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
      at_ += 1 + sign;
      skip_digits();
    }
    return {Token::Kind::Number, std::string(text_.substr(begin, at_ - begin))};
  }

  void skip_digits() {
    while (is_digit(peek())) ++at_;
  }

  const Input& input_;
  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(const Input& input) { return Lexer(input).run(); }

}  // namespace widen::sql
