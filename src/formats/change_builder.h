#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "data/changes.h"
#include "formats/value_reader.h"
#include "plan/table.h"

namespace widen {

/// For each column of a table, its value in one row, or null if the record has none.
using Cells = std::vector<const RawValue*>;

/// A TRUNCATE or DROP.
struct Emptying {
  /// Empty for the whole table.
  std::string shard;
  int64_t commit_time;
};

/// Collects one table's changes from rows of raw values. It converts only the columns that are needed.
class ChangeBuilder {
 public:
  /// Both must outlive the builder.
  ChangeBuilder(const SourceTable& table, const Format& format);

  /// Gives a column its value from around the record: a message's key, or metadata. It serves every row
  /// that has no value of its own, until it is replaced.
  void set_context(size_t column, const RawValue* value) { context_[column] = value; }
  void set_wire_type(size_t column, WireType wire);
  /// For the rows that have none of their own.
  void set_commit_time(int64_t commit_time) { context_commit_time_ = commit_time; }
  /// The table that the next rows are from, or "". The text must last while they are added.
  void set_shard(std::string_view shard) { shard_ = shard; }
  /// For each column, one row or none, to stand for a missing field. The list must last while it is set.
  void set_fills(const std::vector<ColumnPtr>* fills) { fills_ = fills; }
  /// The next rows come from before their table was emptied at this time, so each is deleted again.
  void set_emptied_at(std::optional<int64_t> commit_time) { emptied_at_ = commit_time; }

  /// Throws Malformed, so call it inside attempt().
  void add(ChangeKind kind, const Cells& cells, int64_t commit_time);
  /// Adds `after`, and first deletes `before` if the key has changed.
  void add_update(const Cells& before, const Cells& after, int64_t commit_time);

  /// Notes that the shard loses its rows, after those so far. Throws Malformed.
  void empty_shard(int64_t commit_time);
  /// To be asked after each record.
  std::optional<Emptying> take_emptying() { return std::exchange(emptying_, std::nullopt); }

  /// Runs `decode` for one record. If that throws Malformed, its rows are taken back out.
  template <typename Decode>
  std::optional<Malformed> attempt(Decode decode) {
    record_start_ = rows();
    try {
      decode();
      return std::nullopt;
    } catch (const Malformed& fault) {
      truncate(record_start_);
      return fault;
    }
  }

  /// Counts something for SourceBatch::counts.
  void count(const std::string& what) { ++counts_[what]; }

  size_t rows() const { return kinds_.size(); }
  /// Hands over the rows so far, and adds to `counts`.
  SourceChanges finish(std::map<std::string, uint64_t>& counts);

 private:
  struct Slot {
    size_t column;
    ValueReader reader;
    Column values;
    bool is_key;
    bool is_required;
  };

  void add_null(Slot& slot, ChangeKind kind, bool is_missing) const;
  void require_key(std::string_view change) const;
  void truncate(size_t rows);

  const SourceTable& table_;
  const Format& format_;
  std::vector<Slot> slots_;
  Cells context_;
  int64_t context_commit_time_ = kNoCommitTime;
  std::string_view shard_;
  const std::vector<ColumnPtr>* fills_ = nullptr;
  std::optional<int64_t> emptied_at_;
  std::optional<Emptying> emptying_;
  /// The first row of the record that is being decoded.
  size_t record_start_ = 0;
  /// Only for a changelog whose table has a key.
  std::optional<Column> shards_;
  Selection updates_;
  Buffer<ChangeKind> kinds_;
  Buffer<int64_t> commit_times_;
  std::map<std::string, uint64_t> counts_;
};

}  // namespace widen
