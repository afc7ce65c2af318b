#include "sql/cursor.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>

#include "sql/parser.h"

namespace widen::sql {
namespace {

constexpr std::string_view kReserved[] = {"AND",      "AS",
                                          "BETWEEN",  "CASE",
                                          "CREATE",   "CROSS",
                                          "DISTINCT", "ELSE",
                                          "END",      "EXCEPT",
                                          "FETCH",    "FOR",
                                          "FROM",     "FULL",
                                          "GROUP",    "HAVING",
                                          "IN",       "INNER",
                                          "INSERT",   "INTERSECT",
                                          "IS",       "JOIN",
                                          "LEFT",     "LIKE",
                                          "LIMIT",    "MATCH_RECOGNIZE",
                                          "NATURAL",  "NOT",
                                          "OFFSET",   "ON",
                                          "OR",       "ORDER",
                                          "OUTER",    "QUALIFY",
                                          "RIGHT",    "SELECT",
                                          "SET",      "TABLESAMPLE",
                                          "THEN",     "UNION",
                                          "USING",    "WHEN",
                                          "WHERE",    "WINDOW",
                                          "WITH"};

bool is_keyword_or_symbol(const Token& token) {
  return token.kind == Token::Kind::Word || token.kind == Token::Kind::Symbol;
}

/// A string may be a password, so it is never quoted.
std::string describe(const Token& token) {
  if (token.kind == Token::Kind::End) return "the end of the text";
  if (token.kind == Token::Kind::String || token.kind == Token::Kind::Bytes) return "a string";
  return excerpt(token.text);
}

}  // namespace

const Token& Cursor::next() {
  const Token& token = peek();
  if (token.kind != Token::Kind::End) ++at_;
  return token;
}

std::string Cursor::keyword(size_t ahead) const {
  return is_keyword_or_symbol(peek(ahead)) ? absl::AsciiStrToUpper(peek(ahead).text) : "";
}

size_t Cursor::match(std::string_view phrase, size_t ahead) const {
  for (size_t count = 1;; ++count) {
    const Token& token = peek(ahead + count - 1);
    const std::string_view part = phrase.substr(0, phrase.find(' '));
    if (!is_keyword_or_symbol(token) || !absl::EqualsIgnoreCase(token.text, {part.data(), part.size()}))
      return 0;
    if (part.size() == phrase.size()) return count;
    phrase.remove_prefix(part.size() + 1);
  }
}

bool Cursor::at_reserved(size_t ahead) const { return std::ranges::count(kReserved, keyword(ahead)) > 0; }

bool Cursor::accept(std::string_view phrase) {
  const size_t count = match(phrase, 0);
  at_ += count;
  return count > 0;
}

std::string_view Cursor::accept_any(std::initializer_list<std::string_view> phrases) {
  for (const std::string_view phrase : phrases) {
    if (accept(phrase)) return phrase;
  }
  return "";
}

void Cursor::expect(std::string_view phrase) {
  if (!accept(phrase)) fail_expected(absl::ascii_isalpha(phrase[0]) ? std::string(phrase) : excerpt(phrase));
}

Name Cursor::name(std::string_view what) {
  if (!at_name()) fail_expected(what);
  const Place start = place();
  return {next().text, start};
}

Path Cursor::path(std::string_view what) {
  Path parts{name(what)};
  while (at(".") && !at("*", 1)) {
    next();
    parts.push_back(name("a name"));
    if (parts.size() > kMaxNesting) fail_too_deep(parts.back().place);
  }
  return parts;
}

std::string Cursor::string(std::string_view what) {
  if (!at(Token::Kind::String)) fail(fmt::format("expected {}", what), "Write it in single quotes.");
  return next().text;
}

int Cursor::integer(std::string_view what) {
  int value = 0;
  if (!at(Token::Kind::Number) || !absl::SimpleAtoi(peek().text, &value)) fail_expected(what);
  next();
  return value;
}

std::vector<Name> Cursor::column_list() {
  expect("(");
  std::vector<Name> names = list([](Cursor& in) { return in.name("a column's name"); });
  expect(")");
  return names;
}

std::string Cursor::text_until(std::string_view symbol) {
  const size_t begin = peek().begin;
  size_t end = begin;
  while (!at(symbol) && !at(";") && !at(Token::Kind::End)) end = next().end;
  return std::string(input_.text.substr(begin, end - begin));
}

void Cursor::refuse(std::span<const Refusal> refusals) const {
  for (const Refusal& refusal : refusals) {
    if (at(refusal.phrase)) fail(std::string(refusal.cause), std::string(refusal.fix));
  }
}

void Cursor::fail(const std::string& cause, const std::string& fix) const {
  throw UsageError(place(), cause, fix);
}

void Cursor::fail_expected(std::string_view what) const {
  const bool may_be_name =
      at_reserved() && (at(",", 1) || at(")", 1) || at(".", 1) || at("=", 1) || at("FROM", 1));
  fail(fmt::format("expected {}, found {}", what, describe(peek())),
       may_be_name ? fmt::format("If it is a name, write `{}`.", peek().text) : "");
}

Cursor::Nested::Nested(Cursor& cursor) : cursor_(cursor) {
  if (cursor.depth_ == kMaxNesting) fail_too_deep(cursor.place());
  ++cursor.depth_;
}

void fail_too_deep(const Place& place) {
  throw UsageError(place, fmt::format("this is nested more than {} levels deep", kMaxNesting),
                   "Move a part of it into a view, or group a long chain of operators with parentheses.");
}

}  // namespace widen::sql
