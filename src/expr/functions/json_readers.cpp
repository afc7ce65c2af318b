// The arguments after the path are laid out by the parser, in sql/calls.cpp.
#include "expr/json.h"
#include "expr/prepared.h"
#include "expr/registry.h"

namespace widen::expr {
namespace {

using Kind = JsonValue::Kind;

/// Where a path led. Without a value, it is empty or an error.
struct Found {
  Found(Text json, const JsonPath& path) {
    const JsonValue* root = parse_json(json);
    value = path.find(root);
    if (value != nullptr && value->kind == Kind::Null) value = nullptr;
    is_error = value == nullptr && !path.is_lax();
  }

  const JsonValue* value;
  bool is_error;
};

std::string nothing_at(Text path, Text json) {
  return "there is no suitable value at " + excerpt(path) + " in " + excerpt(json);
}

/// Appends the value, or returns the argument that says what to do instead.
std::optional<size_t> append_value(Text json, const JsonPath& path, const Type& type, const Zone& zone,
                                   Column& out) {
  constexpr size_t kOnEmpty = 2;
  constexpr size_t kOnError = 4;
  const Found found(json, path);
  if (found.value == nullptr) return found.is_error ? kOnError : kOnEmpty;
  if (!found.value->is_scalar()) return path.is_lax() ? kOnEmpty : kOnError;
  return append_json_as(*found.value, type, zone, out) ? std::nullopt : std::optional(kOnError);
}

ExprPtr bind_value(Call& call) {
  call.collation = {};
  return call.build(
      call.type(3).with_nullable(true), [prepared = Prepared<JsonPath>(call, 1), zone = call.context.zone](
                                            const Expr& self, const Batch& input, Failures& failures) {
        const lifting::Frame frame(self, input, 2, failures);
        Prepared<JsonPath> path = prepared;
        Column values(self.type.physical());
        for (uint32_t row = 0; row < input.rows; ++row) {
          const Rest arguments{frame.operands, row};
          try {
            if (frame.is_null[row] != 0) {
              values.append_null();
            } else if (const auto instead = append_value(arguments.at<Text>(0), path(arguments.at<Text>(1)),
                                                         self.type, zone, values)) {
              if (arguments.at<Text>(*instead) == "ERROR")
                throw Fault(nothing_at(arguments.at<Text>(1), arguments.at<Text>(0)));
              const Operand& fallback = frame.operands[*instead + 1];
              values.append_rows(*fallback.column, row & fallback.row_mask, 1);
            }
          } catch (const Fault& fault) {
            values.append_null();
            failures.push_back({row, fault.what()});
          }
        }
        return share(std::move(values));
      });
}

ExprPtr bind_query(Call& call) {
  call.collation = {};
  return call.lift(
      kStringType,
      [prepared = Prepared<JsonPath>(call, 1)](std::string& out, Text json, Text path, Text wrapper,
                                               Text on_empty, Text on_error) mutable -> std::optional<Text> {
        const Found found(json, prepared(path));
        const bool is_wrapped = wrapper != "WITHOUT" && found.value != nullptr &&
                                (wrapper != "WITH CONDITIONAL" || found.value->kind != Kind::Array);
        if (found.value != nullptr && (is_wrapped || !found.value->is_scalar())) {
          found.value->write(out);
          return is_wrapped ? out.insert(0, "[").append("]") : out;
        }
        const Text instead =
            found.is_error || (found.value != nullptr && !prepared(path).is_lax()) ? on_error : on_empty;
        if (instead == "ERROR") throw Fault(nothing_at(path, json));
        if (instead == "NULL") return std::nullopt;
        return instead == "EMPTY ARRAY" ? "[]" : "{}";
      });
}

ExprPtr bind_exists(Call& call) {
  return call.lift(kBooleanType,
                   [prepared = Prepared<JsonPath>(call, 1)](Text json, Text path,
                                                            Text on_error) mutable -> std::optional<bool> {
                     const Found found(json, prepared(path));
                     if (!found.is_error) return found.value != nullptr;
                     if (on_error.starts_with("ERROR")) throw Fault(nothing_at(path, json));
                     if (on_error.starts_with("UNKNOWN")) return std::nullopt;
                     return on_error.starts_with("TRUE");
                   });
}

bool is_json(RestOrNull arguments) {
  const JsonValue* value = parse_json(arguments.at<Text>(0));
  const Text wanted = arguments.at<Text>(1);
  if (value == nullptr || wanted == "VALUE") return value != nullptr;
  return wanted == (value->is_scalar() ? "SCALAR" : value->kind == Kind::Array ? "ARRAY" : "OBJECT");
}

Text unquote(Text json) {
  const JsonValue* value = parse_json(json);
  return value != nullptr && value->kind == Kind::String ? value->text : json;
}

}  // namespace

void add_json_readers(Registry& registry) {
  registry.add({"JSON_VALUE"}, {kText, kText, kText, kAny, kText, kAny}, bind_value);
  registry.add({"JSON_QUERY"}, {kText, kText, kText, kText, kText}, bind_query);
  registry.add({"JSON_EXISTS"}, {kText, kText, kText}, bind_exists);
  registry.add<is_json>({"IS JSON"}, {kText, kText}, kBooleanType);
  registry.add<unquote>({"JSON_UNQUOTE"}, {kText}, kStringType);
}

}  // namespace widen::expr
