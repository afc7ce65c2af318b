#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "connectors/mysql/connection.h"

namespace widen::mysql {

/// Converts one of MySQL's character sets to UTF-8. The mapping comes from the server, since MySQL's
/// differ from those of iconv and ICU: its latin1 has all 256 characters, for one.
class Charset {
 public:
  Charset(Connection& connection, const std::string& name);

  /// The result is `bytes` itself or lies in `scratch`. What has no Unicode character becomes '?'.
  std::string_view to_utf8(std::string_view bytes, std::string& scratch) const;

 private:
  enum class Encoding { Utf8, Utf16, Utf16LittleEndian, Utf32, Mapped };

  /// Passes one character.
  char32_t next(std::string_view& bytes) const;
  char32_t next_mapped(std::string_view& bytes) const;

  Encoding encoding_ = Encoding::Mapped;
  bool keeps_ascii_ = false;
  size_t longest_ = 1;
  std::array<char32_t, 256> single_{};
  /// By their bytes, as a big-endian number.
  absl::flat_hash_map<uint32_t, char32_t> longer_;
};

/// Loads each character set once.
class Charsets {
 public:
  /// The result lasts as long as this object.
  const Charset& get(Connection& connection, const std::string& name) {
    return loaded_.try_emplace(name, connection, name).first->second;
  }

 private:
  std::map<std::string, Charset> loaded_;
};

}  // namespace widen::mysql
