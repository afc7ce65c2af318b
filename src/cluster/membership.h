#pragma once

#include <set>

#include "cluster/topics.h"
#include "connectors/kafka/client.h"

namespace widen::cluster {

/// This process in the consumer group, which shares out the facts' partitions. It reads nothing: the group
/// only says who should work on what, and transactions settle who does.
class Membership {
 public:
  explicit Membership(const Topics& topics);
  /// Leaves the group, so that the others need not wait for a timeout.
  ~Membership();
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;

  /// The partitions that it has after waiting about that long.
  std::set<int32_t> poll(std::chrono::milliseconds patience);

 private:
  const Topics& topics_;
  kafka::Client client_;
  std::set<int32_t> partitions_;
};

}  // namespace widen::cluster
