#include "cluster/topics.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "connectors/kafka/consumer.h"
#include "connectors/kafka/scan.h"
#include "runtime/engine.h"

namespace widen::cluster {
namespace {

/// Just under what a broker takes in one request. A value is 64 KB, unless one row is larger.
const std::string kLargestMessage = "100000000";

const kafka::Properties kStateSettings = {
    {"cleanup.policy", "compact"},
    {"max.message.bytes", kLargestMessage},
    // Only closed segments are compacted, and a new owner reads all the rest.
    {"segment.bytes", "67108864"},
    {"min.cleanable.dirty.ratio", "0.3"},
    {"delete.retention.ms", "172800000"},  // twice as long as PartitionLog trusts a folder
};

const kafka::Properties kRepartitionSettings = {{"cleanup.policy", "delete"},
                                                {"max.message.bytes", kLargestMessage}};

/// Each member that finds no identity proposes one, and the first in the topic counts.
std::optional<std::pair<std::string, std::string>> first_identity(const Topics& topics,
                                                                  kafka::Client& client) {
  kafka::RangeReader reader(topics.properties, {},
                            client.offsets_at({{topics.state, 0}}, RD_KAFKA_OFFSET_END));
  const rd_kafka_message_t* first = reader.next();
  if (first == nullptr) return std::nullopt;
  const std::string key(static_cast<const char*>(first->key), first->key_len);
  if (!key.starts_with(kIdentityKeys)) {
    throw RunError(
        fmt::format("the topic {} is not a cluster's state, or has lost its start.\n  Choose another name "
                    "for the cluster.",
                    topics.state));
  }
  return std::pair(key.substr(kIdentityKeys.size()),
                   std::string(static_cast<const char*>(first->payload), first->len));
}

void propose_identity(const Topics& topics, const std::string& pipeline) {
  kafka::Client producer(RD_KAFKA_PRODUCER, for_own_topics(topics), {});
  const kafka::Topic topic(rd_kafka_topic_new(producer.handle(), topics.state.c_str(), nullptr));
  producer.topics(topics.state);
  producer.produce(topic, 0, std::string(kIdentityKeys) + new_state_id(), pipeline);
  producer.flush();
}

}  // namespace

kafka::Properties for_own_topics(const Topics& topics) {
  kafka::Properties properties = topics.properties;
  properties["message.max.bytes"] = kLargestMessage;
  properties["enable.idempotence"] = "true";
  properties["acks"] = "all";
  properties.insert({{"compression.type", "lz4"}, {"delivery.report.only.error", "true"}});
  return properties;
}

Topics find_topics(const std::string& cluster, const SourceTable& facts, const Sharing& sharing) {
  if (!RE2::FullMatch(cluster, "[A-Za-z0-9_.-]{1,200}")) {
    throw UsageError({}, fmt::format("{} cannot be part of a topic's name", excerpt(cluster)),
                     "Name the cluster with letters, digits, dots, dashes and underscores.");
  }
  const kafka::Scan scan = kafka::read_scan(facts.options);
  Topics topics{
      .properties = kafka::read_properties(facts), .facts = scan.topics[0], .group = "widen-" + cluster};
  topics.properties.erase("group.id");
  topics.properties["isolation.level"] = "read_committed";
  topics.state = topics.group + "-state";
  kafka::Client client(RD_KAFKA_CONSUMER, topics.properties, {});
  const auto count = static_cast<int32_t>(scan.find_partitions(client).size());
  topics.partitions = client.find_or_create_topic(topics.state, count, kStateSettings);
  check_partition_count(topics, count);

  const std::string pipeline = fmt::format("widen cluster 1: {} {:016x}", topics.facts, sharing.signature);
  auto identity = first_identity(topics, client);
  if (!identity) propose_identity(topics, pipeline);
  if (!identity) identity = first_identity(topics, client);
  if (!identity)
    throw Unavailable(fmt::format("the topic {} does not show its first message yet", topics.state));
  if (identity->second != pipeline) {
    throw UsageError({}, fmt::format("the cluster {} runs other queries, or reads other facts", cluster),
                     "Give all members the same file. For changed queries, start a cluster of another name "
                     "that writes other tables.");
  }
  topics.identity = identity->first;
  if (sharing.rollups.empty() && !sharing.has_stray_deletes) return topics;
  topics.repartition = topics.group + "-repartition";
  check_partition_count(topics, client.find_or_create_topic(topics.repartition, count, kRepartitionSettings));
  return topics;
}

void check_partition_count(const Topics& topics, int32_t count) {
  if (count == topics.partitions) return;
  throw RunError(fmt::format(
      "the cluster was started on {} partitions, and one of its topics now has {}, so keys have moved.\n"
      "  Copy the facts to a topic that is partitioned by their key, and start a cluster of another name.",
      topics.partitions, count));
}

}  // namespace widen::cluster
