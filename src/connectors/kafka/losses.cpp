#include "connectors/kafka/losses.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace widen::kafka {
namespace {

/// Those of `offsets` that still exist.
std::vector<Partition> present_partitions(Client& client, const Offsets& offsets) {
  std::map<std::string, int32_t> counts;
  std::vector<Partition> present;
  for (const auto& [partition, offset] : offsets) {
    const std::string& topic = partition.topic;
    if (!counts.contains(topic)) counts[topic] = client.topics(topic)[topic];
    if (partition.number < counts[topic]) present.push_back(partition);
  }
  return present;
}

/// Also if the cluster does not tell.
bool may_be_compacted(Client& client, const std::string& topic) {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  const Queue answers(rd_kafka_queue_new(client.handle()));
  rd_kafka_ConfigResource_t* request = resource.get();
  rd_kafka_DescribeConfigs(client.handle(), &request, 1, nullptr, answers.get());
  const Event answer(rd_kafka_queue_poll(answers.get(), kRequestMillis / 4));
  if (!answer || rd_kafka_event_error(answer.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) return true;
  size_t count = 0;
  const auto* described =
      *rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(answer.get()), &count);
  const auto* entries = rd_kafka_ConfigResource_configs(described, &count);
  return std::none_of(entries, entries + count, [](const rd_kafka_ConfigEntry_t* entry) {
    const char* value = rd_kafka_ConfigEntry_value(entry);
    return std::string_view(rd_kafka_ConfigEntry_name(entry)) == "cleanup.policy" && value != nullptr &&
           std::string_view(value) == "delete";
  });
}

}  // namespace

Offsets last_offsets(const Properties& properties, const std::vector<Partition>& partitions) {
  Properties uncommitted = properties;
  uncommitted["isolation.level"] = "read_uncommitted";
  return Client(RD_KAFKA_CONSUMER, uncommitted, {}).offsets_at(partitions, RD_KAFKA_OFFSET_END);
}

Remains find_remains(const Properties& properties, const Scan& scan, const Position& position, bool has_key) {
  Client client(RD_KAFKA_CONSUMER, properties, {});
  const std::vector<Partition> present = present_partitions(client, position.next);
  const Offsets oldest = client.offsets_at(present, RD_KAFKA_OFFSET_BEGINNING);
  const Offsets lasts = last_offsets(properties, present);
  Remains remains{.end = position};
  std::set<std::string> topics;
  for (const auto& [partition, next] : position.next) {
    const auto known = position.first.find(partition);
    const int64_t first = known == position.first.end() ? 0 : known->second;
    if (first == next) continue;
    if (!oldest.contains(partition) || lasts.at(partition) < next || first > next) {
      remains.gap = fmt::format("{} was deleted or made anew", partition.name());
    } else if (known == position.first.end() && scan.start.mode != Bound::Mode::Earliest) {
      remains.gap = fmt::format("the state does not say where {} was first read", partition.name());
    } else {
      const int64_t from = std::clamp(oldest.at(partition), first, next);
      if (from > first)
        remains.gap = fmt::format("offsets {} to {} of {} have expired", first, from - 1, partition.name());
      if (from == next) continue;
      remains.from[partition] = from;
      remains.to[partition] = next;
      topics.insert(partition.topic);
    }
  }
  for (const std::string& topic : topics) {
    if (!has_key && remains.gap.empty() && may_be_compacted(client, topic))
      remains.gap = fmt::format("the table has no key, and topic {} may have been compacted", topic);
  }
  return remains;
}

Position past_losses(const Properties& properties, Position position) {
  Client client(RD_KAFKA_CONSUMER, properties, {});
  const std::vector<Partition> present = present_partitions(client, position.next);
  std::set<std::string> made_anew;
  for (const auto& [partition, last] : last_offsets(properties, present)) {
    if (last < position.next.at(partition)) made_anew.insert(partition.topic);
  }
  for (const auto& [partition, oldest] : client.offsets_at(present, RD_KAFKA_OFFSET_BEGINNING)) {
    int64_t& next = position.next.at(partition);
    if (!made_anew.contains(partition.topic)) {
      next = std::max(next, oldest);
      continue;
    }
    next = oldest;
    position.first[partition] = INT64_MAX;  // no offset of this topic is where reading began
  }
  std::erase_if(position.truncations,
                [&](const auto& entry) { return made_anew.contains(entry.second.partition.topic); });
  return position;
}

}  // namespace widen::kafka
