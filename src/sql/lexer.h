#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/error.h"

namespace widen::sql {

struct Token {
  enum class Kind { Word, QuotedName, String, Bytes, Number, Symbol, End };

  Kind kind;
  /// Without quotes and escapes.
  std::string text;
  /// Where it lies in the input, in bytes.
  size_t begin = 0;
  size_t end = 0;
};

/// The text to parse: a whole file, or the value of one of its options.
struct Input {
  std::string_view text;
  Place origin;
  bool is_whole_file = true;

  Place place(size_t offset) const { return is_whole_file ? Place{origin.file, offset} : origin; }
};

/// Drops comments and harmless hints. The last token is End.
std::vector<Token> tokenize(const Input& input);

}  // namespace widen::sql
