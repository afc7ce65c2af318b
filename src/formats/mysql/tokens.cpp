#include "formats/mysql/tokens.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <utility>

namespace widen::mysql {
namespace {

bool is_word_byte(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '$' || !absl::ascii_isascii(c);
}

void skip_past(std::string_view& text, std::string_view end) {
  const size_t found = text.find(end);
  text.remove_prefix(found == std::string_view::npos ? text.size() : found + end.size());
}

char unescape(char c) {
  constexpr std::string_view kLetters = "0bnrtZ";
  const size_t found = kLetters.find(c);
  return found == std::string_view::npos ? c : "\0\b\n\r\t\x1a"[found];
}

}  // namespace

bool same_word(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, absl::ascii_tolower, absl::ascii_tolower);
}

Tokens::Tokens(std::string_view sql, Quoting quoting) : rest_(sql), quoting_(quoting) { advance(); }

bool Tokens::at(std::string_view word) const {
  return current_.kind == Kind::Bare && same_word(current_.text, word);
}

bool Tokens::at_any(std::initializer_list<std::string_view> words) const {
  return std::ranges::any_of(words, [&](std::string_view word) { return at(word); });
}

bool Tokens::accept(std::string_view words) {
  if (!at(words.substr(0, words.find(' ')))) return false;
  Tokens ahead = *this;
  for (; !words.empty(); skip_past(words, " ")) {
    if (!ahead.at(words.substr(0, words.find(' ')))) return false;
    ahead.advance();
  }
  *this = std::move(ahead);
  return true;
}

bool Tokens::accept_any(std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return accept(phrase); });
}

std::string Tokens::name() {
  std::string text = std::move(current_.text);
  advance();
  return text;
}

std::vector<std::string> Tokens::list() {
  std::vector<std::string> items;
  if (!accept("(")) return items;
  do {
    if (!at("(")) items.push_back(name());
    while (!at_item_end()) skip();
  } while (accept(","));
  accept(")");
  return items;
}

void Tokens::skip() {
  int depth = 0;
  do {
    depth += at("(") ? 1 : at(")") ? -1 : 0;
    advance();
  } while (depth > 0 && !done());
}

void Tokens::advance() {
  skip_blanks();
  if (rest_.empty()) {
    current_ = {};
  } else if (rest_[0] == '`' || rest_[0] == '"' || rest_[0] == '\'') {
    current_ = {Kind::Quoted, read_quoted()};
  } else {
    const size_t size = std::max<size_t>(1, std::ranges::find_if_not(rest_, is_word_byte) - rest_.begin());
    current_ = {Kind::Bare, std::string(rest_.substr(0, size))};
    rest_.remove_prefix(size);
  }
}

void Tokens::skip_blanks() {
  while (!rest_.empty()) {
    if (absl::ascii_isspace(rest_[0])) {
      rest_.remove_prefix(1);
    } else if (rest_[0] == '#' ||
               (rest_.starts_with("--") && (rest_.size() == 2 || absl::ascii_isspace(rest_[2])))) {
      skip_past(rest_, "\n");
    } else if (rest_.starts_with("/*!") || rest_.starts_with("/*M!")) {
      // The server logs the ones that it did not run as plain comments.
      skip_past(rest_, "!");
      while (!rest_.empty() && absl::ascii_isdigit(rest_[0])) rest_.remove_prefix(1);
      in_live_comment_ = true;
    } else if (rest_.starts_with("/*")) {
      rest_.remove_prefix(2);
      skip_past(rest_, "*/");
    } else if (in_live_comment_ && rest_.starts_with("*/")) {
      rest_.remove_prefix(2);
      in_live_comment_ = false;
    } else {
      return;
    }
  }
}

std::string Tokens::read_quoted() {
  const char quote = rest_[0];
  const bool is_string = quote == '\'' || (quote == '"' && !quoting_.ansi_quotes);
  std::string text;
  size_t i = 1;
  for (; i < rest_.size(); ++i) {
    const bool has_next = i + 1 < rest_.size();
    if (rest_[i] == '\\' && is_string && quoting_.backslash_escapes && has_next) {
      text += unescape(rest_[++i]);
    } else if (rest_[i] != quote) {
      text += rest_[i];
    } else if (has_next && rest_[i + 1] == quote) {
      text += rest_[++i];
    } else {
      break;
    }
  }
  rest_.remove_prefix(std::min(i + 1, rest_.size()));
  return text;
}

std::string quote_name(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + "`";
}

}  // namespace widen::mysql
