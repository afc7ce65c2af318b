#include "plan/expressions.h"

#include <fmt/core.h>

#include <algorithm>

#include "data/collation.h"
#include "data/decimal.h"

namespace widen::plan {
namespace {

constexpr std::string_view kMissingTime = "PROCTIME";
constexpr std::string_view kRelabel = "REINTERPRET_CAST";

ExprPtr custom_call(std::string name, Type type, std::vector<ExprPtr> arguments,
                    decltype(expr::Expr::run) run) {
  return std::make_shared<const expr::Expr>(expr::Expr{.kind = expr::Expr::Kind::Call,
                                                       .type = std::move(type),
                                                       .name = std::move(name),
                                                       .arguments = std::move(arguments),
                                                       .run = std::move(run)});
}

}  // namespace

ExprPtr constant(TypeId type, const std::string& text) {
  return expr::literal(Type::of(type).with_nullable(false), text, {});
}

std::vector<bool> columns_read(const expr::Expr& value, size_t width) {
  std::vector<bool> read(width);
  expr::mark_columns(value, read);
  return read;
}

ExprPtr with_columns(const ExprPtr& value, const std::function<ExprPtr(const ExprPtr&)>& replacement) {
  if (value->kind == expr::Expr::Kind::Column) return replacement(value);
  expr::Expr copy = *value;
  for (ExprPtr& argument : copy.arguments) argument = with_columns(argument, replacement);
  return std::make_shared<const expr::Expr>(std::move(copy));
}

ExprPtr both(const ExprPtr& first, const ExprPtr& second) {
  return first ? expr::call("AND", {first, second}, {}) : second;
}

ExprPtr relabeled(const ExprPtr& value, Type type) {
  return custom_call(std::string(kRelabel), std::move(type), {value},
                     [](const expr::Expr& self, const Batch& input, expr::Failures& failures) {
                       return expr::evaluate(*self.arguments[0], input, failures);
                     });
}

bool can_fail(const expr::Expr& value) {
  if (value.kind != expr::Expr::Kind::Call) return false;
  const auto widens = [&](const Type& from) {
    const std::optional<Type> common = expr::common_type(from, value.type);
    return from.id != TypeId::String && common && common->same_values(value.type);
  };
  const bool is_safe = value.name == kRelabel || value.name.starts_with("COLLATE") ||
                       (value.name == "CAST" && widens(value.arguments[0]->type));
  return !is_safe || can_fail(*value.arguments[0]);
}

ExprPtr any_fails(std::vector<ExprPtr> values) {
  return custom_call("FAILS", Type::of(TypeId::Boolean).with_nullable(false), std::move(values),
                     [](const expr::Expr& self, const Batch& input, expr::Failures& /*failures*/) {
                       expr::Failures own;
                       for (const ExprPtr& value : self.arguments) expr::evaluate(*value, input, own);
                       Column fails(Physical::Int64, input.rows);
                       for (const expr::Failure& failure : own) fails.values<int64_t>()[failure.row] = 1;
                       return share(std::move(fails));
                     });
}

Field row_id_field() { return {"_row_id", Type::of(TypeId::BigInt).with_nullable(false)}; }

ExprPtr collated(const ExprPtr& value, Collation collation) {
  if (value->type.id != TypeId::String || collation == Collation()) return value;
  return custom_call(
      fmt::format("COLLATE_{:d}{:d}{:d}", collation.ignores_case, collation.ignores_accents,
                  collation.ignores_trailing_spaces),
      Type::of(TypeId::Bytes).with_nullable(value->type.nullable), {value},
      [collation](const expr::Expr& self, const Batch& input, expr::Failures& failures) {
        return share(collation_keys(*expr::evaluate(*self.arguments[0], input, failures), collation));
      });
}

ExprPtr not_null(const ExprPtr& value, const std::string& column) {
  if (!value->type.nullable) return value;
  return custom_call("NOT_NULL", value->type.with_nullable(false), {value},
                     [column](const expr::Expr& self, const Batch& input, expr::Failures& failures) {
                       ColumnPtr values = expr::evaluate(*self.arguments[0], input, failures);
                       for (uint32_t row = 0; row < input.rows; ++row) {
                         if (values->is_null(row))
                           failures.push_back({row, "NULL for " + column + ", which is NOT NULL"});
                       }
                       return values;
                     });
}

ExprPtr within_digits(const ExprPtr& sum) {
  return custom_call("WITHIN_DIGITS", sum->type, {sum},
                     [](const expr::Expr& self, const Batch& input, expr::Failures& failures) {
                       Column sums = *expr::evaluate(*self.arguments[0], input, failures);
                       for (uint32_t row = 0; row < input.rows; ++row) {
                         if (decimal_fits(sums.at<Int128>(row), kMaxDecimalDigits)) continue;
                         failures.push_back({row, "a sum overflows " + self.type.name()});
                         sums.values<Int128>()[row] = 0;
                         sums.nulls()[row] = 1;
                       }
                       return share(std::move(sums));
                     });
}

ExprPtr first_rank() {
  const ExprPtr one = constant(TypeId::BigInt, "1");
  return custom_call("ROW_NUMBER", one->type, {one},
                     [](const expr::Expr& self, const Batch& input, expr::Failures& failures) {
                       return expr::evaluate(*self.arguments[0], input, failures);
                     });
}

ExprPtr missing_processing_time(const Place& place) {
  return custom_call(
      std::string(kMissingTime), Type::of(TypeId::TimestampLtz, 3), {},
      [place](const expr::Expr&, const Batch&, expr::Failures&) -> ColumnPtr { refuse_clock(place); });
}

void require_computable(const expr::Expr& value) {
  expr::Failures none;
  if (value.name == kMissingTime) value.run(value, {}, none);
  for (const ExprPtr& argument : value.arguments) require_computable(*argument);
}

}  // namespace widen::plan
