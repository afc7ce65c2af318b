#include "data/percent_encoding.h"

#include <re2/re2.h>

namespace widen {

std::string percent_decoded(std::string_view text) {
  static const RE2 kEscape("%([0-9a-fA-F]{2})");
  std::string decoded;
  for (re2::StringPiece rest(text.data(), text.size()); !rest.empty();) {
    unsigned byte = 0;
    if (!RE2::Consume(&rest, kEscape, RE2::Hex(&byte))) {
      byte = static_cast<unsigned char>(rest[0]);
      rest.remove_prefix(1);
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

}  // namespace widen
