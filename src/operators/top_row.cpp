#include "operators/factories.h"
#include "operators/heaps.h"
#include "operators/sort_keys.h"
#include "state/keyed_rows.h"

namespace widen {
namespace {

/// An input row's claim to its partition. The least wins.
struct Claim {
  RowId partition;
  SortKey order;
  RowId row;

  bool operator<(const Claim& other) const {
    return std::pair(order.view(), other.row) < std::pair(other.order.view(), row);
  }
};

/// Stores which input row wins each partition, and fetches the row itself from the input. The rows
/// that lost are remembered only if the winner can go.
class TopRow final : public Operator {
 public:
  TopRow(const Setup& setup, const plan::TopRow& spec)
      : spec_(spec),
        input_(*setup.inputs[0]),
        keeps_losers_(!setup.input_node().append_only),
        winners_(setup.store, setup.part("winners"), winner_layout(setup),
                 column_range(0, spec.partition.size())),
        stored_losers_(setup.store, setup.part("losers"), {Physical::Int64, Physical::String}) {
    stored_losers_.for_each([&](IdsView ids) {
      const Batch batch = stored_losers_.get(ids);
      for (size_t i = 0; i < ids.size(); ++i) losers_.insert(batch[0].at<RowId>(i), ids[i], batch[1].text(i));
    });
  }

  Delta apply(std::span<const Delta* const> inputs) override {
    const Delta& delta = *inputs[0];
    const Batch keys = select_columns(delta.added.batch, spec_.partition);
    Selection created;
    Ids partitions = winners_.claim(keys, created);
    const ColumnPtr orders = share(sort_keys(delta.added.batch, spec_.order));
    if (delta.removed.size() == 0 && created.size() == delta.added.size()) {
      // Each row has a partition to itself, as when a declared key is unique in fact.
      winners_.rows().put(partitions, side_by_side(keys, {{id_column(delta.added.ids), orders}}));
      return {.added = {delta.added.batch, std::move(partitions)}};
    }

    const Batch removed_keys = select_columns(delta.removed.batch, spec_.partition);
    const Ids removed_partitions = winners_.find(removed_keys);
    open_contests(removed_partitions, partitions);
    for (uint32_t i = 0; i < delta.removed.size(); ++i)
      withdraw(removed_partitions[i], delta.removed.ids[i], i);
    for (uint32_t i = 0; i < delta.added.size(); ++i) {
      losers_.prefetch(partitions, i);
      enter({partitions[i], SortKey(orders->text(i)), delta.added.ids[i]}, i);
    }
    return close_contests(delta);
  }

  Batch fetch(IdsView ids) override {
    const Batch stored = winners_.rows().get(ids);
    return input_.fetch(stored[spec_.partition.size()].values<RowId>());
  }

  RowId id_limit() const override { return winners_.rows().id_limit(); }

  Rows rows_between(RowId begin, RowId end) override {
    return fetch_rows(ids_between(begin, end, [&](RowId id) { return winners_.rows().contains(id); }));
  }

 private:
  /// A partition that this step touches.
  struct Contest {
    RowId partition;
    RowId old_winner = kNoId;
    /// Where the old winner is among the step's removed rows, if it is.
    uint32_t removed_at = kNoRow;
    std::optional<Claim> leader;
    /// Where the leader is among the step's added rows, if that is known.
    uint32_t added_at = kNoRow;
  };

  /// The partition's key, the winning row's id, and its sort key.
  Layout winner_layout(const Setup& setup) const {
    Layout layout = setup.layout(spec_.partition);
    layout.insert(layout.end(), {Physical::Int64, Physical::String});
    return layout;
  }

  void open_contests(IdsView removed, IdsView added) {
    contests_.clear();
    Ids partitions;
    for (const IdsView side : {removed, added}) {
      for (const RowId partition : side) {
        contest_places_.grow_to(partition + 1, 0);
        uint32_t& place = contest_places_[partition];
        if (place < partitions.size() && partitions[place] == partition) continue;
        place = static_cast<uint32_t>(partitions.size());
        partitions.push_back(partition);
      }
    }
    const Batch stored = winners_.rows().get(partitions);
    const size_t winner_column = spec_.partition.size();
    for (size_t i = 0; i < partitions.size(); ++i) {
      Contest& contest = contests_.emplace_back(Contest{partitions[i]});
      if (stored[winner_column].is_null(i)) continue;
      contest.old_winner = stored[winner_column].at<RowId>(i);
      contest.leader = Claim{partitions[i], SortKey(stored[winner_column + 1].text(i)), contest.old_winner};
    }
  }

  Contest& contest_of(RowId partition) { return contests_[contest_places_[partition]]; }

  void withdraw(RowId partition, RowId row, uint32_t at) {
    Contest& contest = contest_of(partition);
    if (contest.old_winner == row) {
      contest.leader.reset();
      contest.removed_at = at;
    } else if (losers_.contains(row)) {
      forget_loser(partition, row);
    }
  }

  void forget_loser(RowId partition, RowId row) {
    losers_.erase(partition, row);
    stored_losers_.erase(row);
  }

  void enter(Claim claim, uint32_t at) {
    Contest& contest = contest_of(claim.partition);
    if (contest.leader && *contest.leader < claim) return lose(std::move(claim));
    if (contest.leader) lose(std::move(*contest.leader));
    contest.leader = std::move(claim);
    contest.added_at = at;
  }

  void lose(Claim claim) {
    if (!keeps_losers_) return;
    losers_.insert(claim.partition, claim.row, claim.order.view());
    new_losers_.push_back(std::move(claim));
  }

  void store_new_losers() {
    Ids rows;
    std::vector<Column> columns{Column(Physical::Int64), Column(Physical::String)};
    for (const Claim& claim : std::exchange(new_losers_, {})) {
      if (!losers_.contains(claim.row)) continue;
      rows.push_back(claim.row);
      columns[0].append<RowId>(claim.partition);
      columns[1].append_text(claim.order.view());
    }
    stored_losers_.put(rows, make_batch(std::move(columns), rows.size()));
  }

  /// With the old winner gone, an earlier loser may be the best.
  void recall_best_loser(Contest& contest) {
    const RowId best = losers_.least(contest.partition);
    if (best == kNoId) return;
    Claim claim{contest.partition, SortKey(losers_.key(best)), best};
    if (contest.leader && *contest.leader < claim) return;
    forget_loser(claim.partition, best);
    enter(std::move(claim), kNoRow);
  }

  /// The target keeps a winner that expires, so no loser may take its place.
  void forget_losers(RowId partition) {
    for (RowId loser = 0; (loser = losers_.least(partition)) != kNoId;) forget_loser(partition, loser);
  }

  /// Collects rows that are either in one side of the step or unchanged in the input.
  struct Picks {
    const Batch& of_step;
    Selection places;
    Ids to_fetch;
    Ids partitions;

    void add(RowId partition, RowId row, uint32_t at) {
      places.push_back(at != kNoRow ? at : static_cast<uint32_t>(of_step.rows + to_fetch.size()));
      if (at == kNoRow) to_fetch.push_back(row);
      partitions.push_back(partition);
    }
    Rows rows(Operator& input) const {
      const std::vector<Batch> parts{of_step, to_fetch.empty() ? Batch{} : input.fetch(to_fetch)};
      return {take(concat(parts), places), partitions};
    }
  };

  Delta close_contests(const Delta& delta) {
    for (Contest& contest : contests_) {
      if (contest.removed_at != kNoRow)
        delta.is_expiry ? forget_losers(contest.partition) : recall_best_loser(contest);
    }
    store_new_losers();
    std::erase_if(contests_, [](const Contest& c) {
      return c.removed_at == kNoRow && (c.leader ? c.leader->row : kNoId) == c.old_winner;
    });
    const auto after_updates =
        std::stable_partition(contests_.begin(), contests_.end(),
                              [](const Contest& c) { return c.leader && c.old_winner != kNoId; });

    Picks before{delta.removed.batch};
    Picks after{delta.added.batch};
    std::vector<Column> claims{Column(Physical::Int64), Column(Physical::String)};
    for (const Contest& contest : contests_) {
      if (contest.old_winner != kNoId) before.add(contest.partition, contest.old_winner, contest.removed_at);
      if (contest.leader) {
        after.add(contest.partition, contest.leader->row, contest.added_at);
        claims[0].append<RowId>(contest.leader->row);
        claims[1].append_text(contest.leader->order.view());
      } else {
        winners_.erase(contest.partition);
      }
    }
    Delta output{before.rows(input_), after.rows(input_),
                 static_cast<size_t>(after_updates - contests_.begin())};
    winners_.rows().put(output.added.ids, side_by_side(select_columns(output.added.batch, spec_.partition),
                                                       make_batch(std::move(claims), output.added.size())));
    return output;
  }

  const plan::TopRow& spec_;
  Operator& input_;
  bool keeps_losers_;
  KeyedRows winners_;
  /// By input row: its partition and its sort key.
  RowStore stored_losers_;
  Heaps losers_;

  // Of the current step:
  std::vector<Contest> contests_;
  /// By partition. Places of earlier steps are left in it.
  Buffer<uint32_t> contest_places_;
  std::vector<Claim> new_losers_;
};

}  // namespace

std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::TopRow& top_row) {
  return std::make_unique<TopRow>(setup, top_row);
}

}  // namespace widen
