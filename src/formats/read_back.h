#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "data/changes.h"
#include "formats/row_collector.h"
#include "plan/table.h"

// For targets that read their own records again, with Format::is_read_back.
namespace widen {

/// The table as a source of all its columns, which sets bad records aside.
SourceTable as_source(const TargetTable& table);

/// What stands for records that cannot be read at all: as many rows of NULLs.
Batch unreadable_rows(const Schema& columns, size_t count);

/// Folds a log of changes into the last row of each key.
class LatestRows {
 public:
  explicit LatestRows(std::vector<size_t> key) : key_(std::move(key)) {}

  void add(const SourceChanges& changes);
  void visit(const BatchVisitor& visitor) const;

 private:
  struct Part {
    /// Dropped once none of its rows is the latest.
    Batch rows;
    std::vector<bool> is_latest;
    size_t latest_count = 0;
  };
  struct Address {
    uint32_t part = 0;
    uint32_t row = 0;
  };

  std::string key_of(const Batch& rows, size_t row) const;

  std::vector<size_t> key_;
  std::vector<Part> parts_;
  absl::flat_hash_map<std::string, Address> addresses_;
};

}  // namespace widen
