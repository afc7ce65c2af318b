#pragma once

#include <array>
#include <chrono>

#include "connectors/kafka/client.h"

namespace widen::kafka {

/// It must not outlive its consumer.
using Message = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;

/// Fetches the committed messages of chosen partitions. It joins no group, and commits nothing.
class Consumer {
 public:
  explicit Consumer(const Properties& properties);
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;
  ~Consumer();

  Client& client() { return client_; }

  /// Adds partitions, each from its offset.
  void assign(const Offsets& starts);

  /// The next message or end of a partition. Null if none comes in time.
  Message next(std::chrono::milliseconds wait);

 private:
  void fetch(std::chrono::milliseconds wait);

  Client client_;
  Queue queue_;
  std::array<rd_kafka_message_t*, 512> messages_{};
  size_t count_ = 0;
  size_t taken_ = 0;
};

inline bool is_end(const rd_kafka_message_t& message) {
  return message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
}

inline Partition partition_of(const rd_kafka_message_t& message) {
  return {rd_kafka_topic_name(message.rkt), message.partition};
}

/// A message's key or value, without the line end that producers which read lines often leave on. Throws
/// Malformed if it is too long.
std::string_view record_of(const void* bytes, size_t size);

/// Reads what is left of a range of offsets in each of some partitions.
class RangeReader {
 public:
  /// `to` names the partitions. One that `from` lacks is read from its beginning.
  RangeReader(const Properties& properties, const Offsets& from, Offsets to);

  /// The next message, until the next call. Null after the last.
  const rd_kafka_message_t* next();
  /// Reads no more of it.
  void leave(const Partition& partition);

 private:
  Consumer consumer_;
  Message current_;
  /// Of the partitions that are still being read.
  Offsets ends_;
};

}  // namespace widen::kafka
