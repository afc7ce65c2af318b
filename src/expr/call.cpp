#include "expr/call.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace widen::expr {

bool Call::is_constant(size_t i) const {
  return arguments[i]->kind == Expr::Kind::Literal && !arguments[i]->value->is_null(0);
}

const Column& Call::constant(size_t i) const {
  if (!is_constant(i))
    refuse(fmt::format("argument {} of {} must be a constant", i + 1, name), "Write its value.");
  return *arguments[i]->value;
}

void Call::convert(size_t i, const Type& to) {
  ExprPtr& argument = arguments[i];
  const bool meets_instant = argument->type.id == TypeId::Timestamp && to.id == TypeId::TimestampLtz;
  const Zone zone = meets_instant && context.zone_of ? context.zone_of(*argument) : context.zone;
  argument = cast(argument, to, {context.place, zone});
  if (argument->kind == Expr::Kind::Call && zone.name() != context.zone.name()) {
    // describe() must tell it from a CAST in the session's zone.
    Expr renamed = *argument;
    renamed.name += " AT " + zone.name();
    argument = std::make_shared<const Expr>(std::move(renamed));
  }
}

Type Call::unify(std::span<const size_t> which) {
  Type common = type(which[0]);
  for (const size_t i : which) {
    const std::optional<Type> wider = common_type(common, type(i));
    if (!wider) {
      refuse(fmt::format("{} cannot mix {} and {}", name, common.name(), type(i).name()),
             "CAST one to the type of the other.");
    }
    common = *wider;
  }
  for (const size_t i : which) convert(i, common);
  return common;
}

Type Call::unify() {
  std::vector<size_t> all(size());
  std::iota(all.begin(), all.end(), 0);
  return unify(all);
}

void Call::refuse(const std::string& cause, const std::string& fix) const {
  throw UsageError(context.place, cause, fix);
}

bool Call::any_nullable(size_t count) const {
  return std::ranges::any_of(std::span(arguments).first(std::min(count, size())),
                             [](const ExprPtr& argument) { return argument->type.nullable; });
}

ExprPtr Call::build(Type result, decltype(Expr::run) run) const {
  result.from_unsigned = false;
  result.collation = result.id == TypeId::String ? collation : Collation{};
  Expr node{
      .kind = Expr::Kind::Call, .type = result, .name = name, .arguments = arguments, .run = std::move(run)};
  if (!std::ranges::all_of(arguments,
                           [](const ExprPtr& argument) { return argument->kind == Expr::Kind::Literal; })) {
    return std::make_shared<const Expr>(std::move(node));
  }
  Failures failures;
  const ColumnPtr value = evaluate(node, {.rows = 1}, failures);
  if (!failures.empty()) refuse(failures[0].cause, "It would fail for every row, so change this constant.");
  Expr folded = *expr::constant(result, *value);
  folded.name = name;
  return std::make_shared<const Expr>(std::move(folded));
}

ExprPtr Call::relabel(const Type& result) const {
  return build(result.with_nullable(type(0).nullable),
               [](const Expr& self, const Batch& input, Failures& failures) {
                 return evaluate(*self.arguments[0], input, failures);
               });
}

ExprPtr Call::expand(ExprPtr (*definition)(const Call& stand_ins)) const {
  Call stand_ins = *this;
  for (size_t i = 0; i < size(); ++i) {
    if (arguments[i]->kind != Expr::Kind::Literal) stand_ins.arguments[i] = column(i, type(i));
  }
  if (context.zone_of) {
    stand_ins.context.zone_of = [this](const Expr& wall) {
      return context.zone_of(wall.kind == Expr::Kind::Column ? *arguments[wall.column] : wall);
    };
  }
  const ExprPtr body = definition(stand_ins);
  return build(body->type, [body](const Expr& self, const Batch& input, Failures& failures) {
    Batch values{.rows = input.rows};
    for (const ExprPtr& argument : self.arguments) {
      values.columns.push_back(argument->kind == Expr::Kind::Literal ? nullptr
                                                                     : evaluate(*argument, input, failures));
    }
    return evaluate(*body, values, failures);
  });
}

}  // namespace widen::expr
