#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace widen {

using Int128 = __int128;
using UInt128 = unsigned __int128;

enum class TypeId : uint8_t {
  Null,  // of a bare NULL, until it is cast
  Boolean,
  TinyInt,
  SmallInt,
  Int,
  BigInt,
  Float,  // held as the double that equals it
  Double,
  Decimal,  // the unscaled integer
  String,   // valid UTF-8
  Bytes,
  Date,            // days since 1970-01-01
  Time,            // microseconds; MySQL's may be negative or longer than a day
  Timestamp,       // microseconds since 1970-01-01 00:00 on a wall clock
  TimestampLtz,    // microseconds since the epoch: an instant
  IntervalMonths,  // months
  IntervalMicros,  // microseconds
  Row,             // the text of a JSON object
};

/// How values lie in memory. Kernels are written once for each of these, not once for each type.
enum class Physical : uint8_t { Int64, Int128, Double, String };

/// Which differences join and group keys ignore. Only strings from MySQL ignore any.
struct Collation {
  bool ignores_case = false;
  bool ignores_accents = false;
  bool ignores_trailing_spaces = false;

  bool operator==(const Collation&) const = default;
};

inline constexpr int kMaxDecimalDigits = 38;
inline constexpr int kMaxInt64Digits = 18;
inline constexpr int kMaxFractionDigits = 6;

struct Field;

struct Type {
  TypeId id = TypeId::Null;
  /// A decimal's digits, or the digits of a time's fraction of a second.
  int precision = 0;
  int scale = 0;
  /// False only where a NULL cannot occur.
  bool nullable = true;
  /// The values are those of the unsigned MySQL integer of half this width (DECIMAL(20, 0) holds
  /// BIGINT UNSIGNED), so a target may store them as such.
  bool from_unsigned = false;
  Collation collation;
  std::shared_ptr<const std::vector<Field>> row_fields;

  static Type of(TypeId id, int precision = 0) { return {.id = id, .precision = precision}; }
  static Type decimal(int precision, int scale) { return {TypeId::Decimal, precision, scale}; }

  Physical physical() const;
  bool is_integer() const { return id >= TypeId::TinyInt && id <= TypeId::BigInt; }
  bool is_floating() const { return id == TypeId::Float || id == TypeId::Double; }
  bool is_numeric() const { return id >= TypeId::TinyInt && id <= TypeId::Decimal; }
  bool is_timestamp() const { return id == TypeId::Timestamp || id == TypeId::TimestampLtz; }
  /// Whether values mean the same in both: equal id, precision and scale.
  bool same_values(const Type& other) const;
  Type with_nullable(bool value) const;
  /// As in SQL, such as "DECIMAL(10, 2)".
  std::string name() const;
};

struct Field {
  std::string name;
  Type type;
};

using Schema = std::vector<Field>;

/// Whether an integer type holds `value`.
bool integer_fits(TypeId id, int64_t value);

}  // namespace widen
