#include "operators/aggregate/accumulator.h"
#include "operators/factories.h"
#include "state/durable_array.h"
#include "state/keyed_rows.h"

namespace widen {
namespace {

using Function = plan::Aggregate::Function;

std::unique_ptr<Accumulator> make_accumulator(const AccumulatorSetup& setup,
                                              const plan::Aggregate::Call& call) {
  if (call.function == Function::Min || call.function == Function::Max)
    return make_extreme(setup, call.function == Function::Max);
  auto accumulator = call.function == Function::Count ? make_count(setup) : make_sum(setup);
  return call.distinct ? make_distinct(setup, std::move(accumulator)) : std::move(accumulator);
}

/// A step reads the results of the groups that it touches before and after it changes them.
class Aggregate final : public Operator {
 public:
  Aggregate(const Setup& setup, const plan::Aggregate& spec)
      : spec_(spec),
        needed_(setup.node.needed),
        groups_(setup.store, setup.part("groups"), setup.layout(spec.keys)),
        sizes_(setup.store, setup.part("sizes")),
        accumulators_(spec.calls.size()) {
    const plan::Node& input = setup.input_node();
    for (size_t i = 0; i < spec.calls.size(); ++i) {
      const auto& argument = spec.calls[i].argument;
      if (!argument || !needed_[spec.keys.size() + i]) continue;
      accumulators_[i] = make_accumulator({setup.store, setup.part(std::to_string(i)),
                                           input.columns[*argument].type.physical(), input.append_only},
                                          spec.calls[i]);
    }
  }

  Delta apply(std::span<const Delta* const> inputs) override {
    const Delta& delta = *inputs[0];
    Selection created;
    const Ids added_groups = groups_.intern(select_columns(delta.added.batch, spec_.keys), created);
    const Ids removed_groups = groups_.find(select_columns(delta.removed.batch, spec_.keys));

    const Ids new_groups = take(added_groups, created);
    for (const RowId group : new_groups) is_touched_.insert(group);
    Ids touched;
    for (const Ids* side : {&added_groups, &removed_groups}) {
      for (const RowId group : *side) {
        if (is_touched_.insert(group)) touched.push_back(group);
      }
    }
    Delta output{.removed = {fetch(touched), touched}, .updates = touched.size()};
    touched.append(new_groups);
    is_touched_.clear(touched);

    // Adding first spares the work of forgetting a value that stays.
    accumulate(delta.added.batch, added_groups, 1);
    accumulate(delta.removed.batch, removed_groups, -1);
    output.added = {fetch(touched), touched};

    Mask survives(touched.size(), 1);
    for (size_t row = 0; row < output.updates; ++row) {
      if (sizes_[touched[row]] > 0 || spec_.keys.empty()) continue;
      survives[row] = 0;
      groups_.erase(touched[row]);
    }
    const Mask all(output.updates, 1);
    return filter(std::move(output), all, survives);
  }

  /// Without GROUP BY there is one row, even before any input.
  Backlog backlog() const override {
    return spec_.keys.empty() && groups_.rows().size() == 0 ? Backlog::Deferrable : Backlog::None;
  }

  Delta work_off(size_t /*rows*/) override {
    Selection created;
    const Ids group = groups_.intern({.rows = 1}, created);
    return {.added = {fetch(group), group}};
  }

  Batch fetch(IdsView ids) override {
    Batch batch = groups_.rows().get(ids, needed_);
    for (size_t i = 0; i < accumulators_.size(); ++i) {
      batch.columns.push_back(accumulators_[i]          ? accumulators_[i]->results(ids)
                              : spec_.calls[i].argument ? nullptr
                                                        : sizes(ids));
    }
    return batch;
  }

  RowId id_limit() const override { return groups_.rows().id_limit(); }

  Rows rows_between(RowId begin, RowId end) override {
    return fetch_rows(ids_between(begin, end, [&](RowId id) { return groups_.rows().contains(id); }));
  }

 private:
  void accumulate(const Batch& rows, IdsView groups, int sign) {
    if (rows.rows == 0) return;
    for (const RowId group : groups) sizes_.change(group) += sign;
    for (size_t i = 0; i < accumulators_.size(); ++i) {
      const auto& argument = spec_.calls[i].argument;
      if (argument && accumulators_[i]) accumulators_[i]->apply(rows.columns[*argument], groups, sign);
    }
  }

  ColumnPtr sizes(IdsView groups) const {
    Column sizes(Physical::Int64, groups.size());
    for (size_t row = 0; row < groups.size(); ++row) sizes.values<int64_t>()[row] = sizes_[groups[row]];
    return share(std::move(sizes));
  }

  const plan::Aggregate& spec_;
  const std::vector<bool>& needed_;
  KeyedRows groups_;
  DurableArray<int64_t> sizes_;
  /// Null for COUNT(*), and for a result that nothing reads.
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  IdSet is_touched_;
};

}  // namespace

std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::Aggregate& aggregate) {
  return std::make_unique<Aggregate>(setup, aggregate);
}

}  // namespace widen
