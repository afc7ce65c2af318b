// The aggregates that must remember each distinct value of a group: DISTINCT, MIN and MAX.
#include "operators/aggregate/accumulator.h"
#include "operators/heaps.h"
#include "operators/sort_keys.h"
#include "state/durable_array.h"
#include "state/keyed_rows.h"

namespace widen {
namespace {

/// How often each value occurs in each group.
class ValueCounts {
 public:
  explicit ValueCounts(const AccumulatorSetup& setup)
      : append_only_(setup.append_only),
        pairs_(setup.store, setup.name + "/values", {Physical::Int64, setup.physical}),
        counts_(setup.store, setup.name + "/occurrences") {}

  /// Returns the pairs of group and value that appeared (`sign` 1) or vanished (`sign` -1).
  Rows apply(const ColumnPtr& values, IdsView groups, int sign) {
    Batch batch{{id_column(groups), values}, groups.size()};
    if (values->has_nulls()) {
      Selection present;
      for (uint32_t row = 0; row < groups.size(); ++row) {
        if (!values->is_null(row)) present.push_back(row);
      }
      batch = take(batch, present);
    }
    Selection changed;
    const Ids ids = sign > 0 ? pairs_.intern(batch, changed) : pairs_.find(batch);
    for (uint32_t row = 0; !append_only_ && row < ids.size(); ++row) {
      if ((counts_.change(ids[row]) += sign) > 0) continue;
      pairs_.erase(ids[row]);
      changed.push_back(row);
    }
    return {take(batch, changed), take(ids, changed)};
  }

  KeyedRows& pairs() { return pairs_; }

 private:
  bool append_only_;
  KeyedRows pairs_;
  DurableArray<int64_t> counts_;
};

class Distinct final : public Accumulator {
 public:
  Distinct(const AccumulatorSetup& setup, std::unique_ptr<Accumulator> inner)
      : values_(setup), inner_(std::move(inner)) {}

  void apply(const ColumnPtr& values, IdsView groups, int sign) override {
    const Batch changed = values_.apply(values, groups, sign).batch;
    inner_->apply(changed.columns[1], changed[0].values<RowId>(), sign);
  }

  ColumnPtr results(IdsView groups) override { return inner_->results(groups); }

 private:
  ValueCounts values_;
  std::unique_ptr<Accumulator> inner_;
};

/// MIN or MAX. It keeps all of a group's values, so that the next takes over when the extreme goes.
class Extreme final : public Accumulator {
 public:
  Extreme(const AccumulatorSetup& setup, bool greatest) : greatest_(greatest), values_(setup) {
    RowStore& stored = values_.pairs().rows();
    stored.for_each([&](IdsView ids) { add(stored.get(ids), ids); });
  }

  void apply(const ColumnPtr& values, IdsView groups, int sign) override {
    const Rows changed = values_.apply(values, groups, sign);
    if (sign > 0) return add(changed.batch, changed.ids);
    for (size_t row = 0; row < changed.size(); ++row)
      pairs_by_value_.erase(changed.batch[0].at<RowId>(row), changed.ids[row]);
  }

  ColumnPtr results(IdsView groups) override {
    Ids ids(groups.size());
    for (size_t row = 0; row < groups.size(); ++row) ids[row] = pairs_by_value_.least(groups[row]);
    return values_.pairs().rows().get(ids, {false, true}).columns[1];
  }

 private:
  void add(const Batch& pairs, IdsView ids) {
    const Column keys = sort_keys(pairs.columns[1], greatest_);
    const IdsView groups = pairs[0].values<RowId>();
    for (size_t row = 0; row < ids.size(); ++row) {
      pairs_by_value_.prefetch(groups, row);
      pairs_by_value_.insert(groups[row], ids[row], keys.text(row));
    }
  }

  bool greatest_;
  ValueCounts values_;
  Heaps pairs_by_value_;
};

/// MIN or MAX where nothing is withdrawn, so a group needs one pair only.
class RunningExtreme final : public Accumulator {
 public:
  RunningExtreme(const AccumulatorSetup& setup, bool greatest)
      : greatest_(greatest), pairs_(setup.store, setup.name + "/values", {Physical::Int64, setup.physical}) {
    pairs_.for_each([&](IdsView ids) {
      const Batch pairs = pairs_.get(ids);
      const Column keys = sort_keys(pairs.columns[1], greatest_);
      for (size_t row = 0; row < ids.size(); ++row)
        best_of(pairs[0].at<RowId>(row)) = {SortKey(keys.text(row)), ids[row]};
    });
  }

  void apply(const ColumnPtr& values, IdsView groups, int /*sign*/) override {
    const Column keys = sort_keys(values, greatest_);
    RowId next_pair = pairs_.id_limit();
    Selection better;
    Ids ids;
    // Backwards, since the greatest time or counter tends to come last.
    for (auto row = static_cast<uint32_t>(groups.size()); row-- > 0;) {
      if (row >= kPrefetchDistance) prefetch_whole(best_of(groups[row - kPrefetchDistance]));
      Best& best = best_of(groups[row]);
      if (values->is_null(row) || (best.pair != kNoId && best.key.view() <= keys.text(row))) continue;
      best.key = SortKey(keys.text(row));
      if (best.pair == kNoId) best.pair = next_pair++;
      better.push_back(row);
      ids.push_back(best.pair);
    }
    pairs_.put(ids, take(Batch{{id_column(groups), values}, groups.size()}, better));
  }

  ColumnPtr results(IdsView groups) override {
    Ids ids(groups.size());
    for (size_t row = 0; row < groups.size(); ++row) ids[row] = best_of(groups[row]).pair;
    return pairs_.get(ids, {false, true}).columns[1];
  }

 private:
  struct Best {
    SortKey key;
    RowId pair = kNoId;
  };

  Best& best_of(RowId group) {
    if (group >= best_.size()) best_.resize(group + 1);
    return best_[group];
  }

  bool greatest_;
  /// Of group and value.
  RowStore pairs_;
  std::vector<Best> best_;
};

}  // namespace

std::unique_ptr<Accumulator> make_extreme(const AccumulatorSetup& setup, bool greatest) {
  if (setup.append_only) return std::make_unique<RunningExtreme>(setup, greatest);
  return std::make_unique<Extreme>(setup, greatest);
}

std::unique_ptr<Accumulator> make_distinct(const AccumulatorSetup& setup,
                                           std::unique_ptr<Accumulator> inner) {
  return std::make_unique<Distinct>(setup, std::move(inner));
}

}  // namespace widen
