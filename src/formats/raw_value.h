#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "data/buffer.h"

namespace widen {

inline constexpr size_t kMaxRecordBytes = size_t{32} << 20;
/// These two bound the memory that a record of many tiny parts takes.
inline constexpr size_t kMaxRecordValues = 4'000'000;
inline constexpr size_t kMaxRowFields = 100'000;

enum class RawKind : uint8_t { Null, Boolean, Number, Text, Object, Array };

/// A value as a record spells it, with quotes and escapes removed. kPadding bytes after `text` can be read.
struct RawValue {
  std::string_view text;
  RawKind kind = RawKind::Null;
};

/// A copy of a record, followed by the line end and the padding that decoders need.
class PaddedRecord {
 public:
  std::string_view assign(std::string_view record) {
    bytes_.clear();
    bytes_.append(record);
    bytes_.push_back('\n');
    return {bytes_.data(), record.size()};
  }

 private:
  Buffer<char> bytes_;
};

/// Holds a value that is in no record, such as a message's offset. The results last until the next call.
class OwnedValue {
 public:
  const RawValue* set_text(std::string_view text);
  const RawValue* set_number(int64_t number);

 private:
  PaddedRecord text_;
  RawValue value_;
};

/// Makes a record a bad one. what() is the cause and the fix; the connector adds the position.
class Malformed : public std::runtime_error {
 public:
  explicit Malformed(const std::string& cause, std::string column = "")
      : std::runtime_error(cause), column_(std::move(column)) {}

  /// The column at fault, if it is one.
  const std::string& column() const { return column_; }

 private:
  std::string column_;
};

/// Throws Malformed for a record that is over the limit.
void check_record_size(size_t bytes);

[[noreturn]] void refuse_many_values();
[[noreturn]] void refuse_many_fields();

inline void check_field_count(size_t fields) {
  if (fields > kMaxRowFields) [[unlikely]] {
    refuse_many_fields();
  }
}

/// Throws Malformed for text that is not UTF-8.
void check_utf8(std::string_view text);

}  // namespace widen
