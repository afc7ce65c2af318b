#include "data/collation.h"

#include <absl/strings/ascii.h>
#include <unicode/normalizer2.h>
#include <unicode/unistr.h>

#include "data/error.h"

namespace widen {
namespace {

/// The breve of Cyrillic short I makes another letter, in MySQL's collations too.
bool is_accent(char16_t mark, char16_t letter) {
  const bool on_cyrillic = letter >= 0x400 && letter <= 0x4FF;
  return mark >= 0x300 && mark <= 0x36F && !(on_cyrillic && mark == 0x306);
}

void fold(std::string_view text, Collation collation, std::string& out) {
  icu::UnicodeString letters = icu::UnicodeString::fromUTF8(text);
  if (collation.ignores_case) letters.foldCase();
  if (collation.ignores_accents) {
    UErrorCode status = U_ZERO_ERROR;
    const icu::Normalizer2* decomposer = icu::Normalizer2::getNFDInstance(status);
    if (U_FAILURE(status) != 0) throw RunError(std::string("ICU lacks its data: ") + u_errorName(status));
    const icu::UnicodeString parts = decomposer->normalize(letters, status);
    letters.remove();
    for (int32_t i = 0; i < parts.length(); ++i) {
      if (i == 0 || !is_accent(parts[i], parts[i - 1])) letters.append(parts[i]);
    }
  }
  out.clear();
  letters.toUTF8String(out);
}

}  // namespace

Column collation_keys(const Column& strings, Collation collation) {
  Column keys(Physical::String);
  std::string folded;
  for (size_t row = 0; row < strings.size(); ++row) {
    std::string_view text = strings.text(row);
    if (collation.ignores_trailing_spaces) text = text.substr(0, text.find_last_not_of(' ') + 1);
    if (strings.is_null(row)) {
      keys.append_null();
    } else if (!std::ranges::all_of(text, absl::ascii_isascii)) {
      fold(text, collation, folded);
      keys.append_text(folded);
    } else if (collation.ignores_case) {
      std::ranges::transform(text, keys.append_uninitialised(text.size()), absl::ascii_tolower);
    } else {
      keys.append_text(text);
    }
  }
  return keys;
}

}  // namespace widen
