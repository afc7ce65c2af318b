#include <absl/container/inlined_vector.h>

#include <cmath>

#include "data/decimal.h"
#include "operators/aggregate/accumulator.h"
#include "state/durable_array.h"

namespace widen {
namespace {

class Count final : public Accumulator {
 public:
  explicit Count(const AccumulatorSetup& setup) : counts_(setup.store, setup.name + "/counts") {}

  void apply(const ColumnPtr& values, IdsView groups, int sign) override {
    for (size_t row = 0; row < groups.size(); ++row) {
      if (!values->is_null(row)) counts_.change(groups[row]) += sign;
    }
  }

  ColumnPtr results(IdsView groups) override {
    Column counts(Physical::Int64, groups.size());
    for (size_t row = 0; row < groups.size(); ++row) counts.values<int64_t>()[row] = counts_[groups[row]];
    return share(std::move(counts));
  }

 private:
  DurableArray<int64_t> counts_;
};

class ExactSum final : public Accumulator {
 public:
  explicit ExactSum(const AccumulatorSetup& setup) : sums_(setup.store, setup.name + "/sums") {}

  void apply(const ColumnPtr& values, IdsView groups, int sign) override {
    for (size_t row = 0; row < groups.size(); ++row) {
      if (values->is_null(row)) continue;
      const Int128 value = sign > 0 ? values->wide(row) : -values->wide(row);
      Sum& sum = sums_.change(groups[row]);
      sum.count += sign;
      if (__builtin_add_overflow(sum.total, value, &sum.total)) sum.wraps += value > 0 ? 1 : -1;
    }
  }

  ColumnPtr results(IdsView groups) override {
    Column totals(Physical::Int128, groups.size());
    for (size_t row = 0; row < groups.size(); ++row) {
      const Sum sum = sums_[groups[row]];
      totals.values<Int128>()[row] = sum.wraps == 0 ? sum.total : kPowersOfTen[kMaxDecimalDigits];
      totals.nulls()[row] = sum.count == 0;
    }
    return share(std::move(totals));
  }

 private:
  struct Sum {
    Int128 total;
    /// How often `total` has wrapped round, net. A later withdrawal may bring it back.
    int64_t wraps;
    int64_t count;
  };

  DurableArray<Sum> sums_;
};

/// Floating-point addition rounds, so subtracting would not undo it. Instead each value is split exactly
/// into an integer and a power of 2^32, and the integers of each power are summed.
class FloatingSum final : public Accumulator {
 public:
  explicit FloatingSum(const AccumulatorSetup& setup)
      : stored_(setup.store, setup.name + "/sums"), sums_(stored_.id_limit()) {
    stored_.for_each([&](IdsView groups) {
      for (const RowId group : groups) {
        const std::string_view bytes = stored_.bytes(group);
        sums_[group].resize(bytes.size() / sizeof(Term));
        std::memcpy(sums_[group].data(), bytes.data(), bytes.size());
      }
    });
  }

  void apply(const ColumnPtr& values, IdsView groups, int sign) override {
    Ids touched;
    for (size_t row = 0; row < groups.size(); ++row) {
      if (values->is_null(row)) continue;
      if (groups[row] >= sums_.size()) sums_.resize(groups[row] + 1);
      add(sums_[groups[row]], split(values->at<double>(row)), sign);
      if (is_touched_.insert(groups[row])) touched.push_back(groups[row]);
    }
    is_touched_.clear(touched);
    for (const RowId group : touched) {
      // Terms take 32 bytes, so put() reads nothing past them.
      const Terms& terms = sums_[group];
      terms.empty()
          ? stored_.erase(group)
          : stored_.put(group, {reinterpret_cast<const char*>(terms.data()), terms.size() * sizeof(Term)});
    }
  }

  ColumnPtr results(IdsView groups) override {
    Column totals(Physical::Double);
    for (const RowId group : groups) {
      group < sums_.size() && !sums_[group].empty() ? totals.append<double>(total(sums_[group]))
                                                    : totals.append_null();
    }
    return share(std::move(totals));
  }

 private:
  struct Term {
    Int128 factor;
    int64_t power;
    int64_t count;
  };
  /// By rising power.
  using Terms = absl::InlinedVector<Term, 2>;

  static constexpr int kBitsPerPower = 32;
  static constexpr int kMantissaBits = 53;
  // Powers that no finite value has.
  static constexpr int64_t kNotANumber = 1000;
  static constexpr int64_t kInfinity = 1001;
  static constexpr int64_t kMinusInfinity = 1002;

  static Term split(double value) {
    if (!std::isfinite(value))
      return {0, std::isnan(value) ? kNotANumber : (value > 0 ? kInfinity : kMinusInfinity)};
    int exponent = 0;
    const auto mantissa = static_cast<int64_t>(std::ldexp(std::frexp(value, &exponent), kMantissaBits));
    exponent -= kMantissaBits;
    return {Int128{mantissa} << floor_mod(exponent, kBitsPerPower), floor_div(exponent, kBitsPerPower)};
  }

  static void add(Terms& terms, const Term& value, int sign) {
    auto* term = std::ranges::lower_bound(terms, value.power, {}, &Term::power);
    if (term == terms.end() || term->power != value.power) term = terms.insert(term, {0, value.power, 0});
    term->factor += sign * value.factor;
    term->count += sign;
    if (term->count == 0) terms.erase(term);
  }

  static double total(const Terms& terms) {
    long double sum = 0;
    for (const Term& term : terms) {
      if (term.power == kNotANumber) return NAN;
      sum += term.power < kNotANumber ? std::ldexp(static_cast<long double>(term.factor),
                                                   static_cast<int>(term.power) * kBitsPerPower)
                                      : (term.power == kInfinity ? HUGE_VALL : -HUGE_VALL);
    }
    return static_cast<double>(sum);
  }

  RowStore stored_;
  std::vector<Terms> sums_;
  IdSet is_touched_;
};

}  // namespace

std::unique_ptr<Accumulator> make_count(const AccumulatorSetup& setup) {
  return std::make_unique<Count>(setup);
}

std::unique_ptr<Accumulator> make_sum(const AccumulatorSetup& setup) {
  if (setup.physical == Physical::Double) return std::make_unique<FloatingSum>(setup);
  return std::make_unique<ExactSum>(setup);
}

}  // namespace widen
