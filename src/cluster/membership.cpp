#include "cluster/membership.h"

#include <span>

#include "connectors/kafka/consumer.h"

namespace widen::cluster {
namespace {

kafka::Properties in_group(const Topics& topics) {
  kafka::Properties properties = topics.properties;
  properties["group.id"] = topics.group;
  properties["partition.assignment.strategy"] = "cooperative-sticky";
  properties["enable.auto.commit"] = "false";
  properties["auto.offset.reset"] = "latest";
  return properties;
}

}  // namespace

Membership::Membership(const Topics& topics)
    : topics_(topics),
      client_(RD_KAFKA_CONSUMER, in_group(topics),
              {{"session.timeout.ms", "10000"}, {"heartbeat.interval.ms", "500"}}) {
  const kafka::PartitionList facts =
      kafka::to_list({{{topics.facts, RD_KAFKA_PARTITION_UA}, RD_KAFKA_OFFSET_INVALID}});
  client_.check(rd_kafka_subscribe(client_.handle(), facts.get()), "join the group");
}

// With cooperative rebalancing, closing alone does not tell the group.
Membership::~Membership() {
  constexpr int kFarewellMillis = 200;
  rd_kafka_unsubscribe(client_.handle());
  const kafka::Message last(rd_kafka_consumer_poll(client_.handle(), kFarewellMillis));
  rd_kafka_consumer_close(client_.handle());
}

std::set<int32_t> Membership::poll(std::chrono::milliseconds patience) {
  const kafka::Message message(rd_kafka_consumer_poll(client_.handle(), static_cast<int>(patience.count())));
  // librdkafka gets over any other trouble by itself.
  if (message && message->err == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED)
    client_.check(message->err, "join the group " + topics_.group);
  rd_kafka_topic_partition_list_t* assigned = nullptr;
  client_.check(rd_kafka_assignment(client_.handle(), &assigned), "ask the group");
  const kafka::PartitionList list(assigned);
  std::set<int32_t> partitions;
  for (const auto& entry : std::span(list->elems, list->cnt)) partitions.insert(entry.partition);
  if (!partitions.empty() && *partitions.rbegin() >= topics_.partitions)
    check_partition_count(topics_, *partitions.rbegin() + 1);
  if (partitions != partitions_ || message) rd_kafka_pause_partitions(client_.handle(), list.get());
  return partitions_ = partitions;
}

}  // namespace widen::cluster
