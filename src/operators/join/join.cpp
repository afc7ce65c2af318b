#include <fmt/core.h>

#include "data/parallel.h"
#include "operators/factories.h"
#include "operators/join/dimension.h"
#include "operators/withheld.h"

namespace widen {
namespace {

using Entry = Dimension::Entry;
using Entries = Buffer<Entry>;

/// The entry of a fact whose key or time cannot be computed.
constexpr Entry kFailed = Dimension::kNoEntry - 1;

/// Every form of join. It stores no fact, only the dimension entry that each was last joined with.
/// A repair fetches facts from the input, and matches them like fresh ones.
class Join final : public JoinOperator {
 public:
  Join(const Setup& setup, const plan::Join& spec)
      : spec_(spec),
        node_(setup.id()),
        input_(*setup.inputs[0]),
        dimension_(setup, spec),
        matches_(setup.store, setup.part("matches")),
        withheld_(setup, setup.input_node().columns, setup.node.row_label) {
    for (RowId fact = 0; fact < matches_.limit(); ++fact) {
      prefetch_list(entry_of(fact + kPrefetchDistance));
      // Its time is not at hand, so the next version of its key will have to look.
      if (entry_of(fact) < kFailed) dimension_.facts().link(stored_id(fact), entry_of(fact), INT64_MAX);
    }
    dimension_.resume_repairs();
  }

  Delta apply(std::span<const Delta* const> inputs) override {
    dimension_.apply(*inputs[1]);
    const Delta& facts = *inputs[0];
    const Entries old_entries = entries_of(facts.removed.ids);
    // A repair further up is no new arrival.
    const bool keeps_rows = spec_.kind == plan::Join::Kind::AtArrival && facts.is_repair;
    const Matched matched =
        match(facts.added.batch, std::span(old_entries).first(keeps_rows ? facts.updates : 0));
    Batch rows;
    in_parallel(2, facts.added.size(), [&](size_t part) {
      part == 0 ? void(rows = dimension_.rows(matched.entries)) : relink(facts, old_entries, matched);
    });
    return finish(facts, old_entries, matched.entries, rows);
  }

  Backlog backlog() const override {
    return dimension_.facts().has_queued() ? Backlog::Deferrable : Backlog::None;
  }

  Delta work_off(size_t rows) override {
    Rows facts{.ids = dimension_.pop_repairs(rows)};
    if (facts.size() > 0) facts.batch = input_.fetch(facts.ids);
    Entries old_entries = entries_of(facts.ids);
    Matched matched = match(facts.batch, {});
    link(facts.ids, matched);
    Entries& entries = matched.entries;

    Selection moved;
    for (uint32_t row = 0; row < facts.size(); ++row) {
      if (entries[row] == old_entries[row]) continue;
      old_entries[moved.size()] = old_entries[row];
      entries[moved.size()] = entries[row];
      moved.push_back(row);
    }
    facts = take(facts, moved);
    old_entries.resize(moved.size());
    entries.resize(moved.size());
    Delta delta =
        drop_unchanged(finish({facts, facts, facts.size()}, old_entries, entries, dimension_.rows(entries)));
    // Facts that only waited for a fetch were never written, so they are no repairs.
    repaired_ +=
        spec_.cache ? delta.removed.size() : delta.removed.size() + delta.added.size() - delta.updates;
    return delta;
  }

  Batch fetch(IdsView ids) override {
    Mask keep;
    expr::Failures none;
    const Entries entries = entries_of(ids);
    return widened(input_.fetch(ids), entries, dimension_.rows(entries), keep, none);
  }

  RowId id_limit() const override { return input_.id_limit(); }

  Rows rows_between(RowId begin, RowId end) override {
    Rows facts = input_.rows_between(begin, end);
    Mask keep;
    expr::Failures known;
    const Entries entries = entries_of(facts.ids);
    facts.batch = widened(facts.batch, entries, dimension_.rows(entries), keep, known);
    return filter({.added = std::move(facts)}, {}, keep).added;
  }

  Dimension& dimension() override { return dimension_; }

  void report(Report& report) override {
    withheld_.report(report);
    report.repaired_rows += repaired_;
    const FactLists& lists = dimension_.facts();
    report.joins[node_] = {lists.facts(), lists.unmatched_facts(), lists.queued_facts()};
    const uint64_t early = spec_.kind == plan::Join::Kind::AsOf ? dimension_.facts_before_first_version() : 0;
    if (early == 0) return;
    report
        .counts[fmt::format("facts are older than the first version of their row in {}, and match nothing. "
                            "'versions.before-first' = 'first' on that table gives them that version",
                            spec_.dimension_name)] += early;
  }

 private:
  struct Matched {
    Entries entries;
    /// Null if the join has none.
    ColumnPtr times;
  };

  // Stored plus one, so that the zero of an unused id is kNoEntry.
  Entry entry_of(RowId fact) const { return matches_[fact] - 1; }
  void set_entry(RowId fact, Entry entry) {
    if (entry_of(fact) != entry) matches_.change(fact) = entry + 1;
  }

  Entries entries_of(IdsView facts) const {
    Entries entries(facts.size());
    for (size_t row = 0; row < facts.size(); ++row) entries[row] = entry_of(facts[row]);
    return entries;
  }

  [[gnu::always_inline]] void prefetch_list(Entry entry) const {
    dimension_.facts().prefetch(entry < kFailed ? entry : 0);
  }

  void unlink(RowId fact, Entry entry) {
    set_entry(fact, Dimension::kNoEntry);
    if (entry >= kFailed) return;
    dimension_.facts().unlink(stored_id(fact), entry);
    dimension_.note_unlinked(entry);
  }

  /// The first facts keep their entry in `kept` unless their key changed.
  Matched match(const Batch& facts, std::span<const Entry> kept) {
    if (facts.rows == 0) return {};
    Batch keys{.rows = facts.rows};
    for (const auto& key : spec_.fact_keys)
      keys.columns.push_back(expr::evaluate(*key, facts, key_failures_));
    const ColumnPtr times =
        spec_.fact_time ? expr::evaluate(*spec_.fact_time, facts, key_failures_) : nullptr;
    Entries entries = dimension_.match(keys, times.get());
    for (const expr::Failure& failure : key_failures_) entries[failure.row] = kFailed;
    for (size_t row = 0; row < kept.size(); ++row) {
      if (kept[row] < kFailed && entries[row] < kFailed && !dimension_.is_waiting(kept[row]) &&
          dimension_.same_key(kept[row], entries[row]))
        entries[row] = kept[row];
    }
    return {std::move(entries), times};
  }

  /// It touches nothing that Dimension::rows() does.
  void relink(const Delta& facts, std::span<const Entry> old_entries, const Matched& matched) {
    for (size_t row = 0; row < old_entries.size(); ++row) {
      if (row < facts.updates && old_entries[row] == matched.entries[row]) continue;
      prefetch_list(old_entries[std::min(row + kPrefetchDistance, old_entries.size() - 1)]);
      unlink(facts.removed.ids[row], old_entries[row]);
    }
    link(facts.added.ids, matched, old_entries.first(facts.updates));
  }

  /// The first facts are still linked if they have the entry in `linked`. The others are not.
  void link(IdsView facts, const Matched& matched, std::span<const Entry> linked = {}) {
    const std::span<const Entry> entries = matched.entries;
    const int64_t* times = matched.times ? matched.times->values<int64_t>().data() : nullptr;
    for (size_t row = 0; row < facts.size(); ++row) set_entry(facts[row], entries[row]);
    FactLists& lists = dimension_.facts();
    for (size_t row = 0; row < facts.size(); ++row) {
      prefetch_list(entries[std::min(row + 2 * kPrefetchDistance, facts.size() - 1)]);
      const Entry entry = entries[row];
      if (entry >= kFailed) continue;
      const int64_t time = times != nullptr ? times[row] : 0;
      row < linked.size() && linked[row] == entry ? lists.note_time(entry, time)
                                                  : lists.link(stored_id(facts[row]), entry, time);
    }
  }

  /// `rows` are those of `entries`.
  Delta finish(Delta delta, std::span<const Entry> old_entries, std::span<const Entry> entries,
               const Batch& rows) {
    Mask keep_removed;
    Mask keep_added;
    expr::Failures known;
    expr::Failures failures = std::exchange(key_failures_, {});
    const Batch old_rows = std::ranges::equal(old_entries, entries) ? rows : dimension_.rows(old_entries);
    delta.removed.batch = widened(delta.removed.batch, old_entries, old_rows, keep_removed, known);
    delta.added.batch = widened(delta.added.batch, entries, rows, keep_added, failures);
    withheld_.forget(delta.removed.ids);
    withheld_.add(delta.added, failures);
    dimension_.collect_garbage();
    return filter(std::move(delta), keep_removed, keep_added);
  }

  /// The facts beside the rows of their entries. `keep` marks those that belong in the output.
  Batch widened(const Batch& facts, std::span<const Entry> entries, Batch rows, Mask& keep,
                expr::Failures& failures) {
    if (facts.rows == 0) return {};
    keep.resize(facts.rows);
    const auto mark = [&](auto is_kept) { std::ranges::transform(entries, keep.begin(), is_kept); };
    if (!spec_.left_outer) {
      mark([&](Entry entry) { return dimension_.has_row(entry); });
    } else if (spec_.cache) {
      mark([&](Entry entry) { return entry != kFailed && !dimension_.is_waiting(entry); });
    } else {
      mark([](Entry entry) { return entry != kFailed; });
    }
    if (spec_.condition) rows = without_rejected(facts, rows, entries, keep, failures);
    return side_by_side(facts, rows);
  }

  /// Turns the rows that fail the rest of ON into misses.
  Batch without_rejected(const Batch& facts, const Batch& rows, std::span<const Entry> entries, Mask& keep,
                         expr::Failures& failures) const {
    expr::Failures all;
    const Mask passes = where_true(*expr::evaluate(*spec_.condition, side_by_side(facts, rows), all));
    for (expr::Failure& failure : all) {
      if (!dimension_.has_row(entries[failure.row])) continue;
      keep[failure.row] = 0;
      failures.push_back(std::move(failure));
    }
    Selection accepted(facts.rows);
    for (uint32_t row = 0; row < facts.rows; ++row) {
      accepted[row] = passes[row] != 0 ? row : kNoRow;
      if (!spec_.left_outer) keep[row] &= passes[row];
    }
    return spec_.left_outer ? take(rows, accepted) : rows;
  }

  const plan::Join& spec_;
  plan::NodeId node_;
  Operator& input_;
  Dimension dimension_;
  DurableArray<Entry> matches_;
  Withheld withheld_;
  /// From match() to finish(). A repair has none: a fact with such a failure is in no list.
  expr::Failures key_failures_;
  uint64_t repaired_ = 0;
};

}  // namespace

std::unique_ptr<Operator> make_operator(const Setup& setup, const plan::Join& join) {
  return std::make_unique<Join>(setup, join);
}

}  // namespace widen
