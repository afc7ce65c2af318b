#include "connectors/mysql/binlog/json.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <iterator>

#include "connectors/mysql/binlog/bytes.h"
#include "connectors/mysql/binlog/rows.h"
#include "connectors/mysql/binlog/values.h"
#include "data/time.h"

namespace widen::mysql {
namespace {

enum class JsonType : uint8_t {
  SmallObject,
  LargeObject,
  SmallArray,
  LargeArray,
  Literal,
  Int16,
  UInt16,
  Int32,
  UInt32,
  Int64,
  UInt64,
  Double,
  String,
  /// A value of some SQL type.
  Opaque = 15,
};
using enum JsonType;

/// MySQL itself refuses more than 100 levels.
constexpr int kMostLevels = 200;

/// Bytes that follow their count, which has seven bits to a byte.
std::string_view counted_bytes(ByteReader& in) {
  uint64_t size = 0;
  for (int shift = 0; shift < 35; shift += 7) {
    const uint8_t byte = in.byte();
    size |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return in.bytes(size);
  }
  throw_damaged();
}

ByteReader reader_at(std::string_view container, size_t offset) {
  ByteReader in(container);
  in.bytes(offset);
  return in;
}

class Printer {
 public:
  Printer(size_t size, bool marks_whole_doubles, std::string& out)
      : unread_(size), marks_whole_doubles_(marks_whole_doubles), out_(out) {}

  void value(JsonType type, ByteReader in, int level) {
    if (type <= LargeArray) {
      container(type, in.rest(), level);
    } else if (type == Literal) {
      const uint8_t which = in.byte();
      out_ += which == 0 ? "null" : which == 1 ? "true" : "false";
    } else if (type <= UInt64) {
      const std::string_view bytes = in.bytes(type <= UInt16 ? 2 : type <= UInt32 ? 4 : 8);
      const bool is_signed = type == Int16 || type == Int32 || type == Int64;
      out_ += is_signed ? std::to_string(signed_little_endian(bytes)) : std::to_string(little_endian(bytes));
    } else if (type == Double) {
      number(load<double>(in.bytes(8).data()));
    } else if (type == String) {
      string(once(counted_bytes(in)));
    } else if (type == Opaque) {
      const auto field_type = static_cast<FieldType>(in.byte());
      opaque(field_type, once(counted_bytes(in)));
    } else {
      throw_damaged();
    }
  }

 private:
  /// Damaged offsets may lead to one part again and again, and so to a text of any length.
  std::string_view once(std::string_view part) {
    if (part.size() > unread_) throw_damaged();
    unread_ -= part.size();
    return part;
  }

  /// A count and a size, then an entry for each key, then one for each value. Entries hold offsets from
  /// the container's start, or a small value itself.
  void container(JsonType type, std::string_view bytes, int level) {
    if (level > kMostLevels) throw_damaged();
    const bool is_object = type <= LargeObject;
    const size_t width = type == LargeObject || type == LargeArray ? 4 : 2;
    ByteReader values(bytes);
    const size_t count = values.number(width);
    values.bytes(width);
    ByteReader keys(values.bytes(is_object ? count * (width + 2) : 0));

    out_ += is_object ? '{' : '[';
    for (size_t i = 0; i < count; ++i) {
      if (i > 0) out_ += ", ";
      if (is_object) {
        ByteReader key = reader_at(bytes, keys.number(width));
        string(once(key.bytes(keys.number(2))));
        out_ += ": ";
      }
      const auto inner = static_cast<JsonType>(values.byte());
      const std::string_view entry = once(values.bytes(width));
      const bool is_inline = inner >= Literal && inner <= (width == 4 ? UInt32 : UInt16);
      value(inner, is_inline ? ByteReader(entry) : reader_at(bytes, little_endian(entry)), level + 1);
    }
    out_ += is_object ? '}' : ']';
  }

  void string(std::string_view text) {
    constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
    constexpr std::string_view kLetters = "\"\\bfnrt";
    out_ += '"';
    for (const char c : text) {
      if (static_cast<uint8_t>(c) >= ' ' && c != '"' && c != '\\') {
        out_ += c;
      } else if (const size_t found = kEscaped.find(c); found != std::string_view::npos) {
        out_.append("\\").push_back(kLetters[found]);
      } else {
        fmt::format_to(std::back_inserter(out_), "\\u{:04x}", static_cast<int>(c));
      }
    }
    out_ += '"';
  }

  /// The shortest digits that are exact, with an exponent only for what is very large or very small.
  void number(double value) {
    constexpr int kMostPlainDigits = 15;
    std::array<char, 64> buffer{};
    const auto print = [&](std::chars_format format) {
      return std::string_view(buffer.data(),
                              std::to_chars(buffer.begin(), buffer.end() - 1, value, format).ptr);
    };
    const std::string_view scientific = print(std::chars_format::scientific);
    const size_t e = scientific.find('e');
    const int exponent = e == std::string_view::npos ? 0 : std::atoi(&scientific[e + 1]);
    const bool is_whole = value == std::trunc(value);
    if (exponent < -kMostPlainDigits || (exponent >= kMostPlainDigits && is_whole)) {
      out_.append(scientific, 0, e + 1).append(std::to_string(exponent));
    } else {
      out_.append(print(std::chars_format::fixed)).append(is_whole && marks_whole_doubles_ ? ".0" : "");
    }
  }

  void opaque(FieldType type, std::string_view bytes) {
    ByteReader in(bytes);
    if (type == FieldType::Decimal) {
      const int precision = in.byte();
      const int scale = in.byte();
      format_binary_decimal(in.bytes(decimal_size(precision, scale)), precision, scale, out_);
    } else if (type == FieldType::OldTimestamp ||
               (type >= FieldType::Date && type <= FieldType::OldDateTime)) {
      time(type, static_cast<int64_t>(in.number(8)));
    } else {
      constexpr size_t kLineSize = 76;
      const std::string encoded = absl::Base64Escape({bytes.data(), bytes.size()});
      out_ += fmt::format("\"base64:type{}:", static_cast<int>(type));
      for (size_t i = 0; i < encoded.size(); i += kLineSize)
        out_.append(i == 0 ? "" : "\\n").append(encoded, i, kLineSize);
      out_ += '"';
    }
  }

  void time(FieldType type, int64_t packed) {
    const uint64_t magnitude = packed < 0 ? -static_cast<uint64_t>(packed) : packed;
    const PackedTime time{magnitude >> 24};
    const auto fraction = static_cast<int64_t>(magnitude & 0xFFFFFF);
    out_ += packed < 0 ? "\"-" : "\"";
    if (type == FieldType::OldTime) {
      format_time(time.seconds() * kMicrosPerSecond + fraction, kMaxFractionDigits, out_);
    } else {
      out_ += fmt::format("{:04}-{:02}-{:02}", time.year(), time.month(), time.day());
      if (type != FieldType::Date) {
        format_time(time.seconds_of_day() * kMicrosPerSecond + fraction, kMaxFractionDigits, out_ += ' ');
      }
    }
    out_ += '"';
  }

  size_t unread_;
  bool marks_whole_doubles_;
  std::string& out_;
};

}  // namespace

void format_json(std::string_view bytes, bool marks_whole_doubles, std::string& out) {
  if (bytes.empty()) {  // what a NOT NULL column gets when it is given nothing
    out += "null";
    return;
  }
  ByteReader in(bytes);
  const auto type = static_cast<JsonType>(in.byte());
  Printer(bytes.size(), marks_whole_doubles, out).value(type, in, 0);
}

}  // namespace widen::mysql
