#pragma once

#include <map>
#include <memory>
#include <vector>

#include "connectors/mysql/source/gaps.h"
#include "runtime/source.h"

namespace widen::mysql {

/// What a foreign key does to one table of the pipeline. Columns are numbered as declared.
struct CascadeStep {
  enum class Kind { Delete, SetNull, Update };
  /// A foreign key that refers to this table in turn.
  struct Next {
    std::vector<size_t> referenced;
    size_t step;
  };

  /// Its numbers among the source's readers and tables.
  size_t reader;
  size_t table;
  Kind kind;
  /// Of the foreign key.
  std::vector<size_t> columns;
  std::vector<Next> next;
};

/// Steps refer to each other by number, in a circle if a table refers to itself.
using CascadeSteps = std::vector<CascadeStep>;

/// One parent row's cascade.
struct Cascade {
  std::shared_ptr<const CascadeSteps> steps;
  size_t first_step;
  /// One row, with a value for each column of the first step. `to` is for an Update only.
  Batch from;
  Batch to;
  int64_t commit_time;
  /// For each reader, how many of its changes in the batch come before.
  std::vector<size_t> changes_before;
};

/// A SourceBatch::complete: it fills the gaps, and adds what the cascades did, each change in its place. It
/// scans a table about once for each foreign key, however many cascades there are.
struct Completion {
  std::vector<const SourceTable*> tables;
  std::vector<Cascade> cascades;
  /// By the table's number.
  std::map<size_t, Gaps> gaps;

  void operator()(std::vector<TableChanges>& entries, const ScanRows& scan, const FindRows& find) const;
};

}  // namespace widen::mysql
