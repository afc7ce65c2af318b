#include "expr/utf8.h"

#include <simdjson.h>

#include <algorithm>

namespace widen::expr {

bool is_utf8(std::string_view bytes) { return simdjson::validate_utf8(bytes); }

int64_t count_characters(std::string_view text) { return std::ranges::count_if(text, starts_character); }

std::string_view first_characters(std::string_view text, int64_t count) {
  if (count >= std::ssize(text)) return text;
  size_t end = 0;
  while (end < text.size() && (!starts_character(text[end]) || count-- > 0)) ++end;
  return text.substr(0, end);
}

}  // namespace widen::expr
