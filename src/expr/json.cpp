#include "expr/json.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <simdjson.h>

#include <charconv>

#include "data/text.h"

namespace widen::expr {
namespace {

namespace ondemand = simdjson::ondemand;
using Kind = JsonValue::Kind;

constexpr int kMaxDepth = 256;

bool ok(simdjson::error_code error) { return error == simdjson::SUCCESS; }

Text trim(Text text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  while (!text.empty() && absl::ascii_isspace(text.back())) text.remove_suffix(1);
  return text;
}

/// Visits every value, since simdjson's On Demand interface checks only what is read. Its DOM would
/// turn numbers into doubles.
class Parser {
 public:
  const JsonValue* parse(Text text) {
    // In brackets, a lone scalar is read like any other value.
    input_.assign("[").append(text).append("]");
    input_.reserve(input_.size() + simdjson::SIMDJSON_PADDING);
    values_.clear();
    ondemand::document document;
    ondemand::value root;
    if (!ok(parser_.iterate(input_, input_.capacity()).get(document)) ||
        !ok(document.get_value().get(root)) || !add(root, {}, 0)) {
      return nullptr;
    }
    const bool has_more = ok(document.current_location().error());
    return !has_more && values_.size() > 1 && values_[1].next() == values_[0].next() ? &values_[1] : nullptr;
  }

 private:
  bool add(ondemand::value value, Text key, int depth) {
    const size_t index = values_.size();
    const Text token = trim(value.raw_json_token());
    JsonValue& added = values_.emplace_back(JsonValue{Kind::Number, key, token});
    if (token.starts_with('"')) {
      added.kind = Kind::String;
      return ok(value.get_string().get(added.text));
    }
    if (token == "null" || token == "true" || token == "false") {
      added.kind = token == "null" ? Kind::Null : Kind::Boolean;
      return true;
    }
    if (!token.starts_with('[') && !token.starts_with('{')) return ok(value.get_double().error());
    added.kind = token.starts_with('[') ? Kind::Array : Kind::Object;
    if (depth > kMaxDepth) return false;
    const bool is_valid =
        added.kind == Kind::Array ? add_elements(value, depth + 1) : add_members(value, depth + 1);
    values_[index].extent = values_.size() - index;
    return is_valid;
  }

  bool add_elements(ondemand::value value, int depth) {
    ondemand::array array;
    if (!ok(value.get_array().get(array))) return false;
    for (auto element : array) {
      if (!ok(element.error()) || !add(element.value_unsafe(), {}, depth)) return false;
    }
    return true;
  }

  bool add_members(ondemand::value value, int depth) {
    ondemand::object object;
    if (!ok(value.get_object().get(object))) return false;
    for (auto member : object) {
      Text key;
      if (!ok(member.unescaped_key().get(key)) || !add(member.value_unsafe().value(), key, depth))
        return false;
    }
    return true;
  }

  ondemand::parser parser_;
  std::string input_;
  std::vector<JsonValue> values_;
};

}  // namespace

const JsonValue* parse_json(Text text) {
  thread_local Parser parser;
  return parser.parse(text);
}

const JsonValue* JsonValue::member(Text name) const {
  const JsonValue* found = nullptr;
  for (const JsonValue* child = first_child(); kind == Kind::Object && child != next();
       child = child->next()) {
    if (child->key == name) found = child;
  }
  return found;
}

const JsonValue* JsonValue::element(int64_t index) const {
  if (kind != Kind::Array) return nullptr;
  if (index < 0) {
    for (const JsonValue* child = first_child(); child != next(); child = child->next()) ++index;
  }
  for (const JsonValue* child = first_child(); child != next(); child = child->next()) {
    if (index-- == 0) return child;
  }
  return nullptr;
}

void JsonValue::write(std::string& out) const {
  if (kind == Kind::String) return write_json_string(text, out);
  out += is_scalar() ? text : kind == Kind::Array ? "[" : "{";
  for (const JsonValue* child = first_child(); child != next(); child = child->next()) {
    if (child != first_child()) out += ',';
    if (kind == Kind::Object) {
      write_json_string(child->key, out);
      out += ':';
    }
    child->write(out);
  }
  if (!is_scalar()) out += kind == Kind::Array ? ']' : '}';
}

void write_json_string(Text text, std::string& out) {
  constexpr Text kEscaped = "\"\\\b\f\n\r\t";
  constexpr Text kEscapes = "\"\\bfnrt";
  out += '"';
  for (const char c : text) {
    if (static_cast<uint8_t>(c) >= ' ' && c != '"' && c != '\\') {
      out += c;
    } else if (const size_t found = kEscaped.find(c); found != Text::npos) {
      (out += '\\') += kEscapes[found];
    } else {
      out += fmt::format("\\u{:04X}", int{c});
    }
  }
  out += '"';
}

bool append_json_as(const JsonValue& value, const Type& type, const Zone& zone, Column& out) {
  if (value.kind == Kind::Null) {
    out.append_null();
    return true;
  }
  if (type.id == TypeId::Row && value.kind != Kind::Object) return false;
  if (value.is_scalar() && type.id != TypeId::Bytes) return text_parser(type)(value.text, type, zone, out);
  std::string text;
  if (type.id == TypeId::String || type.id == TypeId::Row) {
    value.write(text);
  } else if (value.kind != Kind::String ||
             !absl::Base64Unescape({value.text.data(), value.text.size()}, &text)) {
    return false;
  }
  out.append_text(text);
  return true;
}

JsonPath::JsonPath(Text path) {
  Text rest = trim(path);
  const std::string mode = absl::AsciiStrToLower(std::string(rest.substr(0, rest.find(' '))));
  is_lax_ = mode == "lax";
  if (is_lax_ || mode == "strict") rest = trim(rest.substr(mode.size()));
  const std::string steps = rest.starts_with('$') ? std::string(rest.substr(1)) : "." + std::string(rest);
  rest = steps;
  bool is_valid = true;
  while (is_valid && !rest.empty()) is_valid = read_step(rest);
  if (!is_valid) throw Fault("the JSON path " + excerpt(path) + " is not supported");
}

bool JsonPath::read_step(Text& path) {
  if (path.starts_with(".[")) path.remove_prefix(1);
  if (path.starts_with('.')) {
    const Text name = path.substr(1, path.find_first_of(".[", 1) - 1);
    steps_.emplace_back(std::string(name));
    path.remove_prefix(1 + name.size());
    return !name.empty() && name.find_first_of("*(@ ") == Text::npos;
  }
  const bool is_quoted = path.starts_with("['") || path.starts_with("[\"");
  const size_t close = is_quoted ? path.find(path[1], 2) : path.find(']');
  if (!path.starts_with('[') || close == Text::npos) return false;
  const Text inside = path.substr(1, close - 1);
  path.remove_prefix(close + (is_quoted ? 1 : 0));
  if (!path.starts_with(']')) return false;
  path.remove_prefix(1);
  if (is_quoted) {
    steps_.emplace_back(std::string(inside.substr(1)));
    return true;
  }
  int64_t index = 0;
  const auto [end, error] = std::from_chars(inside.begin(), inside.end(), index);
  steps_.emplace_back(index);
  return error == std::errc() && end == inside.end();
}

const JsonValue* JsonPath::find(const JsonValue* root) const {
  for (const auto& step : steps_) {
    if (root == nullptr) break;
    const auto* name = std::get_if<std::string>(&step);
    root = name != nullptr ? root->member(*name) : root->element(std::get<int64_t>(step));
  }
  return root;
}

}  // namespace widen::expr
