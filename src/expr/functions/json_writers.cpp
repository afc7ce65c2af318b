// The first argument of JSON_OBJECT and JSON_ARRAY says what becomes of NULL: see sql/calls.cpp.
#include <fmt/core.h>
#include <unicode/unistr.h>

#include <map>

#include "expr/json.h"
#include "expr/registry.h"

namespace widen::expr {
namespace {

ExprPtr quoted(const ExprPtr& text, const Context& context) {
  return Call{"JSON OF STRING", {text}, context}.lift(
      kStringType, [](std::string& out, Text value) { write_json_string(value, out); });
}

ExprPtr to_json(const ExprPtr& value, const Context& context);

/// `members` are names and values in turn. Flink sorts them, and of two with one name keeps the later.
ExprPtr object(const Call& members, bool keeps_nulls) {
  std::map<Text, size_t> sorted;
  for (size_t i = 0; i < members.size(); i += 2) sorted[members.constant_text(i)] = i;
  Call parts{members.name,
             {literal(kBooleanType, keeps_nulls ? "true" : "false", members.context)},
             members.context};
  for (const auto& [name, i] : sorted) {
    parts.arguments.push_back(quoted(members.arguments[i], members.context));
    parts.arguments.push_back(to_json(members.arguments[i + 1], members.context));
  }
  return parts.lift(kStringType, [](std::string& out, int64_t with_nulls, RestOrNull pairs) {
    out = "{";
    for (size_t i = 0; i < pairs.size(); i += 2) {
      if (with_nulls == 0 && pairs.is_null(i + 1)) continue;
      if (out.size() > 1) out += ',';
      out.append(pairs.at<Text>(i)).append(":").append(pairs.is_null(i + 1) ? "null" : pairs.at<Text>(i + 1));
    }
    out += '}';
  });
}

ExprPtr row_to_json(const Call& row) {
  Call members{"JSON_OBJECT", {}, row.context};
  for (const Field& declared : *row.type(0).row_fields) {
    members.arguments.push_back(literal(kStringType, declared.name, row.context));
    members.arguments.push_back(field(row.arguments[0], declared.name, row.context));
  }
  return call(
      "IF",
      {call("IS NULL", row.arguments, row.context), literal({}, "", row.context), object(members, true)},
      row.context);
}

/// The JSON text of a value, or NULL. What these functions built themselves is JSON already.
ExprPtr to_json(const ExprPtr& value, const Context& context) {
  const Type& type = value->type;
  if (value->name == "JSON_OBJECT" || value->name == "JSON_ARRAY" || value->name == "JSON") return value;
  if (type.id == TypeId::Row) return Call{"JSON_STRING", {value}, context}.expand(row_to_json);
  if (type.id == TypeId::Bytes) return quoted(call("TO_BASE64", {value}, context), context);
  if (type.id == TypeId::Boolean) return call("LOWER", {value}, context);
  const Context in_utc{context.place};
  const ExprPtr text = type.id == TypeId::TimestampLtz
                           ? cast(value, Type::of(TypeId::Timestamp, type.precision), in_utc)
                           : value;
  const Call printed{"JSON OF " + type.name(), {cast(text, kStringType, context)}, context};
  if (type.is_numeric()) {
    return printed.lift(kStringType, [](std::string& out, Text number) {
      number.ends_with("NaN") || number.ends_with("Infinity") ? write_json_string(number, out)
                                                              : void(out = number);
    });
  }
  if (!type.is_timestamp()) return quoted(printed.arguments[0], context);
  return printed.lift(kStringType,
                      [zone = type.id == TypeId::TimestampLtz ? "Z" : ""](std::string& out, Text time) {
                        while (time.find('.') != Text::npos && (time.ends_with('0') || time.ends_with('.')))
                          time.remove_suffix(1);
                        out.append("\"").append(time).append(zone).append("\"");
                        out[out.find(' ')] = 'T';
                      });
}

ExprPtr bind_object(Call& call) {
  const bool keeps_nulls = call.constant_text(0) == "NULL ON NULL";
  call.arguments.erase(call.arguments.begin());
  for (size_t name = 0; name < call.size(); name += 2) call.convert(name, kStringType);
  return object(call, keeps_nulls);
}

ExprPtr bind_array(Call& call) {
  call.collation = {};
  for (size_t i = 1; i < call.size(); ++i) call.arguments[i] = to_json(call.arguments[i], call.context);
  return call.lift(kStringType, [](std::string& out, Text on_null, RestOrNull elements) {
    out = "[";
    for (size_t i = 0; i < elements.size(); ++i) {
      if (elements.is_null(i) && on_null == "ABSENT ON NULL") continue;
      if (out.size() > 1) out += ',';
      out += elements.is_null(i) ? "null" : elements.at<Text>(i);
    }
    out += ']';
  });
}

void quote_as_ascii(std::string& out, Text text) {
  write_json_string(text, out);
  const auto units = icu::UnicodeString::fromUTF8(out);
  out.clear();
  for (const char16_t unit : std::u16string_view(units.getBuffer(), units.length())) {
    if (unit == '/') out += '\\';
    unit < 0x80 ? out += static_cast<char>(unit) : out += fmt::format("\\u{:04x}", int{unit});
  }
}

std::optional<Text> json(std::string& out, Text text) {
  if (text.empty()) return std::nullopt;
  const JsonValue* value = parse_json(text);
  if (value == nullptr) throw Fault(excerpt(text) + " is not JSON");
  value->write(out);
  return out;
}

}  // namespace

void add_json_writers(Registry& registry) {
  registry.add({"JSON_OBJECT"}, {kText, kAny.repeated()}, bind_object);
  registry.add({"JSON_ARRAY"}, {kText, kAny.repeated()}, bind_array);
  registry.add({"JSON_STRING"}, {kAny}, [](Call& call) { return to_json(call.arguments[0], call.context); });
  registry.add<quote_as_ascii>({"JSON_QUOTE"}, {kText}, kStringType);
  registry.add<json>({"JSON"}, {kText}, kStringType);
}

}  // namespace widen::expr
