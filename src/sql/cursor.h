#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/ast.h"
#include "sql/lexer.h"

namespace widen::sql {

/// SQL that is valid elsewhere but not here, recognised by how it starts.
struct Refusal {
  std::string_view phrase;
  std::string_view cause;
  std::string_view fix;
};

/// The parser's position among the tokens. A `phrase` is keywords and symbols separated by spaces,
/// such as "PRIMARY KEY (", and matches in any case.
class Cursor {
 public:
  explicit Cursor(Input input) : input_(std::move(input)), tokens_(tokenize(input_)) {}

  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  const Token& next();
  Place place() const { return input_.place(peek().begin); }
  /// The next token in upper case if it is a word or a symbol, else "".
  std::string keyword(size_t ahead = 0) const;

  bool at(std::string_view phrase, size_t ahead = 0) const { return match(phrase, ahead) > 0; }
  bool at(Token::Kind kind, size_t ahead = 0) const { return peek(ahead).kind == kind; }
  bool at_name(size_t ahead = 0) const {
    return at(Token::Kind::Word, ahead) || at(Token::Kind::QuotedName, ahead);
  }
  /// At a word that starts or continues a clause, and so names something only where a name must stand.
  bool at_reserved(size_t ahead = 0) const;

  bool accept(std::string_view phrase);
  /// The phrase that was there, or "".
  std::string_view accept_any(std::initializer_list<std::string_view> phrases);
  void expect(std::string_view phrase);

  // `what` completes "expected ...".
  Name name(std::string_view what);
  Path path(std::string_view what);
  std::string string(std::string_view what);
  int integer(std::string_view what);
  /// "(a, b)".
  std::vector<Name> column_list();
  /// The text as typed, up to `symbol` or the end of the statement.
  std::string text_until(std::string_view symbol);

  /// One or more items separated by commas.
  template <typename Parse>
  auto list(Parse parse) {
    std::vector<decltype(parse(*this))> items;
    do {
      items.push_back(parse(*this));
    } while (accept(","));
    return items;
  }

  /// Throws if one of `refusals` starts here.
  void refuse(std::span<const Refusal> refusals) const;
  [[noreturn]] void fail(const std::string& cause, const std::string& fix) const;
  [[noreturn]] void fail_expected(std::string_view what) const;

  /// One level of the parser's recursion, for as long as it lives.
  class Nested {
   public:
    explicit Nested(Cursor& cursor);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --cursor_.depth_; }

   private:
    Cursor& cursor_;
  };

 private:
  /// The number of tokens in `phrase`, or 0 if it is not there.
  size_t match(std::string_view phrase, size_t ahead) const;

  Input input_;
  std::vector<Token> tokens_;
  size_t at_ = 0;
  size_t depth_ = 0;
};

[[noreturn]] void fail_too_deep(const Place& place);

}  // namespace widen::sql
