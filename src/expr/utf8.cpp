#include "expr/utf8.h"

#include <simdjson.h>

#include <algorithm>
#include <cstring>

namespace widen::expr {

bool is_utf8(std::string_view bytes) { return simdjson::validate_utf8(bytes); }

size_t find(std::string_view text, std::string_view part, size_t from) {
  if (part.empty()) return from;
  if (text.size() - from < part.size()) return std::string_view::npos;
  const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

int64_t count_characters(std::string_view text) { return std::ranges::count_if(text, starts_character); }

std::string_view first_characters(std::string_view text, int64_t count) {
  if (count >= std::ssize(text)) return text;
  size_t end = 0;
  while (end < text.size() && (!starts_character(text[end]) || count-- > 0)) ++end;
  return text.substr(0, end);
}

}  // namespace widen::expr
