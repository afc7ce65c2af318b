#include "expr/lift.h"

namespace widen::expr {

void fail_overflow(const Type& result) { throw Fault("the result overflows " + result.name()); }

void check_string_size(Int128 bytes) {
  if (bytes > kMaxStringBytes) throw Fault("the result is longer than 16 MiB");
}

namespace lifting {
namespace {

Column start_result(Physical physical, size_t rows) {
  if (physical != Physical::String) return {physical, rows};
  Column strings(physical);
  strings.reserve(rows);
  return strings;
}

}  // namespace

Frame::Frame(const Expr& call, const Batch& input, size_t strict, Failures& failures)
    : failures(failures), result(start_result(call.type.physical(), input.rows)), is_null(input.rows, 0) {
  const std::span<uint8_t> marks = is_null;
  for (const ExprPtr& argument : call.arguments) {
    const bool is_constant = argument->kind == Expr::Kind::Literal;
    operands.push_back(is_constant ? Operand{argument->value, 0}
                                   : Operand{evaluate(*argument, input, failures), SIZE_MAX});
    if (operands.size() > strict) continue;
    const uint8_t* nulls = operands.back().column->nulls().data();
    if (!is_constant) {
      for (size_t row = 0; row < marks.size(); ++row) marks[row] |= nulls[row];
    } else if (nulls[0] != 0) {
      std::ranges::fill(marks, 1);
    }
  }
}

void Frame::fail(size_t row, const Fault& fault) {
  Writer::put_null(result, row);
  failures.push_back({static_cast<uint32_t>(row), fault.what()});
}

}  // namespace lifting
}  // namespace widen::expr
