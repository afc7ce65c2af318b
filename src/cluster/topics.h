#pragma once

#include "cluster/sharing.h"
#include "connectors/kafka/properties.h"

namespace widen::cluster {

/// A cluster's place in Kafka. Its own topics have as many partitions as that of the facts.
struct Topics {
  /// Those of the facts' table.
  kafka::Properties properties;
  std::string facts;
  int32_t partitions = 0;
  /// Of the consumer group. The names below start with it, and so do the ids of transactions.
  std::string group;
  /// Compacted: each partition's state.
  std::string state;
  /// Rows on their way to the partition that has their group. Empty if none need it.
  std::string repartition;
  /// Random, and fixed when the cluster first ran.
  std::string identity;
};

/// The keys in the state topic that are no partition's state.
inline constexpr std::string_view kIdentityKeys = "identity/";

/// For all that widen produces to its own topics.
kafka::Properties for_own_topics(const Topics& topics);

/// Creates the topics if need be. Throws UsageError if the cluster runs another pipeline, and Unavailable.
Topics find_topics(const std::string& cluster, const SourceTable& facts, const Sharing& sharing);

/// Throws RunError if the facts have got more partitions.
void check_partition_count(const Topics& topics, int32_t count);

}  // namespace widen::cluster
