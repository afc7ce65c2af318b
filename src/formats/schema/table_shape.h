#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "data/changes.h"
#include "data/type.h"
#include "formats/format.h"
#include "formats/json_parser.h"

// What single messages of a changelog say about their table.
namespace widen {

namespace mysql {
struct ColumnDefinition;
}

/// When a change was made.
struct Moment {
  /// In microseconds. It is not the source's order, since MySQL logs when a statement began.
  int64_t committed = 0;
  /// When its producer read it, in milliseconds, and a number that rises within one of those.
  int64_t sent = 0;
  int64_t sequence = 0;

  int64_t commit_time() const { return committed == 0 ? kNoCommitTime : committed; }
  bool is_before(const Moment& other) const {
    return std::tie(sent, sequence) < std::tie(other.sent, other.sequence);
  }
};

/// What the rows from before a column was added have in it.
struct ColumnDefault {
  enum class Kind { Unstated, Stated, Computed };

  Kind kind = Kind::Unstated;
  /// As SQL text, in UTC. Nothing for NULL.
  std::optional<std::string> text;

  bool operator==(const ColumnDefault&) const = default;
};

struct ColumnShape {
  std::string name;
  Type type;
  ColumnDefault default_value;
};

struct TableShape {
  std::vector<ColumnShape> columns;
  std::vector<std::string> key;
};

/// These throw Malformed.
TableShape canal_shape(const JsonNode& message);
/// `row` is the part of a Kafka Connect schema that describes a row.
TableShape debezium_shape(const JsonNode& row, const Format& format);

/// A column of a DDL statement, as Canal sends its values.
ColumnShape canal_column(const std::string& name, const mysql::ColumnDefinition& definition);

/// The narrowest type that holds the values of both, if they are of one sort or one is STRING.
std::optional<Type> wider_type(const Type& a, const Type& b);

}  // namespace widen
