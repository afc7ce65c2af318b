#include "data/parallel.h"
#include "operators/factories.h"
#include "operators/withheld.h"

namespace widen {
namespace {

class Compute final : public Operator {
 public:
  Compute(const Setup& setup, const plan::Compute& spec)
      : spec_(spec),
        needed_(setup.node.needed),
        input_(*setup.inputs[0]),
        withheld_(setup, setup.input_node().columns, setup.node.row_label) {}

  Delta apply(std::span<const Delta* const> inputs) override {
    withheld_.forget(inputs[0]->removed.ids);
    return computed(*inputs[0]);
  }

  Batch fetch(IdsView ids) override {
    expr::Failures none;
    return values(input_.fetch(ids), none);
  }

  RowId id_limit() const override { return input_.id_limit(); }

  // As if they were removed, since rows that fail are withheld already.
  Rows rows_between(RowId begin, RowId end) override {
    return computed({.removed = input_.rows_between(begin, end)}).removed;
  }

  void report(Report& report) override { withheld_.report(report); }

 private:
  Delta computed(Delta delta) {
    if (spec_.condition) {
      expr::Failures known;
      expr::Failures failures;
      const Mask keep_removed = passes(delta.removed.batch, known);
      const Mask keep_added = passes(delta.added.batch, failures);
      withheld_.add(delta.added, failures);
      delta = filter(std::move(delta), keep_removed, keep_added);
    }

    Mask keep_removed(delta.removed.size(), 1);
    Mask keep_added(delta.added.size(), 1);
    expr::Failures known;
    expr::Failures failures;
    delta.removed.batch = values(delta.removed.batch, known);
    Batch added = values(delta.added.batch, failures);
    withheld_.add(delta.added, failures);
    delta.added.batch = std::move(added);
    unmark(keep_removed, known);
    unmark(keep_added, failures);
    return filter(std::move(delta), keep_removed, keep_added);
  }
  Mask passes(const Batch& input, expr::Failures& failures) const {
    if (input.rows == 0) return {};
    Mask mask = where_true(*expr::evaluate(*spec_.condition, input, failures));
    unmark(mask, failures);
    return mask;
  }

  Batch values(const Batch& input, expr::Failures& failures) const {
    if (input.rows == 0) return {};
    Batch output{std::vector<ColumnPtr>(needed_.size()), input.rows};
    std::vector<size_t> computed;
    for (size_t c = 0; c < needed_.size(); ++c) {
      if (!needed_[c]) continue;
      const expr::Expr& value = *spec_.values[c];
      if (value.kind == expr::Expr::Kind::Call) {
        computed.push_back(c);
      } else {
        output.columns[c] = expr::evaluate(value, input, failures);
      }
    }
    std::vector<expr::Failures> of_column(computed.size());
    in_parallel(computed.size(), input.rows, [&](size_t i) {
      output.columns[computed[i]] = expr::evaluate(*spec_.values[computed[i]], input, of_column[i]);
    });
    for (expr::Failures& some : of_column) std::ranges::move(some, std::back_inserter(failures));
    return output;
  }

  const plan::Compute& spec_;
  const std::vector<bool>& needed_;
  Operator& input_;
  Withheld withheld_;
};

}  // namespace

std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::Compute& compute) {
  return std::make_unique<Compute>(setup, compute);
}

}  // namespace widen
