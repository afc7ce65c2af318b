// The aggregates that must remember each distinct value of a group: DISTINCT, MIN and MAX.
#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include "operators/aggregate/accumulator.h"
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

/// Keeps a group's values in order, so that the next takes over when the extreme goes. If nothing can
/// go, it keeps only the extreme.
class Extreme final : public Accumulator {
 public:
  Extreme(const AccumulatorSetup& setup, bool greatest)
      : greatest_(greatest), append_only_(setup.append_only), values_(setup) {
    RowStore& stored = values_.pairs().rows();
    stored.for_each([&](IdsView ids) { reorder(stored.get(ids), ids, 1); });
  }

  void apply(const ColumnPtr& values, IdsView groups, int sign) override {
    if (append_only_) return keep_best(values, groups);
    const Rows changed = values_.apply(values, groups, sign);
    reorder(changed.batch, changed.ids, sign);
  }

  ColumnPtr results(IdsView groups) override {
    Ids ids(groups.size());
    for (size_t row = 0; row < groups.size(); ++row) {
      const auto best = ordered_.lower_bound({groups[row], ""});
      ids[row] = best != ordered_.end() && best->first.first == groups[row] ? best->second : kNoId;
    }
    return values_.pairs().rows().get(ids).columns[1];
  }

 private:
  void reorder(const Batch& pairs, IdsView ids, int sign) {
    const Column keys = sort_keys(pairs.columns[1], greatest_);
    for (size_t row = 0; row < ids.size(); ++row) {
      std::pair position{pairs[0].at<RowId>(row), std::string(keys.text(row))};
      sign > 0 ? void(ordered_.emplace(std::move(position), ids[row])) : void(ordered_.erase(position));
    }
  }

  void keep_best(const ColumnPtr& values, IdsView groups) {
    const Column keys = sort_keys(values, greatest_);
    absl::flat_hash_map<RowId, uint32_t> place_of_group;
    Selection best;
    for (uint32_t row = 0; row < groups.size(); ++row) {
      if (values->is_null(row)) continue;
      const auto [place, is_new] = place_of_group.try_emplace(groups[row], best.size());
      if (is_new) best.push_back(row);
      if (keys.text(row) < keys.text(best[place->second])) best[place->second] = row;
    }
    const Rows added = values_.apply(share(take(*values, best)), take(groups, best), 1);
    reorder(added.batch, added.ids, 1);
    for (const RowId group : added.batch[0].values<RowId>()) {
      const auto second = std::next(ordered_.lower_bound({group, ""}));
      if (second == ordered_.end() || second->first.first != group) continue;
      values_.pairs().erase(second->second);
      ordered_.erase(second);
    }
  }

  bool greatest_;
  bool append_only_;
  ValueCounts values_;
  /// From group and sort key to the pair's id.
  absl::btree_map<std::pair<RowId, std::string>, RowId> ordered_;
};

}  // namespace

std::unique_ptr<Accumulator> make_extreme(const AccumulatorSetup& setup, bool greatest) {
  return std::make_unique<Extreme>(setup, greatest);
}

std::unique_ptr<Accumulator> make_distinct(const AccumulatorSetup& setup,
                                           std::unique_ptr<Accumulator> inner) {
  return std::make_unique<Distinct>(setup, std::move(inner));
}

}  // namespace widen
