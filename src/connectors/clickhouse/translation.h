#pragma once

#include <functional>
#include <string>

#include "expr/expr.h"
#include "plan/table.h"

namespace widen::clickhouse {

/// Writes expressions in ClickHouse's SQL. It knows only those for which ClickHouse can be made to give
/// exactly widen's value, and throws UsageError for the others. Where widen would fail a row, as for an
/// overflow, the reader's query fails.
class Translation {
 public:
  Translation(const TargetTable& target, std::function<std::string(size_t)> column_name)
      : target_(target), column_name_(std::move(column_name)) {}

  /// Its type may be Nullable whatever the expression's is, and is never unsigned.
  std::string of(const expr::Expr& value) const;

 private:
  struct Exact;

  std::string call(const expr::Expr& value) const;
  std::string comparison(const expr::Expr& value) const;
  std::string conversion(const expr::Expr& value) const;
  std::string floating(const expr::Expr& value) const;
  std::string literal(const expr::Expr& value) const;
  Exact exact(const expr::Expr& value) const;
  Exact arithmetic(const expr::Expr& value) const;
  std::string checked(const Exact& number, const Type& type) const;
  std::string cast(const std::string& sql, Type type) const;
  std::vector<std::string> arguments(const expr::Expr& value) const;
  [[noreturn]] void refuse(const std::string& what) const;
  [[noreturn]] void refuse(const expr::Expr& value) const;

  const TargetTable& target_;
  std::function<std::string(size_t)> column_name_;
};

}  // namespace widen::clickhouse
