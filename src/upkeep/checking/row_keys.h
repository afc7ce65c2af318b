#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "data/changes.h"
#include "plan/plan.h"

namespace widen::upkeep {

Buffer<uint64_t> hashes_of(const Column& texts);

/// How the rows of one table are told apart, and when two are equal.
class RowKeys {
 public:
  /// For a source's table.
  explicit RowKeys(plan::Columns key) : key_(std::move(key)) {}
  /// For a target. Columns that are not `compared` do not count. Without `key`, rows go by all that are.
  RowKeys(const TargetTable& table, plan::Columns key, plan::Columns compared);

  /// Equal rows may occur more than once.
  bool is_by_value() const { return key_.empty(); }
  const plan::Columns& key() const { return key_; }
  const plan::Columns& compared() const { return compared_; }
  /// A text for each row.
  Column keys_of(const Batch& rows) const;
  Column values_of(const Batch& rows) const;

 private:
  Batch as_stored(const Batch& rows, const plan::Columns& columns) const;

  plan::Columns key_;
  plan::Columns compared_;
  const TargetTable* target_ = nullptr;
};

/// The keys that have changed since a check began. What it finds for them may be a change in flight.
class Touched {
 public:
  explicit Touched(RowKeys keys) : keys_(std::move(keys)) {}

  /// See TableChanges::inherited.
  void add(const Batch& rows, const std::vector<bool>& inherited = {});
  void add_everything() { is_everything_ = true; }
  bool is_everything() const { return is_everything_; }
  bool is_empty() const { return hashes_.empty(); }
  /// The rows whose keys have not changed.
  Selection untouched(const Batch& rows) const;
  TargetChanges untouched(const TargetChanges& changes) const;
  /// The stored rows, with the fresh values of the columns that every change of a touched key has inherited.
  Batch with_untouched_columns(const Batch& stored, const Batch& fresh) const;
  bool has_untouched_columns() const { return !inherited_.empty() && !is_everything_; }

 private:
  RowKeys keys_;
  absl::flat_hash_set<uint64_t> hashes_;
  absl::flat_hash_map<uint64_t, std::vector<bool>> inherited_;
  bool is_everything_ = false;
};

}  // namespace widen::upkeep
