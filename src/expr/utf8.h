#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// SQL counts a string's characters, not its bytes. All but is_utf8() expect valid text.
namespace widen::expr {

bool is_utf8(std::string_view bytes);

inline bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

/// Like std::string_view::find(), but in linear time whatever the input.
size_t find(std::string_view text, std::string_view part, size_t from = 0);

int64_t count_characters(std::string_view text);
/// The first `count` characters, or all that there are.
std::string_view first_characters(std::string_view text, int64_t count);
inline std::string_view skip_characters(std::string_view text, int64_t count) {
  return text.substr(first_characters(text, count).size());
}
/// Removes the first character of a text that is not empty, and returns it.
inline std::string_view pop_character(std::string_view& text) {
  const std::string_view first = first_characters(text, 1);
  text.remove_prefix(first.size());
  return first;
}

}  // namespace widen::expr
