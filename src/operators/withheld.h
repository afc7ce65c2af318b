#pragma once

#include "operators/operator.h"
#include "state/keyed_rows.h"

namespace widen {

/// The rows that an operator keeps from its output because an expression fails on them, with the cause.
class Withheld {
 public:
  /// `label` lists the columns of `schema` that name a row.
  Withheld(const Setup& setup, const Schema& schema, plan::Columns label);

  /// The rows are gone or about to be tried again.
  void forget(IdsView ids);
  void add(const Rows& rows, const expr::Failures& failures);
  void report(Report& report);

 private:
  std::string place_;
  const Schema& schema_;
  plan::Columns label_;
  KeyedRows causes_;
};

/// Clears the rows that failed.
void unmark(Mask& mask, const expr::Failures& failures);

}  // namespace widen
