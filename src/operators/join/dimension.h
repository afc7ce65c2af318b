#pragma once

#include "operators/join/fact_lists.h"
#include "operators/join/timelines.h"
#include "operators/operator.h"
#include "state/durable_array.h"
#include "state/keyed_rows.h"

namespace widen {

/// The dimension side of a join: for each key, a timeline of entries. An entry is a dimension row, a
/// delete, or the stand-in to which a key's unmatched facts are linked. A current join is the case of
/// one entry that starts at the beginning of time.
///
/// Entries never change, and one that was replaced stays until no fact is linked to it. That is how the
/// join can always reproduce the row that it last sent.
class Dimension {
 public:
  using Entry = FactLists::Entry;
  /// For a fact whose key or time is NULL, which nothing can ever match.
  static constexpr Entry kNoEntry = UINT32_MAX;

  Dimension(const Setup& setup, const plan::Join& spec);

  /// Queues the facts whose match this may change.
  void apply(const Delta& delta);

  /// The entry for each fact. `times` is null if the join has none.
  Buffer<Entry> match(const Batch& keys, const Column* times);
  bool has_row(Entry entry) const { return facts_.has_row(entry); }
  /// The entry's facts wait for their key to be fetched, and are not in the output.
  bool is_waiting(Entry entry) const { return spec_.cache && entries_[entry].status >= Status::Asking; }
  bool same_key(Entry a, Entry b) const { return entries_[a].key == entries_[b].key; }
  /// NULLs for an entry without a row.
  Batch rows(std::span<const Entry> entries);

  FactLists& facts() { return facts_; }
  const FactLists& facts() const { return facts_; }
  /// Once the facts are linked again after a start, queues what was queued at the last commit.
  void resume_repairs();
  /// Unlinks up to `limit` facts that need a new match.
  Ids pop_repairs(size_t limit);
  /// The entry has lost a fact, and may be unused now.
  void note_unlinked(Entry entry);
  /// Frees unused entries and keys. Call it at the end of a step.
  void collect_garbage();

  uint64_t facts_before_first_version() const;

  /// The live entries of one key, with their inclusive bounds, by start.
  struct Span {
    Entry entry;
    int64_t first_time;
    int64_t last_time;
  };
  std::vector<Span> timeline_of(const Batch& key) const;

 private:
  friend class Demand;

  enum class Status : uint16_t {
    Free,
    Live,
    Replaced,
    StandIn,
    /// The stand-in of a key that is being fetched, and the same once the answer is in.
    Asking,
    Answered,
  };

  struct Stored {
    /// Inclusive.
    int64_t first_time;
    int64_t last_time;
    /// The row's id in the input.
    RowId source;
    uint32_t key;
    Status status;
    uint16_t needs_repair;
  };
  using Start = Timelines::Start;
  struct Key {
    /// The live entries, by start.
    Timelines::Handle timeline;
    Entry stand_in = kNoEntry;
    uint32_t entries = 0;
  };
  /// Rows of the input that can match, as the join sees them.
  struct Spans {
    Rows rows;
    Batch keys;
    Buffer<int64_t> first_times;
    Buffer<int64_t> last_times;
  };

  Spans spans_of(const Rows& rows) const;
  void remove(const Spans& spans);
  void add(const Spans& spans);
  Entry create(const Stored& stored, bool is_row = false);
  bool precedes(const Start& a, const Start& b) const;
  void queue_overtaken_facts(Entry entry);
  void queue(Entry entry);
  Entry choose(const Key& key, int64_t time) const;
  void choose_all(IdsView key_ids, const int64_t* times, Entry* entries) const;
  void prefetch_timelines(IdsView key_ids, size_t row) const;
  void note_newest(IdsView key_ids);
  void add_stand_ins(const Batch& keys, SelectionView rows, Buffer<Entry>& entries);

  const plan::Join& spec_;
  std::vector<bool> stored_columns_;
  KeyedRows key_ids_;
  Buffer<Key> keys_;
  Timelines timelines_;
  /// If entries have no times, the last of each key's timeline, which spares a match two cache misses.
  Buffer<Entry> newest_;
  DurableArray<Stored> entries_;
  RowStore rows_;
  FactLists facts_;
  Entry entry_limit_ = 0;
  Buffer<Entry> free_entries_;
  Buffer<Entry> maybe_unused_;
  IdSet is_touched_;

  // Only if it is fetched on demand:
  Ids missed_keys_;
  /// For each key, the number of the last match() that had it.
  Buffer<uint32_t> last_uses_;
  uint32_t matches_ = 0;
};

class JoinOperator : public Operator {
 public:
  virtual Dimension& dimension() = 0;
};

}  // namespace widen
