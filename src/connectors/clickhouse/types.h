#pragma once

#include <optional>
#include <string>

#include "data/time.h"
#include "data/type.h"

namespace widen::clickhouse {

/// What a server's columns assume.
struct Calendar {
  /// Of a DateTime without a zone of its own.
  std::string zone;
  /// Date32 and DateTime64 hold the years 1 to 9999. Older servers clamp what is outside 1900 to 2299.
  bool is_long = false;
};

/// A ClickHouse type that widen can write.
struct StoredType {
  /// For the Native format: without LowCardinality, which the server adds.
  std::string wire_name;
  bool nullable = false;
  /// The nearest type of widen's.
  Type type;
  /// The bytes of a value, or 0 for a string.
  size_t width = 0;
  /// Integers, decimals and times are all integers from `least` to `most`, with `scale` decimal places.
  int scale = 0;
  Int128 least = 0;
  Int128 most = 0;
  /// In which a time is shown.
  Zone zone;
};

/// The type of a new column. An instant is shown in `session_zone`.
std::string type_for(const Type& type, const Zone& session_zone);

std::optional<StoredType> parse_type(const std::string& name, const Calendar& calendar);

/// Whether `stored` holds values of `type` exactly, as long as it has the digits for them.
bool holds(const StoredType& stored, const Type& type);

/// Whether every value of `narrow`, NULL aside, is one of `wide`.
bool contains(const StoredType& wide, const StoredType& narrow);

}  // namespace widen::clickhouse
