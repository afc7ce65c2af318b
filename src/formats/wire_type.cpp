#include "formats/wire_type.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "data/decimal.h"
#include "data/time.h"

namespace widen {
namespace {

using Meaning = WireType::Meaning;

constexpr int kMillis = 3;
constexpr int kMicros = 6;
constexpr int kNanos = 9;
/// 10000-01-01, in seconds since 1970.
constexpr int64_t kEndOfTime = 253'402'300'800;
/// MySQL's widest DECIMAL takes 28 bytes and has a scale of 30; PostgreSQL's are wider.
constexpr size_t kMaxDecimalBytes = 512;
constexpr int kMaxScale = 1000;

std::optional<int64_t> whole_number(const RawValue& value) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(value.text.begin(), value.text.end(), number);
  if (value.kind != RawKind::Number || error != std::errc() || end != value.text.end()) return std::nullopt;
  return number;
}

int scale_in(const JsonNode& node) {
  const int64_t scale = node.integer();
  if (scale < -kMaxScale || scale > kMaxScale)
    throw Malformed(fmt::format("{} is no scale of a decimal", scale));
  return static_cast<int>(scale);
}

bool expand_time(int64_t count, WireType wire, std::string& out) {
  const Int128 exact = wire.meaning == Meaning::Days ? Int128{count} * kMicrosPerDay
                       : wire.scale == kNanos        ? floor_div(count, 1000)
                                                     : count * kPowersOfTen[kMicros - wire.scale];
  if (exact <= -kEndOfTime * kMicrosPerSecond || exact >= kEndOfTime * kMicrosPerSecond) return false;
  const auto micros = static_cast<int64_t>(exact);
  const int precision = std::min(wire.scale, kMicros);
  if (wire.meaning == Meaning::Days) {
    format_date(count, out);
  } else if (wire.meaning == Meaning::TimeOfDay) {
    format_time(micros, precision, out);
  } else {
    format_timestamp(micros, precision, out);
  }
  if (wire.meaning == Meaning::Instant) out += 'Z';
  return true;
}

/// Appends the decimal digits of a big-endian number, by long division, so that it may be of any length.
void append_digits(std::string number, size_t at_least, std::string& out) {
  const auto start = static_cast<ptrdiff_t>(out.size());
  for (size_t count = 0; count < at_least || number.find_first_not_of('\0') != std::string::npos; ++count) {
    unsigned remainder = 0;
    for (char& byte : number) {
      remainder = remainder << 8 | static_cast<uint8_t>(byte);
      byte = static_cast<char>(remainder / 10);
      remainder %= 10;
    }
    out += static_cast<char>('0' + remainder);
  }
  std::reverse(out.begin() + start, out.end());
}

bool expand_decimal(const RawValue& value, int scale, std::string& out) {
  auto bytes = value.kind == RawKind::Text ? decode_base64(value.text) : std::nullopt;
  if (!bytes || bytes->empty() || bytes->size() > kMaxDecimalBytes) return false;
  if (static_cast<int8_t>(bytes->front()) < 0) {
    out += '-';
    unsigned carry = 1;
    for (auto byte = bytes->rbegin(); byte != bytes->rend(); ++byte, carry >>= 8) {
      carry += static_cast<uint8_t>(~*byte);
      *byte = static_cast<char>(carry);
    }
  }
  append_digits(std::move(*bytes), std::max(scale, 0) + 1, out);
  if (scale > 0) out.insert(out.end() - scale, '.');
  if (scale < 0) out.append(-scale, '0');
  return true;
}

/// Base64 of up to 6 bytes.
std::optional<int64_t> short_decimal(std::string_view text) {
  static constexpr auto kSixBits = [] {
    constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<uint8_t, 256> values{};
    values.fill(UINT8_MAX);
    for (size_t i = 0; i < kAlphabet.size(); ++i) values[kAlphabet[i]] = static_cast<uint8_t>(i);
    return values;
  }();
  if (text.size() != 4 && text.size() != 8) return std::nullopt;
  text.remove_suffix(text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0);
  uint64_t bits = 0;
  for (const char c : text) {
    if (kSixBits[static_cast<uint8_t>(c)] == UINT8_MAX) return std::nullopt;
    bits = bits << 6 | kSixBits[static_cast<uint8_t>(c)];
  }
  const size_t count = 6 * text.size();
  return static_cast<int64_t>(bits << (64 - count)) >> (64 - count / 8 * 8);
}

bool expand_unsigned(const RawValue& value, std::string& out) {
  const auto number = whole_number(value);
  if (!number || *number >= 0) return false;
  format_decimal(static_cast<uint64_t>(*number), 0, out);
  return true;
}

bool expand_bits(const RawValue& value, const Type& type, std::string& out) {
  auto bytes = value.kind == RawKind::Text ? decode_base64(value.text) : std::nullopt;
  if (!bytes || bytes->size() > kMaxDecimalBytes) return false;
  std::ranges::reverse(*bytes);
  if (type.id == TypeId::Bytes) {
    out = std::move(*bytes);
  } else {
    append_digits(std::move(*bytes), 1, out);
  }
  return true;
}

/// As MySQL stores it: the SRID in four bytes, then the WKB.
bool expand_geometry(const JsonNode& geometry, std::string& out) {
  const auto wkb = decode_base64(geometry["wkb"].text);
  if (!wkb) return false;
  out.resize(sizeof(uint32_t));
  store(out.data(), static_cast<uint32_t>(geometry["srid"].is_null() ? 0 : geometry["srid"].integer()));
  out += *wkb;
  return true;
}

/// Debezium counts milliseconds up to DATETIME(3) and microseconds above, but users often declare another
/// precision than the source's.
int infer_timestamp_scale(int64_t count, const Type& type) {
  constexpr int64_t kMostMillis = kEndOfTime * 1000;
  // As milliseconds these are the years 1973 to 2128; as microseconds, the first two months of 1970.
  constexpr int64_t kFirstLikelyMillis = 100'000'000'000;
  constexpr int64_t kLastLikelyMillis = 5'000'000'000'000;
  if (count >= kMostMillis * 1000 || count <= -kMostMillis * 1000) return kNanos;
  if (count >= kMostMillis || count <= -kMostMillis) return kMicros;
  if (type.precision <= kMillis) return kMillis;
  if (count < kFirstLikelyMillis || count > kLastLikelyMillis) return kMicros;
  throw Malformed(fmt::format(
      "{} looks like milliseconds, but Debezium counts microseconds for a {}. Declare the column as "
      "TIMESTAMP(3), or let Debezium send its schema",
      count, type.name()));
}

bool is_base64_decimal(const RawValue& value, const Type& type, const Format& format) {
  if (format.decimals != DecimalHandling::Unknown) return format.decimals == DecimalHandling::Base64;
  if (type.id != TypeId::Decimal || value.text.empty() || !decode_base64(value.text)) return false;
  const bool is_number = parse_decimal(value.text, kMaxDecimalDigits, 0).has_value();
  throw Malformed(fmt::format(
      "{} {} Debezium's base64. Set '{}decimal-handling' to the connector's decimal.handling.mode: "
      "'precise' (its default), 'string' or 'double'",
      excerpt(value.text), is_number ? "may be a number or" : "is no number, but may be", format.prefix));
}

}  // namespace

Sign sign_of(const Field& column, const Format& format) {
  if (format.unsigned_columns) return format.is_unsigned(column.name) ? Sign::Unsigned : Sign::Signed;
  return column.type.same_values(Type::decimal(20, 0)) ? Sign::Unknown : Sign::Signed;
}

bool has_wrapped(const RawValue& value, Sign sign, const Format& format) {
  const int64_t number = sign == Sign::Signed ? 0 : whole_number(value).value_or(0);
  if (number >= 0 || sign == Sign::Unsigned) return number < 0;
  throw Malformed(fmt::format(
      "{} may be that number, or Debezium's way to write the BIGINT UNSIGNED {}. Set '{}unsigned-columns' to "
      "the columns that are unsigned at the source, or to '' if none is",
      number, static_cast<uint64_t>(number), format.prefix));
}

WireType wire_type_of(const JsonNode& field_schema) {
  static const std::map<std::string_view, WireType> kByName = {
      {"io.debezium.time.Year", {Meaning::Year}},
      {"io.debezium.time.Date", {Meaning::Days}},
      {"io.debezium.time.Time", {Meaning::TimeOfDay, kMillis}},
      {"io.debezium.time.MicroTime", {Meaning::TimeOfDay, kMicros}},
      {"io.debezium.time.NanoTime", {Meaning::TimeOfDay, kNanos}},
      {"io.debezium.time.Timestamp", {Meaning::WallClock, kMillis}},
      {"io.debezium.time.MicroTimestamp", {Meaning::WallClock, kMicros}},
      {"io.debezium.time.NanoTimestamp", {Meaning::WallClock, kNanos}},
      {"io.debezium.data.VariableScaleDecimal", {Meaning::VariableDecimal}},
      {"io.debezium.data.Bits", {Meaning::Bits}},
      {"io.debezium.data.geometry.Geometry", {Meaning::Geometry}},
      {"io.debezium.data.geometry.Point", {Meaning::Geometry}},
      {"org.apache.kafka.connect.data.Date", {Meaning::Days}},
      {"org.apache.kafka.connect.data.Time", {Meaning::TimeOfDay, kMillis}},
      {"org.apache.kafka.connect.data.Timestamp", {Meaning::WallClock, kMillis}},
  };
  const std::string_view name = field_schema["name"].text;
  if (name == "org.apache.kafka.connect.data.Decimal") {
    return {Meaning::Decimal, scale_in(field_schema["parameters"]["scale"])};
  }
  if (name.empty() && field_schema["type"].text == "int64") {
    // It is there with Debezium's column.propagate.source.type.
    const std::string_view type = field_schema["parameters"]["__debezium.source.column.type"].text;
    if (type.empty()) return {Meaning::Int64};
    return {type.find("UNSIGNED") != std::string_view::npos ? Meaning::Unsigned : Meaning::Plain};
  }
  const auto found = kByName.find(name);
  return found == kByName.end() ? WireType{} : found->second;
}

WireType infer_wire_type(const RawValue& value, const Type& type, const Format& format) {
  if (const auto count = whole_number(value)) {
    if (type.id == TypeId::Date) return {Meaning::Days};
    if (type.id == TypeId::Time) return {Meaning::TimeOfDay, kMicros};
    if (type.is_timestamp()) return {Meaning::WallClock, infer_timestamp_scale(*count, type)};
  }
  if (value.kind == RawKind::Object)
    return {type.is_numeric() ? Meaning::VariableDecimal : Meaning::Geometry};
  if (value.kind == RawKind::Text && type.is_numeric() && is_base64_decimal(value, type, format)) {
    if (type.is_floating()) {
      throw Malformed("base64 does not say where the point is. Declare the column as the source's DECIMAL");
    }
    return {Meaning::Decimal, type.scale};
  }
  return {};
}

std::optional<int64_t> direct_value(const RawValue& value, WireType wire, const Type& type) {
  if (wire.meaning == Meaning::Decimal) {
    const bool is_alike =
        type.id == TypeId::Decimal && type.scale == wire.scale && value.kind == RawKind::Text;
    const auto unscaled = is_alike ? short_decimal(value.text) : std::nullopt;
    return unscaled && std::abs(*unscaled) < kPowersOfTen[type.precision] ? unscaled : std::nullopt;
  }
  const bool is_date = wire.meaning == Meaning::Days && type.id == TypeId::Date;
  const bool is_time =
      wire.meaning == Meaning::WallClock && type.id == TypeId::Timestamp && wire.scale <= kMicros;
  const int64_t count = is_date || is_time ? whole_number(value).value_or(-1) : -1;
  if (count < 0) return std::nullopt;
  const Int128 micros = count * (is_date ? Int128{kMicrosPerDay} : kPowersOfTen[kMicros - wire.scale]);
  if (micros >= kEndOfTime * kMicrosPerSecond) return std::nullopt;
  const auto exact = static_cast<int64_t>(micros);
  if (is_date) return count;
  return exact % static_cast<int64_t>(kPowersOfTen[kMicros - type.precision]) == 0 ? std::optional(exact)
                                                                                   : std::nullopt;
}

bool expand(const RawValue& value, WireType wire, const Type& type, std::string& out) {
  out.clear();
  const auto* object = value.kind == RawKind::Object ? static_cast<const JsonNode*>(&value) : nullptr;
  switch (wire.meaning) {
    case Meaning::Plain:
    case Meaning::Unknown:
    case Meaning::Int64:
      return false;
    case Meaning::Unsigned:
      return expand_unsigned(value, out);
    case Meaning::Year:
      if (value.text == "1900") out += '0';
      return !out.empty();
    case Meaning::Decimal:
      return expand_decimal(value, wire.scale, out);
    case Meaning::VariableDecimal:
      return object != nullptr && !(*object)["scale"].is_null() &&
             expand_decimal((*object)["value"], scale_in((*object)["scale"]), out);
    case Meaning::Bits:
      return expand_bits(value, type, out);
    case Meaning::Geometry:
      return object != nullptr && type.id == TypeId::Bytes && !(*object)["wkb"].is_null() &&
             expand_geometry(*object, out);
    default:
      // A numeric column gets the count itself, as in Flink.
      const auto count = type.is_numeric() ? std::nullopt : whole_number(value);
      return count && expand_time(*count, wire, out);
  }
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string bytes;
  // Abseil would also take spaces, missing padding, and a point as padding.
  if (text.size() % 4 != 0 || text.find_first_of(". ") != std::string_view::npos ||
      !absl::Base64Unescape({text.data(), text.size()}, &bytes)) {
    return std::nullopt;
  }
  return bytes;
}

}  // namespace widen
