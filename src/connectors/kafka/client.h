#pragma once

#include <librdkafka/rdkafka.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/kafka/offsets.h"
#include "connectors/kafka/properties.h"

namespace widen::kafka {

template <auto Destroy>
struct Destroyer {
  void operator()(auto* object) const { Destroy(object); }
};

/// Owns an object of librdkafka's C interface.
template <typename T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Topic = Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;
using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using Error = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;

/// How long one request may take before the cluster counts as unavailable.
inline constexpr int kRequestMillis = 10'000;
inline constexpr int kTransactionCallMillis = 30'000;

PartitionList to_list(const Offsets& offsets);

/// A connection to a cluster. Its methods throw Unavailable for what may pass, and else RunError.
class Client {
 public:
  /// The user's `properties` override `defaults`.
  Client(rd_kafka_type_t type, const Properties& properties, const Properties& defaults);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  rd_kafka_t* handle() const { return handle_; }

  /// How many partitions each topic has: of all topics, or of the named one if it exists.
  std::map<std::string, int32_t> topics(const std::optional<std::string>& only = std::nullopt);
  /// For each partition, the first offset at or after a time, or RD_KAFKA_OFFSET_END if there is none. The
  /// time may also be RD_KAFKA_OFFSET_BEGINNING or RD_KAFKA_OFFSET_END.
  Offsets offsets_at(const std::vector<Partition>& partitions, int64_t epoch_millis);
  /// What the consumer's group has committed, with metadata. The offset is negative where there is none.
  PartitionList committed(const std::vector<Partition>& partitions);

  /// Returns how many partitions the topic has. `partitions` is -1 for the broker's default.
  int32_t find_or_create_topic(const std::string& name, int32_t partitions, const Properties& settings);

  // For a producer:

  /// Queues a message, and waits while the queue is full. An `epoch_millis` of 0 is now.
  void produce(const Topic& topic, int32_t partition, std::optional<std::string_view> key,
               std::optional<std::string_view> value, int64_t epoch_millis = 0);
  /// Waits until the brokers have all messages.
  void flush();
  /// Settles the open transaction of whoever had its 'transactional.id' before, and fences that producer.
  void start_transactions();
  void begin_transaction();
  void commit_transaction();

  /// Takes in librdkafka's reports. True if a connection has failed since the last call.
  bool saw_trouble();
  /// Throws if a produced message was refused, or if no broker can be reached.
  void check_deliveries();

  /// `action` completes "cannot ...".
  void check(rd_kafka_resp_err_t error, std::string_view action);
  void check(Error error, std::string_view action);

 private:
  static void on_error(rd_kafka_t* handle, int error, const char* reason, void* client);
  static void on_delivery(rd_kafka_t* handle, const rd_kafka_message_t* message, void* client);

  /// Repeats `request` with longer and longer timeouts, so that a refusal is noticed at once.
  void ask(std::string_view action, const std::function<rd_kafka_resp_err_t(int timeout_millis)>& request);
  [[noreturn]] void fail(bool lasts, std::string_view action, std::string_view cause);

  std::string servers_;
  rd_kafka_t* handle_ = nullptr;
  bool saw_trouble_ = false;
  bool all_down_ = false;
  std::string last_trouble_;
  /// Why the cluster will not let us in.
  std::string refusal_;
  rd_kafka_resp_err_t delivery_error_ = RD_KAFKA_RESP_ERR_NO_ERROR;
};

}  // namespace widen::kafka
