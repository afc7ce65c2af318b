#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/raw_value.h"

namespace widen {

inline constexpr int kMaxJsonDepth = 128;

/// A value in a parsed document. Nodes lie in one array, each followed by its descendants. The `text`
/// of an object or array is its JSON.
struct JsonNode : RawValue {
  /// This node and all its descendants.
  uint32_t span = 1;
  /// Its name in the enclosing object.
  std::string_view key;
  /// Unless it is 0: an object with this number had the same keys, in nodes at the same addresses.
  uint64_t shape = 0;

  struct Iterator {
    const JsonNode* at;
    const JsonNode& operator*() const { return *at; }
    void operator++() { at += at->span; }
    bool operator==(const Iterator&) const = default;
  };
  /// Over the fields of an object, or the elements of an array.
  Iterator begin() const { return {this + 1}; }
  Iterator end() const { return {this + span}; }

  bool is_null() const { return kind == RawKind::Null; }
  /// The field of that name, or a JSON null if there is none.
  const JsonNode& operator[](std::string_view name) const;
  /// Likewise, for a path such as "source.table".
  const JsonNode& at_path(std::string_view path) const;
  /// Throws Malformed unless it is a whole number.
  int64_t integer() const;
  /// Appends its JSON with no white space. Only for an object or array.
  void append_compact(std::string& out) const;
};

inline constexpr JsonNode kAbsentNode;

// Inline, so that a constant name is compared without a call.
[[gnu::always_inline]] inline const JsonNode& JsonNode::operator[](std::string_view name) const {
  for (const JsonNode& field : *this) {
    if (field.key == name) return field;
  }
  return kAbsentNode;
}

class JsonLayout;

/// Parses one record at a time: by the layout of an earlier one if it can, else through simdjson. No value is
/// ever taken from a record that is malformed elsewhere. Not thread-safe.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  /// The record must be an object or array. In memory, only closing brackets may stand between it and a line
  /// end, which kPadding readable bytes must follow. The result lasts until the next call. Throws Malformed.
  const JsonNode& parse(std::string_view record);

  /// Like parse(), for text that is not padded.
  const JsonNode& parse_copy(std::string_view text);

 private:
  class Walker;
  std::unique_ptr<Walker> walker_;
  /// The one that matched last comes first.
  std::vector<std::unique_ptr<JsonLayout>> layouts_;
  size_t misses_ = 0;
  PaddedRecord copy_;
};

}  // namespace widen
