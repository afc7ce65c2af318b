#pragma once

#include <optional>
#include <string>

#include "connectors/kafka/message_decoder.h"

namespace widen::kafka {

/// Keeps a source's TableFacts up to date, and tells when the pipeline must be planned again.
class TableFollower {
 public:
  /// `table` must outlive it. With `keeps_columns`, the rows stay in the table's columns whatever comes.
  /// Throws UsageError if the pipeline needs a column that cannot be followed.
  TableFollower(const SourceTable& table, bool keeps_columns);

  const TableFacts& facts() const { return facts_; }

  void start(const Position& position);
  void save(Position& position) const;

  void truncate(const News& news, const rd_kafka_message_t& message, bool has_other_partitions,
                SourceBatch& batch);
  /// Takes in rows or a statement, and returns whether facts() has another history now. If the message may
  /// have overtaken statements, `unread` is the next offset of partition 0. Throws Malformed.
  bool learn(const News& news, const std::string& topic, std::optional<int64_t> unread);

  /// No more can be read with the table's present columns.
  bool must_reshape() const { return next_history_.has_value(); }
  /// If it must, save() gives the new columns from now on.
  bool reshape();
  bool take_staleness() { return !keeps_columns_ && facts_.history && facts_.history->take_staleness(); }

 private:
  const SourceTable& table_;
  const bool keeps_columns_;
  TableFacts facts_;
  std::optional<TableHistory> next_history_;
};

}  // namespace widen::kafka
