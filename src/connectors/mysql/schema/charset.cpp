#include "connectors/mysql/schema/charset.h"

#include <fmt/core.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <initializer_list>

#include "connectors/mysql/binlog/bytes.h"

namespace widen::mysql {
namespace {

constexpr char32_t kUnknown = '?';

struct ByteRange {
  int first;
  int last;
};

/// A query for the bytes and the Unicode character of each sequence in `ranges` that is one character.
std::string mapping_query(const std::string& charset, std::initializer_list<ByteRange> ranges) {
  std::string code = "''";
  std::string tables;
  for (size_t i = 0; const ByteRange& range : ranges) {
    tables += fmt::format("{}(SELECT '{:02X}' AS b", i == 0 ? "" : ", ", range.first);
    for (int byte = range.first + 1; byte <= range.last; ++byte)
      tables += fmt::format(" UNION ALL SELECT '{:02X}'", byte);
    tables += fmt::format(") t{}", i);
    code += fmt::format(", t{}.b", i++);
  }
  const std::string bytes = fmt::format("UNHEX(CONCAT({}))", code);
  return fmt::format(
      "SELECT {0}, CAST(CONVERT({1} USING utf32) AS BINARY) FROM {2} WHERE LENGTH({1}) = {3} AND "
      "CHAR_LENGTH({1}) = 1",
      bytes, fmt::format("CONVERT({} USING {})", bytes, charset), tables, ranges.size());
}

bool is_ascii(std::string_view bytes) {
  uint64_t seen = 0;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) seen |= load<uint64_t>(bytes.data());
  for (const char byte : bytes) seen |= static_cast<uint8_t>(byte);
  return (seen & 0x8080808080808080) == 0;
}

/// Negative for bytes that are no character. MySQL lets surrogates into its UTF-8.
int32_t next_utf8(std::string_view& bytes) {
  size_t size = 0;
  UChar32 character = 0;
  U8_NEXT(bytes.data(), size, bytes.size(), character);
  bytes.remove_prefix(size);
  return character;
}

bool is_utf8(std::string_view bytes) {
  while (!bytes.empty()) {
    if (next_utf8(bytes) < 0) return false;
  }
  return true;
}

std::string_view pass(std::string_view& bytes, size_t size) {
  const std::string_view front = bytes.substr(0, size);
  bytes.remove_prefix(front.size());
  return front;
}

char32_t next_utf16(std::string_view& bytes, uint64_t (*number)(std::string_view)) {
  const uint64_t unit = number(pass(bytes, 2));
  if (!U16_IS_LEAD(unit) || !U16_IS_TRAIL(number(bytes.substr(0, 2)))) return unit;
  return U16_GET_SUPPLEMENTARY(unit, number(pass(bytes, 2)));
}

/// GB 18030 numbers the characters beyond 16 bits in order, from 90 30 81 30 on.
char32_t gb18030_supplementary(std::string_view bytes) {
  const auto digit = [&](size_t i, int zero) { return static_cast<uint8_t>(bytes[i]) - zero; };
  if (digit(0, 0x90) < 0) return kUnknown;
  return 0x10000 + ((digit(0, 0x90) * 10 + digit(1, '0')) * 126 + digit(2, 0x81)) * 10 + digit(3, '0');
}

}  // namespace

Charset::Charset(Connection& connection, const std::string& name) {
  if (name.starts_with("utf8") || name.empty() || name == "binary") {
    encoding_ = Encoding::Utf8;
    keeps_ascii_ = true;
  } else if (name.starts_with("utf") || name == "ucs2") {
    encoding_ = name == "utf32"     ? Encoding::Utf32
                : name == "utf16le" ? Encoding::Utf16LittleEndian
                                    : Encoding::Utf16;
  }
  if (encoding_ != Encoding::Mapped) return;

  const auto learn = [&](std::initializer_list<ByteRange> ranges) {
    connection.stream(mapping_query(name, ranges), [&](Connection::RowView row) {
      const auto code = static_cast<uint32_t>(big_endian(row[0]));
      (row[0].size() == 1 ? single_[code] : longer_[code]) = big_endian(row[1]);
    });
  };
  longest_ = std::stoul(
      connection.value("SELECT maxlen FROM information_schema.character_sets WHERE character_set_name = " +
                       connection.quote(name)));
  single_.fill(kUnknown);
  learn({{0x00, 0xFF}});
  if (longest_ >= 2) learn({{0x80, 0xFF}, {0x40, 0xFF}});
  if (longest_ == 3) learn({{0x8F, 0x8F}, {0xA1, 0xFE}, {0xA1, 0xFE}});
  if (longest_ == 4) learn({{0x81, 0x84}, {'0', '9'}, {0x81, 0xFE}, {'0', '9'}});
  keeps_ascii_ = true;
  for (char32_t c = 0; c < 0x80; ++c) keeps_ascii_ = keeps_ascii_ && single_[c] == c;
}

std::string_view Charset::to_utf8(std::string_view bytes, std::string& scratch) const {
  if (keeps_ascii_ && (is_ascii(bytes) || (encoding_ == Encoding::Utf8 && is_utf8(bytes)))) return bytes;
  scratch.resize(bytes.size() * U8_MAX_LENGTH);
  size_t size = 0;
  while (!bytes.empty()) {
    char32_t character = next(bytes);
    if (U_IS_SURROGATE(character) || character > 0x10FFFF) character = kUnknown;
    U8_APPEND_UNSAFE(scratch, size, character);
  }
  return {scratch.data(), size};
}

char32_t Charset::next(std::string_view& bytes) const {
  switch (encoding_) {
    case Encoding::Utf8:
      return next_utf8(bytes);
    case Encoding::Utf16:
      return next_utf16(bytes, big_endian);
    case Encoding::Utf16LittleEndian:
      return next_utf16(bytes, little_endian);
    case Encoding::Utf32:
      return big_endian(pass(bytes, 4));
    case Encoding::Mapped:
      break;
  }
  return next_mapped(bytes);
}

char32_t Charset::next_mapped(std::string_view& bytes) const {
  const auto first = static_cast<uint8_t>(bytes[0]);
  for (size_t size = 2; first >= 0x80 && size <= std::min(longest_, bytes.size()); ++size) {
    if (const auto found = longer_.find(big_endian(bytes.substr(0, size))); found != longer_.end()) {
      bytes.remove_prefix(size);
      return found->second;
    }
    if (size == 4) return gb18030_supplementary(pass(bytes, 4));
  }
  bytes.remove_prefix(1);
  return single_[first];
}

}  // namespace widen::mysql
