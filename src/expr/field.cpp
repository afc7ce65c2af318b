// The fields of a ROW, whose value is the text of a JSON object.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>

#include "expr/call.h"
#include "expr/json.h"

namespace widen::expr {
namespace {

bool is_spelling_of(Text key, Text name) {
  return absl::EqualsIgnoreCase(absl::StripAsciiWhitespace({key.data(), key.size()}),
                                {name.data(), name.size()});
}

const Field& declared_field(const Type& row, const std::string& name, const Place& place) {
  if (row.id != TypeId::Row) {
    throw UsageError(place, fmt::format("{} has no field {}", row.name(), excerpt(name)),
                     "Only a ROW has fields. JSON_VALUE reads those of a JSON text.");
  }
  const Schema& fields = *row.row_fields;
  if (const auto exact = std::ranges::find(fields, name, &Field::name); exact != fields.end()) return *exact;
  const auto is_alike = [&](const Field& field) { return is_spelling_of(field.name, name); };
  if (std::ranges::count_if(fields, is_alike) == 1) return *std::ranges::find_if(fields, is_alike);
  std::vector<std::string> names;
  for (const Field& field : fields) names.push_back(field.name);
  throw UsageError(place, fmt::format("{} has no field {}", row.name(), excerpt(name)), suggest(name, names));
}

/// The member of that exact name, else the only one that differs in case or surrounding spaces, else null.
const JsonValue* find_field(const JsonValue& row, Text name) {
  if (const JsonValue* exact = row.member(name)) return exact;
  const JsonValue* found = nullptr;
  for (const JsonValue* child = row.first_child(); child != row.next(); child = child->next()) {
    if (is_spelling_of(child->key, name) && std::exchange(found, child) != nullptr) return nullptr;
  }
  return found;
}

}  // namespace

ExprPtr field(ExprPtr row, const std::string& name, const Context& context) {
  const Field wanted = declared_field(row->type, name, context.place);
  const Call call{"FIELD", {std::move(row), literal(kStringType, wanted.name, context)}, context};
  return call.build(
      wanted.type.with_nullable(true),
      [wanted, zone = context.zone](const Expr& self, const Batch& input, Failures& failures) {
        const ColumnPtr rows = evaluate(*self.arguments[0], input, failures);
        Column values(wanted.type.physical());
        for (uint32_t i = 0; i < input.rows; ++i) {
          const JsonValue* object = rows->is_null(i) ? nullptr : parse_json(rows->text(i));
          const JsonValue* value = object == nullptr ? nullptr : find_field(*object, wanted.name);
          if (value != nullptr && append_json_as(*value, wanted.type, zone, values)) continue;
          values.append_null();
          if (value != nullptr || (object == nullptr && !rows->is_null(i))) {
            failures.push_back({i, fmt::format("cannot read the field {} of {} as {}", wanted.name,
                                               excerpt(rows->text(i)), wanted.type.name())});
          }
        }
        return share(std::move(values));
      });
}

}  // namespace widen::expr
