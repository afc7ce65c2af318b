#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "connectors/kafka/consumer.h"
#include "connectors/kafka/message_decoder.h"

namespace widen::kafka {

/// Decodes a run of messages on several threads, and gives their changes in order.
class BatchDecoder {
 public:
  struct Result {
    /// How many of the messages are done.
    size_t count = 0;
    /// Why the next one is not.
    Obstacle obstacle;
  };

  /// As for MessageDecoder.
  BatchDecoder(const SourceTable& table, const MessageShape& shape, const TableFacts& facts)
      : table_(table), shape_(shape), facts_(facts) {}

  /// Passes over null messages. It ends at news, and at a bad record unless the table has dead letters.
  Result decode(std::span<const rd_kafka_message_t* const> messages, bool may_share, SourceBatch& batch);

  /// Call it when the history has changed.
  void forget() { decoders_.clear(); }

 private:
  const SourceTable& table_;
  const MessageShape& shape_;
  const TableFacts& facts_;
  std::vector<std::unique_ptr<MessageDecoder>> decoders_;
};

}  // namespace widen::kafka
