#include <absl/container/btree_map.h>

#include "operators/factories.h"
#include "operators/sort_keys.h"
#include "state/row_store.h"

namespace widen {
namespace {

/// Keeps all versions in the order of key and time, so that each can be given its successor's time.
class History final : public Operator {
 public:
  History(const Setup& setup, const plan::History& spec)
      : spec_(spec),
        input_(*setup.inputs[0]),
        stored_(setup.store, setup.part("versions"), {Physical::String, Physical::Int64}) {
    for (const size_t column : spec.key) key_order_.push_back({column});
    stored_.for_each([&](IdsView ids) { insert(stored_.get(ids), ids); });
  }

  Delta apply(std::span<const Delta* const> inputs) override {
    const Delta& delta = *inputs[0];
    const Batch removed = positions(delta.removed.batch);
    const Batch added = positions(delta.added.batch);

    // Versions that are not in the step change too, if their successor does.
    Ids seen = delta.removed.ids;
    for (const RowId id : seen) is_seen_.insert(id);
    Ids neighbours;
    for (const Batch* side : {&removed, &added}) {
      for (size_t row = 0; row < side->rows; ++row) {
        const Position position = position_at(*side, row);
        auto before = versions_.lower_bound(position);
        if (before == versions_.begin() || (--before)->first.first != position.first) continue;
        if (is_seen_.insert(before->second)) neighbours.push_back(before->second);
      }
    }
    seen.append(neighbours);
    is_seen_.clear(seen);
    const Rows unchanged{neighbours.empty() ? Batch{} : input_.fetch(neighbours), neighbours};
    const std::vector<Delta> parts{{unchanged, unchanged, unchanged.size()}, delta};
    Delta output = merge(parts);

    output.removed.batch = with_next_time(std::move(output.removed.batch));
    for (size_t row = 0; row < removed.rows; ++row) {
      versions_.erase(position_at(removed, row));
      stored_.erase(delta.removed.ids[row]);
    }
    insert(added, delta.added.ids);
    stored_.put(delta.added.ids, added);
    output.added.batch = with_next_time(std::move(output.added.batch));
    return output;
  }

  Batch fetch(IdsView ids) override { return with_next_time(input_.fetch(ids)); }

  RowId id_limit() const override { return stored_.id_limit(); }

  Rows rows_between(RowId begin, RowId end) override {
    return fetch_rows(ids_between(begin, end, [&](RowId id) { return stored_.contains(id); }));
  }

 private:
  /// The key as bytes, and the time.
  using Position = std::pair<std::string, int64_t>;

  Batch positions(const Batch& versions) const {
    if (versions.rows == 0) return {};
    return {{share(sort_keys(versions, key_order_)), versions.columns[spec_.time]}, versions.rows};
  }

  static Position position_at(const Batch& positions, size_t row) {
    return {std::string(positions[0].text(row)), positions[1].at<int64_t>(row)};
  }

  void insert(const Batch& positions, IdsView ids) {
    for (size_t row = 0; row < ids.size(); ++row) versions_[position_at(positions, row)] = ids[row];
  }

  Batch with_next_time(Batch versions) const {
    if (versions.rows == 0) return {};
    const Batch all = positions(versions);
    Column times(Physical::Int64);
    for (size_t row = 0; row < versions.rows; ++row) {
      const Position position = position_at(all, row);
      const auto next = versions_.upper_bound(position);
      const bool is_last = next == versions_.end() || next->first.first != position.first;
      is_last ? times.append_null() : times.append<int64_t>(next->first.second);
    }
    versions.columns.push_back(share(std::move(times)));
    return versions;
  }

  const plan::History& spec_;
  Operator& input_;
  std::vector<plan::TopRow::Order> key_order_;
  RowStore stored_;
  absl::btree_map<Position, RowId> versions_;
  IdSet is_seen_;
};

}  // namespace

std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::History& history) {
  return std::make_unique<History>(setup, history);
}

}  // namespace widen
