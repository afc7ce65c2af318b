#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace widen::mysql {

/// Compares keywords, or names of columns and indexes, ignoring case.
bool same_word(std::string_view a, std::string_view b);

/// An identifier in backticks.
std::string quote_name(std::string_view name);

/// The parts of a session's sql_mode that change how its statements split into tokens.
struct Quoting {
  bool ansi_quotes = false;
  bool backslash_escapes = true;
};

/// A cursor over a MySQL statement. It never fails: past the end, every token is empty. Comments are
/// skipped, except those that MySQL runs, such as /*!40000 ... */.
class Tokens {
 public:
  /// `sql` must outlive the cursor.
  explicit Tokens(std::string_view sql, Quoting quoting = {});

  bool done() const { return current_.kind == Kind::End; }
  /// Whether the next token is this keyword or symbol, without quotes.
  bool at(std::string_view word) const;
  bool at_any(std::initializer_list<std::string_view> words) const;
  bool at_quoted() const { return current_.kind == Kind::Quoted; }
  /// Passes the keywords, which are separated by spaces, if all of them come next.
  bool accept(std::string_view words);
  bool accept_any(std::initializer_list<std::string_view> phrases);

  /// Passes a token and returns it, without its quotes and escapes.
  std::string name();
  /// Passes "(a, b)" and returns the first token of each item. Empty if no parenthesis comes next.
  std::vector<std::string> list();
  /// Passes a token, or a parenthesis with all that is in it.
  void skip();
  /// Whether an item of a comma-separated list ends here.
  bool at_item_end() const { return done() || at(",") || at(")"); }

 private:
  enum class Kind { Bare, Quoted, End };
  struct Token {
    Kind kind = Kind::End;
    std::string text;
  };

  void advance();
  void skip_blanks();
  std::string read_quoted();

  std::string_view rest_;
  Quoting quoting_;
  bool in_live_comment_ = false;
  Token current_;
};

}  // namespace widen::mysql
