#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "data/type.h"
#include "formats/format.h"
#include "formats/json_parser.h"

namespace widen {

/// What a value means where its JSON does not show it: Debezium's encodings, and metadata times.
struct WireType {
  enum class Meaning : uint8_t {
    /// The value is what it looks like.
    Plain,
    /// It is from a Debezium message without a schema.
    Unknown,
    /// A BIGINT or a BIGINT UNSIGNED.
    Int64,
    /// A BIGINT UNSIGNED, whose upper half is negative.
    Unsigned,
    /// MySQL's YEAR, whose 0000 comes from the binlog as 1900.
    Year,
    Days,
    TimeOfDay,
    WallClock,
    Instant,
    /// Base64 of a big-endian integer in two's complement.
    Decimal,
    /// An object with such a "value" and its "scale".
    VariableDecimal,
    /// Base64 of little-endian bits.
    Bits,
    /// An object with "wkb" and "srid".
    Geometry,
  };

  Meaning meaning = Meaning::Plain;
  /// The digits after the point, of a decimal or of a time's seconds.
  int scale = 0;

  static constexpr WireType epoch_millis() { return {Meaning::Instant, 3}; }
  static constexpr WireType epoch_seconds() { return {Meaning::Instant, 0}; }
};

/// Of a column's integers at the source.
enum class Sign : uint8_t { Signed, Unsigned, Unknown };

/// It is Unknown for a DECIMAL(20, 0), the usual type for a BIGINT UNSIGNED, until the user has said.
Sign sign_of(const Field& column, const Format& format);

/// Whether `value` stands for the upper half of a BIGINT UNSIGNED. Throws Malformed if it may.
bool has_wrapped(const RawValue& value, Sign sign, const Format& format);

/// From the description of one field in a Kafka Connect schema.
WireType wire_type_of(const JsonNode& field_schema);

/// For a value without a schema: what Debezium's defaults make of a column of this type. Throws Malformed
/// where the value has two likely meanings.
WireType infer_wire_type(const RawValue& value, const Type& type, const Format& format);

/// The value as a column of this type holds it, where that takes no rounding and no text in between.
std::optional<int64_t> direct_value(const RawValue& value, WireType wire, const Type& type);

/// Replaces `out` by the SQL text of the value, or by its bytes for a BYTES column. False if the value
/// is not in that encoding.
bool expand(const RawValue& value, WireType wire, const Type& type, std::string& out);

std::optional<std::string> decode_base64(std::string_view text);

}  // namespace widen
