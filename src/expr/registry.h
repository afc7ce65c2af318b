#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "expr/call.h"

namespace widen::expr {

/// What a function takes in one position, and what the argument is converted to.
struct Parameter {
  enum class Kind {
    Any,
    Boolean,
    Integer,
    Number,  // kept as it is
    Double,  // any number, converted
    Text,
    Data,  // text or bytes. The result does not inherit its collation
    Bytes,
    Temporal,  // a date, time or timestamp, kept as it is
    Interval,
  };

  Kind kind;
  /// The text of the value that stands in for a missing argument.
  const char* fallback = nullptr;
  bool repeats = false;

  constexpr Parameter or_else(const char* text) const { return {kind, text}; }
  /// Any number of arguments, even none.
  constexpr Parameter repeated() const { return {kind, nullptr, true}; }
};

inline constexpr Parameter kAny{Parameter::Kind::Any};
inline constexpr Parameter kBoolean{Parameter::Kind::Boolean};
inline constexpr Parameter kInteger{Parameter::Kind::Integer};
inline constexpr Parameter kNumber{Parameter::Kind::Number};
inline constexpr Parameter kDouble{Parameter::Kind::Double};
inline constexpr Parameter kText{Parameter::Kind::Text};
inline constexpr Parameter kData{Parameter::Kind::Data};
inline constexpr Parameter kBytes{Parameter::Kind::Bytes};
inline constexpr Parameter kTemporal{Parameter::Kind::Temporal};
inline constexpr Parameter kInterval{Parameter::Kind::Interval};

/// All functions and operators. A name may be added several times with different parameters.
class Registry {
 public:
  using Names = std::initializer_list<const char*>;
  using Parameters = std::initializer_list<Parameter>;
  /// Gets arguments that suit the parameters, and chooses the result's type and the kernel.
  using Bind = std::function<ExprPtr(Call&)>;

  static const Registry& instance();

  void add(Names names, Parameters parameters, const Bind& bind);
  /// For a function that is one lambda over values (see lift.h), with one result type.
  template <typename Scalar>
  void add(Names names, Parameters parameters, const Type& result, Scalar scalar) {
    add(names, parameters, [result, scalar](Call& call) { return call.lift(result, scalar); });
  }
  /// Likewise for a named function.
  template <auto kFunction>
  void add(Names names, Parameters parameters, const Type& result) {
    add(names, parameters, result, as_lambda<kFunction>(kFunction));
  }

  ExprPtr bind(Call call) const;
  std::vector<std::string> names() const;

 private:
  struct Overload {
    std::vector<Parameter> parameters;
    Bind bind;
  };

  template <auto kFunction, typename Result, typename... Values>
  static auto as_lambda(Result (* /*signature*/)(Values...)) {
    return [](Values... values) { return kFunction(values...); };
  }

  std::map<std::string, std::vector<Overload>> functions_;
};

// One for each file in functions/.
void add_arithmetic(Registry& registry);
void add_comparisons(Registry& registry);
void add_conditionals(Registry& registry);
void add_encodings(Registry& registry);
void add_intervals(Registry& registry);
void add_json_readers(Registry& registry);
void add_json_writers(Registry& registry);
void add_numbers(Registry& registry);
void add_patterns(Registry& registry);
void add_strings(Registry& registry);
void add_time_parts(Registry& registry);
void add_time_texts(Registry& registry);
void add_urls(Registry& registry);

}  // namespace widen::expr
