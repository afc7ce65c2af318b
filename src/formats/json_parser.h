#pragma once

#include <memory>
#include <string>
#include <string_view>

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

/// Throws Malformed unless the text is a number by JSON's grammar. The parser leaves this to whoever
/// reads the number, to spare a second pass over its digits.
void check_json_number(std::string_view text);

/// Parses one record at a time, through simdjson. It walks every token, which On-Demand alone would
/// not, so no value is ever taken from a record that is malformed elsewhere. Not thread-safe.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  /// Says that the next records lie in `lines`, in order, each followed by a line end. They are then
  /// indexed many at a time, which is faster and changes no result.
  void expect(std::string_view lines);

  /// The record must be an object or array, followed by white space or '}' and then kPadding readable
  /// bytes. The result lasts until the next call. Throws Malformed.
  const JsonNode& parse(std::string_view record);

  /// Like parse(), for text that is not padded.
  const JsonNode& parse_copy(std::string_view text);

 private:
  class Walker;
  std::unique_ptr<Walker> walker_;
};

}  // namespace widen
