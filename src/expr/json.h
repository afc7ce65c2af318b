#pragma once

#include <string>
#include <variant>
#include <vector>

#include "expr/lift.h"

namespace widen::expr {

/// One value of a parsed JSON text. The values of a text lie in one array, each before its children.
struct JsonValue {
  enum class Kind { Null, Boolean, Number, String, Array, Object };

  Kind kind;
  /// Its name in the object around it.
  Text key;
  /// A string without its quotes and escapes, or another scalar as it was written, so that a number
  /// keeps all its digits.
  Text text;
  /// The values that it takes up in the array: itself and all inside it.
  size_t extent = 1;

  bool is_scalar() const { return kind < Kind::Array; }
  const JsonValue* first_child() const { return this + 1; }
  const JsonValue* next() const { return this + extent; }

  // These give null if there is none.
  const JsonValue* member(Text name) const;
  /// A negative index counts from the end.
  const JsonValue* element(int64_t index) const;

  /// Appends it as JSON without spaces.
  void write(std::string& out) const;
};

/// Null if the text is not JSON, or is nested deeper than 256 levels. The result lasts until this
/// thread's next call.
const JsonValue* parse_json(Text text);

void write_json_string(Text text, std::string& out);

/// Appends a value as `type`, or returns false. An object or array can be a STRING, and bytes are base64.
bool append_json_as(const JsonValue& value, const Type& type, const Zone& zone, Column& out);

/// A path such as `lax $.items[0].name`.
class JsonPath {
 public:
  static constexpr const char* kAdvice =
      "Write a path to one value, such as '$.items[0].name' or '$[''odd name'']'.";

  explicit JsonPath(Text path);

  /// Whether a missing value is empty, rather than an error.
  bool is_lax() const { return is_lax_; }
  const JsonValue* find(const JsonValue* root) const;

 private:
  bool read_step(Text& path);

  bool is_lax_ = false;
  std::vector<std::variant<std::string, int64_t>> steps_;
};

}  // namespace widen::expr
