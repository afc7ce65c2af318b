#include "operators/join/dimension.h"

#include "plan/prune.h"

#include "data/parallel.h"

namespace widen {
namespace {

using Kind = plan::Join::Kind;

void unmark_nulls(const Column& column, Mask& mask) {
  const auto nulls = column.nulls();
  for (size_t row = 0; row < nulls.size(); ++row) mask[row] &= nulls[row] ^ 1;
}

/// A bound as an inclusive one. `outwards` is -1 for a start and 1 for an end.
Buffer<int64_t> inclusive_times(const Batch& batch, const std::optional<plan::Join::Bound>& bound,
                                int outwards) {
  Buffer<int64_t> times(batch.rows, outwards < 0 ? INT64_MIN : INT64_MAX);
  for (size_t row = 0; bound && row < batch.rows; ++row) {
    const Column& column = batch[bound->column];
    if (column.is_null(row)) continue;
    const Int128 time = Int128{column.at<int64_t>(row)} - (bound->inclusive ? 0 : outwards);
    times[row] = static_cast<int64_t>(std::clamp<Int128>(time, INT64_MIN, INT64_MAX));
  }
  return times;
}

}  // namespace

Dimension::Dimension(const Setup& setup, const plan::Join& spec)
    : spec_(spec),
      stored_columns_(plan::copied_columns(setup.plan, setup.node)),
      key_ids_(setup.store, setup.part("keys"), setup.layout(spec.dimension_keys, 1)),
      keys_(key_ids_.rows().id_limit(), {}),
      entries_(setup.store, setup.part("entries")),
      rows_(setup.store, setup.node.rows_name, layout_of(setup.input_node(1).columns, stored_columns_)),
      entry_limit_(stored_id(entries_.limit())) {
  for (Entry entry = 0; entry < entry_limit_; ++entry) {
    __builtin_prefetch(keys_.data() + entries_[entry + 2 * kPrefetchDistance].key);
    if (const RowId near = entries_[entry + kPrefetchDistance].key; near < keys_.size())
      timelines_.prefetch(keys_[near].timeline);
    facts_.open(entry, rows_.contains(entry));
    const Stored stored = entries_[entry];
    if (stored.status == Status::Free) {
      free_entries_.push_back(entry);
      continue;
    }
    Key& key = keys_[stored.key];
    ++key.entries;
    if (stored.status == Status::StandIn || stored.status == Status::Asking) key.stand_in = entry;
    if (stored.status == Status::Asking) missed_keys_.push_back(stored.key);
    if (stored.status == Status::Live) timelines_.push_back(key.timeline, {stored.first_time, entry});
  }
  const Ids all_keys = ids_between(0, keys_.size(), [&](RowId key) { return keys_[key].entries > 0; });
  for (size_t i = 0; i < all_keys.size(); ++i) {
    prefetch_timelines(all_keys, i);
    std::ranges::sort(timelines_[keys_[all_keys[i]].timeline],
                      [&](const Start& a, const Start& b) { return precedes(a, b); });
  }
  note_newest(all_keys);
}

/// For a loop that has come to `row`.
[[gnu::always_inline]] inline void Dimension::prefetch_timelines(IdsView key_ids, size_t row) const {
  if (row + 2 * kPrefetchDistance >= key_ids.size()) return;
  if (const RowId far = key_ids[row + 2 * kPrefetchDistance]; far != kNoId) __builtin_prefetch(&keys_[far]);
  if (const RowId near = key_ids[row + kPrefetchDistance]; near != kNoId)
    timelines_.prefetch(keys_[near].timeline);
}

void Dimension::note_newest(IdsView key_ids) {
  if (spec_.fact_time) return;
  newest_.grow_to(keys_.size(), kNoEntry);
  for (const RowId key : key_ids) {
    const auto timeline = timelines_[keys_[key].timeline];
    newest_[key] = timeline.empty() ? kNoEntry : timeline.back().entry;
  }
}

void Dimension::resume_repairs() {
  for (Entry entry = 0; entry < entry_limit_; ++entry) {
    if (entries_[entry].needs_repair != 0) facts_.queue(entry);
  }
}

/// Of entries with one start the last is chosen, so a row beats a delete, and the same row wins after a
/// restart.
bool Dimension::precedes(const Start& a, const Start& b) const {
  if (a.time != b.time) return a.time < b.time;
  return std::pair(has_row(a.entry), entries_[a.entry].source) <
         std::pair(has_row(b.entry), entries_[b.entry].source);
}

Dimension::Spans Dimension::spans_of(const Rows& rows) const {
  Mask can_match(rows.size(), 1);
  for (const size_t column : spec_.dimension_keys) unmark_nulls(rows.batch[column], can_match);
  for (const auto& bound : {spec_.from, spec_.to}) {
    if (bound && !bound->open_if_null) unmark_nulls(rows.batch[bound->column], can_match);
  }
  Spans spans{filter({.added = rows}, {}, can_match).added};
  spans.keys = select_columns(spans.rows.batch, spec_.dimension_keys);
  spans.first_times = inclusive_times(spans.rows.batch, spec_.from, -1);
  spans.last_times = inclusive_times(spans.rows.batch, spec_.to, 1);
  return spans;
}

void Dimension::apply(const Delta& delta) {
  if (delta.removed.size() > 0) remove(spans_of(delta.removed));
  if (delta.added.size() > 0) add(spans_of(delta.added));
}

void Dimension::remove(const Spans& spans) {
  const Ids key_ids = key_ids_.find(spans.keys);
  Ids touched;
  for (size_t row = 0; row < key_ids.size(); ++row) {
    prefetch_timelines(key_ids, row);
    const RowId soon = key_ids[std::min(row + kPrefetchDistance / 2, key_ids.size() - 1)];
    const Entry likely = timelines_[keys_[soon].timeline].back().entry;
    entries_.prefetch(likely);
    facts_.prefetch(likely);
    const auto timeline = timelines_[keys_[key_ids[row]].timeline];
    auto start = std::ranges::lower_bound(timeline, spans.first_times[row], {}, &Start::time);
    while (entries_[start->entry].source != spans.rows.ids[row]) ++start;
    entries_.change(start->entry).status = Status::Replaced;
    queue(start->entry);
    maybe_unused_.push_back(start->entry);
    if (is_touched_.insert(key_ids[row])) touched.push_back(key_ids[row]);
  }
  is_touched_.clear(touched);
  for (const RowId key : touched) {
    const auto timeline = timelines_[keys_[key].timeline];
    const auto is_gone = [&](const Start& start) { return entries_[start.entry].status != Status::Live; };
    const auto kept = std::remove_if(timeline.begin(), timeline.end(), is_gone) - timeline.begin();
    timelines_.resize(keys_[key].timeline, static_cast<uint32_t>(kept));
  }
  note_newest(touched);
}

void Dimension::add(const Spans& spans) {
  Selection created;
  const Ids key_ids = key_ids_.intern(spans.keys, created);
  keys_.grow_to(key_ids_.rows().id_limit(), {});
  const Batch& batch = spans.rows.batch;
  const Column encoded = encode_rows(keep_columns(batch, stored_columns_));
  const auto in_order = [&](const Start& a, const Start& b) { return precedes(a, b); };

  Buffer<Entry> added(key_ids.size());
  Ids unsorted;
  for (size_t row = 0; row < key_ids.size(); ++row) {
    prefetch_timelines(key_ids, row);
    const bool is_row = !spec_.deleted || batch[*spec_.deleted].at<int64_t>(row) == 0;
    added[row] = create({spans.first_times[row], spans.last_times[row], spans.rows.ids[row],
                         stored_id(key_ids[row]), Status::Live},
                        is_row);
    if (is_row) rows_.put(added[row], encoded.text(row));
    Timelines::Handle& timeline = keys_[key_ids[row]].timeline;
    const Start start{spans.first_times[row], added[row]};
    if (!timeline.empty() && !in_order(timelines_[timeline].back(), start) &&
        is_touched_.insert(key_ids[row]))
      unsorted.push_back(key_ids[row]);
    timelines_.push_back(timeline, start);
  }
  // Once for each key, so that a long history in reverse order is not moved once for each version.
  is_touched_.clear(unsorted);
  for (const RowId key : unsorted) {
    const auto timeline = timelines_[keys_[key].timeline];
    const auto sorted_end = std::ranges::is_sorted_until(timeline, in_order);
    std::sort(sorted_end, timeline.end(), in_order);
    std::ranges::inplace_merge(timeline, sorted_end, in_order);
  }
  note_newest(key_ids);
  if (facts_.facts() == 0) return;
  for (const Entry entry : added) queue_overtaken_facts(entry);
}

Dimension::Entry Dimension::create(const Stored& stored, bool is_row) {
  Entry entry = entry_limit_;
  if (free_entries_.empty()) {
    entry_limit_ = stored_id(RowId{entry} + 1);
  } else {
    entry = free_entries_.back();
    free_entries_.pop_back();
  }
  entries_.change(entry) = stored;
  facts_.open(entry, is_row);
  ++keys_[stored.key].entries;
  return entry;
}

/// A new entry can only take facts that have no match or an earlier start, and are not older than it.
void Dimension::queue_overtaken_facts(Entry entry) {
  const Stored stored = entries_[entry];
  const Key& key = keys_[stored.key];
  const auto queue_if_reached = [&](Entry other) {
    if (other != kNoEntry && facts_.latest_time(other) >= stored.first_time) queue(other);
  };
  const auto timeline = timelines_[key.timeline];
  const auto own = std::ranges::lower_bound(timeline, Start{stored.first_time, entry},
                                            [&](const Start& a, const Start& b) { return precedes(a, b); });
  const bool is_first = own == timeline.begin();
  // Ranges may overlap, so any earlier one may hold such facts. Of versions, only the one before does.
  const auto earliest = spec_.kind == Kind::Range || is_first ? timeline.begin() : own - 1;
  for (auto other = earliest; other != own; ++other) queue_if_reached(other->entry);
  if (spec_.kind == Kind::Range || is_first) queue_if_reached(key.stand_in);

  if (spec_.first_version_extends && is_first) {
    if (key.stand_in != kNoEntry) queue(key.stand_in);
    const auto old_first =
        std::find_if(own, timeline.end(), [&](const Start& s) { return facts_.count(s.entry) > 0; });
    if (old_first != timeline.end()) queue(old_first->entry);
  }
}

void Dimension::queue(Entry entry) {
  if ((spec_.kind == Kind::AtArrival && !is_waiting(entry)) || facts_.count(entry) == 0) return;
  entries_.change(entry).needs_repair = 1;
  facts_.queue(entry);
}

inline Dimension::Entry Dimension::choose(const Key& key, int64_t time) const {
  const Start* const first = timelines_[key.timeline].data();
  // A binary search without branches to mispredict. It ends at the last start at or before `time`, if any.
  const Start* start = first;
  for (size_t count = key.timeline.size; count > 1; count -= count / 2) {
    start += start[count / 2].time <= time ? count / 2 : 0;
  }
  if (key.timeline.empty() || (start->time > time && !spec_.first_version_extends)) return key.stand_in;
  if (spec_.kind != Kind::Range) return start->entry;
  for (; entries_[start->entry].last_time < time; --start) {
    if (start == first) return key.stand_in;
  }
  return start->entry;
}

void Dimension::choose_all(IdsView key_ids, const int64_t* times, Entry* entries) const {
  if (times == nullptr) {
    for (size_t row = 0; row < key_ids.size(); ++row)
      entries[row] = key_ids[row] < newest_.size() ? newest_[key_ids[row]] : kNoEntry;
    for (size_t row = 0; row < key_ids.size(); ++row) {
      if (entries[row] == kNoEntry && key_ids[row] != kNoId) entries[row] = keys_[key_ids[row]].stand_in;
    }
    return;
  }
  for (size_t row = 0; row < key_ids.size(); ++row) {
    prefetch_timelines(key_ids, row);
    entries[row] = key_ids[row] != kNoId ? choose(keys_[key_ids[row]], times[row]) : kNoEntry;
  }
}

Buffer<Dimension::Entry> Dimension::match(const Batch& keys, const Column* times) {
  Ids key_ids(spec_.cache ? keys.rows : 0);
  Buffer<Entry> entries(keys.rows);
  const Ranges ranges(keys.rows);
  ranges.in_parallel([&](size_t part) {
    const size_t begin = ranges.begin(part);
    const Ids ids = key_ids_.find(slice(keys, begin, ranges.end(part) - begin));
    choose_all(ids, times != nullptr ? &times->values<int64_t>()[begin] : nullptr, &entries[begin]);
    if (spec_.cache) std::ranges::copy(ids, &key_ids[begin]);
  });

  Mask can_match(keys.rows, 1);
  for (const ColumnPtr& column : keys.columns) unmark_nulls(*column, can_match);
  if (times != nullptr) unmark_nulls(*times, can_match);
  Selection unmatched;
  for (uint32_t row = 0; row < keys.rows; ++row) {
    if (can_match[row] == 0) {
      entries[row] = kNoEntry;
    } else if (entries[row] == kNoEntry) {
      unmatched.push_back(row);
    }
  }
  if (!unmatched.empty()) add_stand_ins(keys, unmatched, entries);
  if (spec_.cache) {
    last_uses_.grow_to(keys_.size(), ++matches_);
    for (const RowId key : key_ids) {
      if (key != kNoId) last_uses_[key] = matches_;
    }
  }
  return entries;
}

void Dimension::add_stand_ins(const Batch& keys, SelectionView rows, Buffer<Entry>& entries) {
  Selection created;
  const Ids key_ids = key_ids_.intern(take(keys, rows), created);
  keys_.grow_to(key_ids_.rows().id_limit(), {});
  for (size_t i = 0; i < rows.size(); ++i) {
    Entry& stand_in = keys_[key_ids[i]].stand_in;
    if (stand_in == kNoEntry) {
      stand_in =
          create({.key = stored_id(key_ids[i]), .status = spec_.cache ? Status::Asking : Status::StandIn});
      if (spec_.cache) missed_keys_.push_back(key_ids[i]);
      maybe_unused_.push_back(stand_in);
    }
    entries[rows[i]] = stand_in;
  }
}

Batch Dimension::rows(std::span<const Entry> entries) {
  if (entries.empty()) return {};
  Ids ids(entries.size());
  std::ranges::copy(entries, ids.begin());
  return rows_.get(ids);
}

Ids Dimension::pop_repairs(size_t limit) {
  Buffer<Entry> finished;
  Ids facts = facts_.pop(limit, finished);
  for (const Entry entry : finished) entries_.change(entry).needs_repair = 0;
  maybe_unused_.append(finished);
  return facts;
}

void Dimension::note_unlinked(Entry entry) {
  if (facts_.count(entry) == 0) maybe_unused_.push_back(entry);
}

void Dimension::collect_garbage() {
  for (size_t i = 0; i < maybe_unused_.size(); ++i) {
    if (i + kPrefetchDistance < maybe_unused_.size()) rows_.prefetch(maybe_unused_[i + kPrefetchDistance]);
    const Entry entry = maybe_unused_[i];
    const Stored stored = entries_[entry];
    if (stored.status == Status::Free) continue;
    // Of a fetched dimension, a stand-in is what says that its key is known, or was asked for.
    const bool is_wanted = stored.status == Status::Live ||
                           (spec_.cache && keys_[stored.key].stand_in == entry) || facts_.count(entry) > 0 ||
                           facts_.is_queued(entry);
    if (is_wanted) continue;
    entries_.change(entry) = {};
    rows_.erase(entry);
    free_entries_.push_back(entry);
    Key& key = keys_[stored.key];
    if (key.stand_in == entry) key.stand_in = kNoEntry;
    if (--key.entries == 0) key_ids_.erase(stored.key);
  }
  maybe_unused_.clear();
}

std::vector<Dimension::Span> Dimension::timeline_of(const Batch& key) const {
  const RowId id = key_ids_.find(key)[0];
  if (id == kNoId) return {};
  std::vector<Span> spans;
  for (const Start& start : timelines_[keys_[id].timeline])
    spans.push_back({start.entry, start.time, entries_[start.entry].last_time});
  return spans;
}

uint64_t Dimension::facts_before_first_version() const {
  uint64_t count = 0;
  for (const Key& key : keys_) {
    if (key.stand_in != kNoEntry && !key.timeline.empty()) count += facts_.count(key.stand_in);
  }
  return count;
}

}  // namespace widen
