#include "expr/registry.h"

#include <fmt/core.h>

#include <algorithm>

#include "expr/unsupported.h"

namespace widen::expr {
namespace {

using Kind = Parameter::Kind;

enum class Fit { None, AfterCast, Exact };

Fit fit(Kind kind, const Type& type) {
  const auto grade = [](bool exact, bool after_cast = false) {
    return exact ? Fit::Exact : after_cast ? Fit::AfterCast : Fit::None;
  };
  const bool is_text = type.id == TypeId::String;
  const bool has_date = type.id == TypeId::Date || type.is_timestamp();
  if (type.id == TypeId::Null) return Fit::Exact;
  switch (kind) {
    case Kind::Any:
      return Fit::Exact;
    case Kind::Boolean:  // MySQL's BOOLEAN is a TINYINT
      return grade(type.id == TypeId::Boolean, type.id == TypeId::TinyInt);
    case Kind::Integer:
      return grade(type.is_integer(), type.id == TypeId::Decimal && type.scale == 0);
    case Kind::Number:
    case Kind::Double:
      return grade(type.is_numeric());
    case Kind::Text:
      return grade(is_text,
                   type.is_numeric() || has_date || type.id == TypeId::Time || type.id == TypeId::Boolean);
    case Kind::Data:
      return grade(is_text || type.id == TypeId::Bytes);
    case Kind::Bytes:
      return grade(type.id == TypeId::Bytes);
    case Kind::Temporal:
      return grade(has_date || type.id == TypeId::Time, is_text);
    case Kind::Interval:
      return grade(type.id == TypeId::IntervalMonths || type.id == TypeId::IntervalMicros);
  }
  return Fit::None;
}

/// The type to which an argument of type `given` is cast.
Type target(Kind kind, const Type& given) {
  const auto unless_null = [&](const Type& fallback) { return given.id == TypeId::Null ? fallback : given; };
  const Type timestamp = Type::of(TypeId::Timestamp, kMaxFractionDigits);
  switch (kind) {
    case Kind::Any:
      return given;
    case Kind::Boolean:
      return kBooleanType;
    case Kind::Integer:
      return given.id == TypeId::Decimal ? kBigIntType : unless_null(kIntType);
    case Kind::Number:
      return unless_null(kIntType);
    case Kind::Double:
      return kDoubleType;
    case Kind::Text:
      return kStringType;
    case Kind::Data:
      return unless_null(kStringType);
    case Kind::Bytes:
      return kBytesType;
    case Kind::Temporal:
      return given.id == TypeId::String ? timestamp : unless_null(timestamp);
    case Kind::Interval:
      return unless_null(Type::of(TypeId::IntervalMicros));
  }
  return given;
}

const Parameter& parameter_at(const std::vector<Parameter>& parameters, size_t i) {
  return parameters[std::min(i, parameters.size() - 1)];
}

Fit fit(const std::vector<Parameter>& parameters, const Call& call) {
  if (call.size() > parameters.size() && (parameters.empty() || !parameters.back().repeats)) return Fit::None;
  if (call.size() < parameters.size()) {
    const Parameter& missing = parameters[call.size()];
    if (missing.fallback == nullptr && !missing.repeats) return Fit::None;
  }
  Fit worst = Fit::Exact;
  for (size_t i = 0; i < call.size(); ++i)
    worst = std::min(worst, fit(parameter_at(parameters, i).kind, call.type(i)));
  return worst;
}

void adapt(const std::vector<Parameter>& parameters, Call& call) {
  for (size_t i = 0; i < call.size(); ++i) {
    const Kind kind = parameter_at(parameters, i).kind;
    call.convert(i, target(kind, call.type(i)));
    if (kind != Kind::Data && call.collation == Collation{}) call.collation = call.type(i).collation;
  }
  for (size_t i = call.size(); i < parameters.size() && !parameters[i].repeats; ++i) {
    call.arguments.push_back(literal(target(parameters[i].kind, {}), parameters[i].fallback, call.context));
  }
}

std::string signature(const std::vector<Parameter>& parameters) {
  constexpr const char* kWords[] = {"value",  "boolean", "integer", "number",       "number",
                                    "string", "string",  "bytes",   "date or time", "interval"};
  std::string text;
  for (const Parameter& parameter : parameters) {
    const char* word = kWords[static_cast<size_t>(parameter.kind)];
    const std::string part =
        fmt::format("{}{}{}", text.empty() ? "" : ", ", word, parameter.repeats ? "..." : "");
    text += parameter.fallback != nullptr ? "[" + part + "]" : part;
  }
  return "(" + text + ")";
}

}  // namespace

const Registry& Registry::instance() {
  static const Registry kRegistry = [] {
    Registry registry;
    for (const auto add :
         {add_arithmetic, add_comparisons, add_conditionals, add_encodings, add_intervals, add_json_readers,
          add_json_writers, add_numbers, add_patterns, add_strings, add_time_parts, add_time_texts, add_urls})
      add(registry);
    return registry;
  }();
  return kRegistry;
}

void Registry::add(Names names, Parameters parameters, const Bind& bind) {
  for (const char* name : names) functions_[name].push_back({parameters, bind});
}

ExprPtr Registry::bind(Call call) const {
  const auto found = functions_.find(call.name);
  if (found == functions_.end()) refuse_unknown(call, names());
  const std::vector<Overload>& overloads = found->second;
  const auto fit_of = [&](const Overload& overload) { return fit(overload.parameters, call); };
  const Overload& best = *std::ranges::max_element(overloads, {}, fit_of);
  if (fit_of(best) != Fit::None) {
    adapt(best.parameters, call);
    return best.bind(call);
  }
  if (call.name == "-" && call.size() == 2 && fit(Kind::Temporal, call.type(1)) == Fit::Exact) {
    call.refuse("a time cannot be subtracted", "Use TIMESTAMPDIFF(SECOND, earlier, later), or another unit.");
  }
  std::string given;
  for (const ExprPtr& argument : call.arguments) given += (given.empty() ? "" : ", ") + argument->type.name();
  std::string taken;
  for (const Overload& overload : overloads)
    taken += (taken.empty() ? "" : " or ") + signature(overload.parameters);
  call.refuse(fmt::format("{} cannot take ({})", call.name, given),
              fmt::format("It takes {}. CAST changes a value's type.", taken));
}

std::vector<std::string> Registry::names() const {
  std::vector<std::string> names;
  names.reserve(functions_.size());
  for (const auto& [name, overloads] : functions_) names.push_back(name);
  return names;
}

ExprPtr call(const std::string& name, std::vector<ExprPtr> arguments, const Context& context) {
  return Registry::instance().bind({name, std::move(arguments), context});
}

}  // namespace widen::expr
