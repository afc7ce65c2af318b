#include "connectors/kafka/consumer.h"

#include <algorithm>
#include <span>

#include "formats/raw_value.h"

namespace widen::kafka {
namespace {

using std::chrono::milliseconds;

const Properties kConsumerDefaults = {
    {"group.id", "widen"},  // assigning needs one; nothing is committed to it
    {"enable.auto.commit", "false"},
    {"enable.auto.offset.store", "false"},
    {"enable.partition.eof", "true"},
    {"auto.offset.reset", "error"},
    {"isolation.level", "read_committed"},
    {"fetch.wait.max.ms", "100"},
    {"fetch.error.backoff.ms", "100"},
};

}  // namespace

Consumer::Consumer(const Properties& properties)
    : client_(RD_KAFKA_CONSUMER, properties, kConsumerDefaults),
      queue_(rd_kafka_queue_get_consumer(client_.handle())) {}

Consumer::~Consumer() {
  std::ranges::for_each(std::span(messages_).subspan(taken_, count_ - taken_), rd_kafka_message_destroy);
}

void Consumer::assign(const Offsets& starts) {
  if (starts.empty()) return;
  client_.check(Error(rd_kafka_incremental_assign(client_.handle(), to_list(starts).get())), "start reading");
}

Message Consumer::next(milliseconds wait) {
  while (true) {
    if (taken_ == count_) fetch(wait);
    if (count_ == 0) return nullptr;
    Message message(messages_[taken_++]);
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR || is_end(*message)) return message;
    // Reading needs no group. An offset that is out of range is looked into at the next start.
    if (message->err != RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED) client_.check(message->err, "read");
  }
}

void Consumer::fetch(milliseconds wait) {
  count_ = taken_ = 0;
  const auto take = [&](int millis, size_t most) {
    count_ +=
        std::max<ssize_t>(rd_kafka_consume_batch_queue(queue_.get(), millis, &messages_[count_], most), 0);
  };
  // Asked for many, librdkafka would wait until all had come.
  take(static_cast<int>(wait.count()), 1);
  if (count_ > 0) take(0, messages_.size() - 1);
}

std::string_view record_of(const void* bytes, size_t size) {
  check_record_size(size);
  std::string_view record(static_cast<const char*>(bytes), size);
  while (record.ends_with('\n') || record.ends_with('\r')) record.remove_suffix(1);
  return record;
}

RangeReader::RangeReader(const Properties& properties, const Offsets& from, Offsets to)
    : consumer_(properties), ends_(std::move(to)) {
  Offsets starts = consumer_.client().offsets_at(partitions_of(ends_), RD_KAFKA_OFFSET_BEGINNING);
  for (auto& [partition, start] : starts) {
    if (from.contains(partition)) start = std::max(start, from.at(partition));
    if (start >= ends_.at(partition)) ends_.erase(partition);
  }
  std::erase_if(starts, [&](const auto& start) { return !ends_.contains(start.first); });
  consumer_.assign(starts);
}

const rd_kafka_message_t* RangeReader::next() {
  for (milliseconds wait(5); !ends_.empty();) {
    current_ = consumer_.next(wait);
    const rd_kafka_message_t* message = current_.get();
    if (message == nullptr) {
      // A request shows an outage, and makes librdkafka fetch again after its queue was full.
      consumer_.client().offsets_at(partitions_of(ends_), RD_KAFKA_OFFSET_END);
      wait = milliseconds(200);
      continue;
    }
    const auto end = ends_.find(partition_of(*message));
    if (end == ends_.end()) continue;
    const bool is_inside = !is_end(*message) && message->offset < end->second;
    if (!is_inside || message->offset + 1 == end->second) leave(partition_of(*message));
    if (is_inside) return message;
  }
  return nullptr;
}

void RangeReader::leave(const Partition& partition) {
  if (ends_.erase(partition) == 0 || ends_.empty()) return;
  rd_kafka_pause_partitions(consumer_.client().handle(), to_list({{partition, 0}}).get());
}

}  // namespace widen::kafka
